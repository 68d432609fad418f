"""Channels, digests, and messages that follow their approvals."""

import io
from datetime import timedelta
from uuid import UUID

import pytest
from django.core.management import call_command
from django.db import connection, transaction

from approvals import clock
from approvals.lifecycle.extending import extend
from approvals.models import Approval, Notice, Person, SlackMessage
from approvals.notices import slack_messages
from approvals.notices.announcing import Occasions
from approvals.slack.senders import DirectMessages
from approvals.slack.updates import Updates
from approvals.work import leases
from approvals.work.drainer import Drainer
from approvals.work.threads import in_thread
from tests.support import cast
from tests.support.slack import policy
from tests.support.transactions import committing_late, someone_waits_for_a_lock
from tests.support.waiting import until
from waypost.operations import pruning
from waypost.operations.metrics.counting import Counting

GONE = "This was erased, or Waypost no longer keeps it."


def erase(approval):
    Drainer(Counting()).drain()
    out = io.StringIO()
    call_command("erase", f"--approval={approval['id']}", "--reason=Asked.", stdout=out)
    return out.getvalue()


def test_a_channel_gets_the_title_and_a_button_that_shows_the_draft_privately(
    slack, user, ask, shop
):
    channel = slack.connect("reviewers", user)
    approval = ask(context="The parcel never came.", requested_by="support-1")
    slack.catch_up()
    [post] = slack.messages(channel)
    assert (post.buttons, "Refund order 1042" in post.shown) == (["Review"], True)
    assert not any(part in str(post) for part in ("120 EUR", "parcel", "support-1"))
    slack.click(user, post, "Review")
    assert "Refund 120 EUR to the card." in slack.dialog(user).shown
    slack.submit(user, slack.dialog(user), {"Decision": "Approve", "Comment": "Between us."})
    slack.catch_up()
    [post] = slack.messages(channel)
    assert ("reviewer-1 approved this." in post.shown, "Between us" in str(post)) == (True, False)
    assert shop.read(approval)["status"] == "approved"


def test_a_burst_becomes_a_digest_whose_lines_follow_their_approvals(slack, user, ask, reviewer):
    burst = [ask(title=f"Refund {number}", deadline=f"{number + 1}h") for number in range(12)]
    digest = slack.latest(user)
    assert digest.text == "A decision was asked for on 12 approvals"
    assert digest.buttons == ["Review"] * 10 + ["Open your inbox"]
    assert ("And 2 more." in digest.shown, "120 EUR" in digest.shown) == (True, False)
    reviewer.vote(burst[0], "reject")
    [digest] = [slack.latest(user), *slack.direct_messages(user)[1:]]
    assert digest.buttons.count("Review") == 9
    assert "reviewer-1 rejected this." in digest.shown


def test_a_steady_stream_is_paced_as_mail_is(slack, user, ask, frozen):
    for _ in range(9):
        ask()
        slack.catch_up()
    assert len(slack.direct_messages(user)) == 5
    frozen.shift(60)
    assert slack.latest(user).text == "4 approvals need a decision"


@pytest.mark.parametrize("how", ["api", "cancel", "deadline"])
def test_every_message_shows_an_ending_wherever_it_happened(
    slack, user, ask, shop, reviewer, frozen, how
):
    channel = slack.connect("reviewers")
    approval = ask(policy=policy(remind_every="10m", deadline="15m"))
    slack.catch_up()
    frozen.shift(601)
    assert "This still waits for your decision." in slack.latest(user).shown
    end, said = {
        "api": (reviewer.vote, "reviewer-1 approved this."),
        "cancel": (shop.cancel, "This was cancelled before it was decided."),
        "deadline": (lambda _: frozen.shift(600), "This was not decided before its deadline."),
    }[how]
    end(approval)
    slack.catch_up()
    messages = [*slack.direct_messages(user), *slack.messages(channel)]
    assert [(said in each.shown, each.buttons) for each in messages] == [
        (True, ["Open in Waypost"])
    ] * 4


def test_a_message_follows_an_extension_and_is_otherwise_left_alone(slack, user, ask, frozen):
    approval = ask(policy=policy(deadline="1h", on_deadline="cancel"))
    assert "it is cancelled on" in slack.latest(user).shown
    assert slack.called("chat.update") == []
    later = clock.now() + timedelta(hours=5)
    extend(cast.person("operator-1", role="operator"), UUID(approval["id"]), later, "Busy.")
    assert f"<!date^{int(later.timestamp())}^" in str(slack.latest(user).blocks)


@pytest.fixture
def on_its_way(slack, user, ask, shop):
    """An approval that was cancelled after its message was posted, and a way to store that."""
    approval = ask()
    Drainer(Occasions()).drain()
    queue = DirectMessages()
    [row] = leases.acquire(queue, clock.now(), []).rows
    queue.load(row)
    outcome = queue.perform(row)
    shop.cancel(approval)
    Drainer(Occasions()).drain()

    def store_and_update():
        with transaction.atomic():
            queue.settle(row, outcome)
        Drainer(Updates()).drain()
        connection.close()

    return approval, lambda: in_thread(store_and_update)


def test_a_change_while_a_message_is_on_its_way_is_not_lost(slack, user, on_its_way):
    _, store = on_its_way
    store().result(30)
    assert "cancelled" in slack.latest(user).shown


def test_a_change_while_an_update_is_on_its_way_is_not_lost(slack, user, ask, shop):
    approval = ask()
    for queue in (Occasions(), DirectMessages()):
        Drainer(queue).drain()
    [row] = leases.acquire(Updates(), clock.now(), []).rows
    outcome = Updates().perform(row)
    shop.cancel(approval)
    Drainer(Occasions()).drain()
    Updates().settle(row, outcome)
    assert "cancelled" in slack.latest(user).shown


def test_erasure_takes_the_content_out_of_every_message(slack, user, ask, shop):
    channel = slack.connect("reviewers")
    alone = ask(title="Secret one")
    slack.catch_up()
    listed, _ = ask(title="Secret two"), ask(title="Another")
    slack.catch_up()
    for approval in (alone, listed):
        shop.cancel(approval)
        assert "Messages in Slack may still show" in erase(approval)
    assert set(SlackMessage.objects.values_list("draft_hash", "shown")) == {("", "")}
    slack.catch_up()
    for single, digest in (slack.direct_messages(user), slack.messages(channel)):
        assert (single.shown, single.text) == (GONE, GONE)
        assert ("Secret" in str(digest), "Another" in digest.shown) == (False, True)
    assert SlackMessage.objects.count() == 2
    assert "Slack" not in erase(alone)


def test_pruning_forgets_a_message_once_none_of_its_approvals_is_left(
    slack, user, ask, shop, frozen
):
    alone = ask()
    slack.catch_up()
    listed, _ = ask(), ask(deadline="90d")
    slack.catch_up()
    shop.cancel(alone)
    shop.cancel(listed)
    slack.catch_up()
    frozen.shift(timedelta(days=31))
    Drainer(Counting()).drain()
    assert pruning.prune(clock.now() - timedelta(days=30))["approvals"] == 2
    assert SlackMessage.objects.get() == Notice.objects.get().slack_message


def test_an_owner_is_told_of_a_paused_rule(slack, refunds, reviewer):
    lead = slack.colleague("lead-1", "leads")
    channel = slack.connect("leads")
    refunds.pause(reviewer, owners=["group:leads"])
    slack.catch_up()
    for [message] in (slack.direct_messages(lead), slack.messages(channel)):
        assert "The rule “small” of the policy “refunds” is paused" in message.shown


def hand_over(giver, approval, to, comment=""):
    answer = giver.post(f"/approvals/{approval['id']}/reassign", {"to": to, "comment": comment})
    assert answer.status_code == 200


def test_without_the_policys_leave_no_comment_reaches_slack(slack, user, ask):
    giver = cast.api_of(cast.person("reviewer-2", "reviewers"))
    for burst in (1, 2):
        for approval in [ask(policy=cast.policy()) for _ in range(burst)]:
            hand_over(giver, approval, "reviewer-1", "Secret")
            giver.post(f"/approvals/{approval['id']}/comments", {"comment": "Secret too"})
        assert "reviewer-2 handed this to you." in slack.latest(user).shown
    assert "Secret" not in str(slack.calls)


def test_a_hand_over_that_is_over_is_no_longer_told(slack, user, ask, reviewer):
    giver = cast.api_of(cast.person("reviewer-2", "reviewers"))
    approval = ask()
    hand_over(giver, approval, "reviewer-1")
    assert "handed this to you" in slack.latest(user).shown
    hand_over(reviewer, approval, "reviewer-2")
    assert "handed" not in slack.latest(user).shown.lower()


def test_a_stand_in_is_told_of_a_hand_over_to_the_absent_person(slack, reviewer_1, ask):
    giver = cast.api_of(cast.person("reviewer-2", "reviewers"))
    stand_in = slack.colleague("lead-1")
    cast.away(reviewer_1, Person.objects.get(username="lead-1"))
    hand_over(giver, ask(), "reviewer-1")
    assert "handed this to reviewer-1, who is away." in slack.latest(stand_in).shown


def test_a_message_names_the_person_whose_vote_its_button_casts(slack, reviewer_1, reviewer, ask):
    stand_in = slack.colleague("lead-1")
    for absent in (reviewer_1, cast.person("reviewer-2", "reviewers")):
        cast.away(absent, Person.objects.get(username="lead-1"))
    approval = ask(policy={**policy(), "stages": [cast.stage("group:reviewers", quorum=2)]})
    assert "You stand in for reviewer-1" in slack.latest(stand_in).shown
    reviewer.vote(approval)
    assert "You stand in for reviewer-2" in slack.latest(stand_in).shown


def test_a_channel_is_no_longer_asked_once_its_stage_is_complete(slack, ask, reviewer):
    cast.person("lead-1", "leads")
    channel = slack.connect("reviewers")
    stages = [cast.stage("group:reviewers"), cast.stage("group:leads")]
    approval = ask(policy={**policy(), "stages": stages})
    slack.catch_up()
    reviewer.vote(approval)
    slack.catch_up()
    [post] = slack.messages(channel)
    assert ("This is now at stage 2 of 2." in post.shown, post.buttons) == (
        True,
        ["Open in Waypost"],
    )


def test_a_reminder_does_not_draw_all_the_earlier_messages_again(slack, user, ask, frozen):
    ask(policy=policy(remind_every="10m"))
    slack.catch_up()
    frozen.shift(601)
    slack.catch_up()
    assert list(SlackMessage.objects.values_list("changes", flat=True)) == [0, 0]


@pytest.mark.postgres
def test_storing_a_message_does_not_wait_for_its_approval(on_its_way):
    """Erasure and pruning hold the approval and then want its notices, which would deadlock."""
    _, store = on_its_way
    with committing_late(lambda: list(Approval.objects.select_for_update())):
        stored = store()
        until(lambda: stored.done() or someone_waits_for_a_lock())
        has_waited = not stored.done()
    stored.result(30)
    assert not has_waited


@pytest.mark.postgres
def test_a_message_that_is_stored_during_an_erasure_loses_its_content(
    slack, user, on_its_way, monkeypatch
):
    approval, store = on_its_way
    outdate, stored = slack_messages.outdate, []

    def outdate_and_pause(*arguments, **changes):
        outdate(*arguments, **changes)
        stored.append(store())
        until(lambda: stored[0].done() or someone_waits_for_a_lock())

    monkeypatch.setattr(slack_messages, "outdate", outdate_and_pause)
    erase(approval)
    stored[0].result(30)
    assert slack.latest(user).shown == GONE
