"""A click or a dialog is a vote like any other."""

import pytest

from approvals.models import Person, Vote
from tests.support import cast
from tests.support.slack import DRAFT, policy


def quorum_of_two(**rules):
    return {"stages": [cast.stage("group:reviewers", quorum=2)], "decide_in_slack": True, **rules}


def test_a_reviewer_reads_the_draft_in_a_direct_message_and_approves_it(slack, user, ask, shop):
    approval = ask(context="The parcel never came.", requested_by="support-1")
    message = slack.latest(user)
    for part in ("Refund order 1042", "The parcel never came.", "Refund 120 EUR to the card."):
        assert part in message.shown
    assert '"amount": "120.00"' in message.shown
    assert "If nobody acts, it expires on" in message.shown
    assert message.buttons == ["Approve", "Reject", "Decide with a comment", "Open in Waypost"]

    assert slack.click(user, message, "Approve").ok

    decision = shop.read(approval)["decision"]
    assert (decision["outcome"], decision["decided_by"]["id"]) == ("approved", "reviewer-1")
    [vote] = [each for each in shop.events(approval) if each["type"] == "approval.voted"]
    assert (vote["data"]["via"], vote["data"]["draft_hash"]) == ("slack", approval["draft_hash"])
    after = slack.latest(user)
    assert (after.ts, after.buttons) == (message.ts, ["Open in Waypost"])
    assert "reviewer-1 approved this." in after.shown
    assert "120 EUR" not in after.shown
    assert slack.private_replies(user) == []


def test_the_page_says_that_a_vote_came_from_slack(slack, user, ask, client, reviewer_1):
    approval = ask()
    slack.click(user, slack.latest(user), "Reject")
    client.force_login(reviewer_1)
    assert "reviewer-1 rejected, in Slack" in client.get(f"/approvals/{approval['id']}").text


def test_a_click_that_comes_twice_counts_once(slack, user, ask, shop):
    slack.colleague("reviewer-2", "reviewers")
    approval = ask(policy=quorum_of_two())
    first = slack.click(user, slack.latest(user), "Approve")
    assert slack.deliver(first.payload).ok
    assert (Vote.objects.count(), shop.read(approval)["status"]) == (1, "pending")


def test_each_message_follows_a_quorum(slack, user, ask, shop):
    other = slack.colleague("reviewer-2", "reviewers")
    approval = ask(policy=quorum_of_two())
    slack.click(user, slack.latest(user), "Approve")
    own, others = slack.latest(user), slack.latest(other)
    assert "You have approved this, and it now waits for others." in own.shown
    assert "Approve" not in own.buttons
    assert "1 of 2 approvals so far." in others.shown
    slack.click(other, others, "Approve")
    assert shop.read(approval)["status"] == "approved"
    assert "reviewer-2 approved this." in slack.latest(user).shown


def test_the_dialog_takes_a_comment_and_chooses_nothing_for_the_person(slack, user, ask, shop):
    approval = ask()
    slack.click(user, slack.latest(user), "Decide with a comment")
    dialog = slack.dialog(user)
    assert "Refund 120 EUR to the card." in dialog.shown
    assert "initial_option" not in str(dialog.blocks)
    slack.submit(user, dialog, {"Decision": "Approve", "Comment": " Checked <b> & fine\r\n"})
    decision = shop.read(approval)["decision"]
    assert (decision["outcome"], decision["comment"]) == ("approved", "Checked <b> & fine")
    assert "You approved this." in slack.dialog(user).shown


def test_a_rejection_needs_one_of_the_policys_reasons(slack, user, ask, shop):
    approval = ask(policy=policy(reasons=["wrong-amount", "fraud"]))
    slack.click(user, slack.latest(user), "Reject")
    assert "needs a reason" in slack.submit(user, slack.dialog(user)).errors["reason"]
    assert shop.read(approval)["status"] == "pending"
    slack.submit(user, slack.dialog(user), {"Reason": "fraud"})
    decision = shop.read(approval)["decision"]
    assert (decision["outcome"], decision["reason"]) == ("rejected", "fraud")


def test_a_reason_that_was_left_chosen_does_not_stop_an_approval(slack, user, ask, shop):
    approval = ask(policy=policy(reasons=["fraud"]))
    slack.click(user, slack.latest(user), "Reject")
    slack.submit(user, slack.dialog(user), {"Decision": "Approve", "Reason": "fraud"})
    decision = shop.read(approval)["decision"]
    assert (decision["outcome"], decision["reason"]) == ("approved", None)


def test_a_request_for_changes_must_say_what_should_change(slack, user, ask, shop):
    approval = ask(revisable=True)
    slack.click(user, slack.latest(user), "Request changes")
    assert slack.submit(user, slack.dialog(user)).errors == {"comment": "Say what should change."}
    slack.submit(user, slack.dialog(user), {"Comment": "Only half."})
    decision = shop.read(approval)["decision"]
    assert (decision["outcome"], decision["comment"]) == ("changes_requested", "Only half.")


@pytest.fixture
def edited(slack, user, ask):
    """An approval, and a message that `reviewer-1` got before someone else edited its draft."""
    editor = cast.api_of(cast.person("reviewer-2", "reviewers"))
    approval = ask(policy=quorum_of_two(), editable=True)
    message = slack.latest(user)
    assert message.buttons[-1] == "Edit in Waypost"
    slack.click(user, message, "Decide with a comment")
    assert editor.vote(approval, draft={**DRAFT, "text": "Refund 999 EUR."}).status_code == 200
    return approval, message


def test_an_old_message_or_dialog_cannot_approve_a_changed_draft(slack, user, shop, edited):
    approval, message = edited
    typed = {"Decision": "Approve", "Comment": "Fine."}
    assert "has changed" in slack.submit(user, slack.dialog(user), typed).errors["action"]
    slack.close_dialog(user)
    slack.click(user, message, "Approve")
    assert "your vote was not counted" in slack.told(user)
    assert shop.read(approval)["status"] == "pending"


def test_a_message_never_swaps_its_draft_under_the_reader(slack, user, shop, edited):
    approval, _ = edited
    slack.close_dialog(user)
    message = slack.latest(user)
    assert message.buttons == ["Review"]
    assert "EUR" not in message.shown
    slack.click(user, message, "Review")
    assert "Refund 999 EUR." in slack.dialog(user).shown
    assert "A reviewer has edited this draft." in slack.dialog(user).shown
    slack.submit(user, slack.dialog(user), {"Decision": "Approve"})
    assert shop.read(approval)["decision"]["draft"]["text"] == "Refund 999 EUR."


def test_the_dialog_warns_if_its_draft_is_not_that_of_the_message(slack, user, edited):
    slack.close_dialog(user)
    slack.click(user, edited[1], "Decide with a comment")
    assert slack.dialog(user).shown.startswith("This has changed since that message.")


def test_whoever_comes_late_is_told_who_came_first(slack, user, ask, shop):
    other = cast.api_of(cast.person("reviewer-2", "reviewers"))
    approval = ask()
    message = slack.latest(user)
    other.vote(approval, "reject")
    for label in ("Approve", "Decide with a comment"):
        slack.click(user, message, label)
        assert "already rejected by reviewer-2." in slack.told(user)
    assert shop.read(approval)["status"] == "rejected"


def test_a_click_after_the_deadline_loses_though_no_timer_has_run(slack, user, ask, shop, frozen):
    approval = ask(policy=policy(deadline="1h"))
    message = slack.latest(user)
    frozen.shift(3601)
    slack.click(user, message, "Approve")
    assert slack.told(user) == "The deadline passed, and the approval ended as expired."
    assert shop.read(approval)["status"] == "expired"


def test_a_claim_by_another_stops_an_approval_but_no_rejection(slack, user, ask, shop):
    other = cast.api_of(cast.person("reviewer-2", "reviewers"))
    approval = ask(policy=policy(claim_for="10m"))
    message = slack.latest(user)
    other.claim(approval)
    slack.click(user, message, "Approve")
    assert "reviewer-2" in slack.told(user)
    assert shop.read(approval)["status"] == "pending"
    slack.click(user, message, "Reject")
    assert shop.read(approval)["status"] == "rejected"


def test_a_stand_in_votes_for_the_absent_person(slack, reviewer_1, ask, shop):
    stand_in = slack.colleague("lead-1")
    cast.away(reviewer_1, Person.objects.get(username="lead-1"))
    slack.catch_up()
    assert "You are the stand-in for reviewer-1" in slack.latest(stand_in).shown
    approval = ask()
    message = slack.latest(stand_in)
    assert "You stand in for reviewer-1" in message.shown
    slack.click(stand_in, message, "Approve")
    [vote] = shop.read(approval)["votes"]
    assert vote["on_behalf_of"]["id"] == "reviewer-1"


def test_a_voter_is_warned_who_would_leave_a_later_stage_short(slack, user, ask):
    cast.person("reviewer-2", "reviewers")
    stages = [cast.stage("group:reviewers"), cast.stage("user:reviewer-1")]
    ask(policy={"stages": stages, "decide_in_slack": True})
    assert "would leave too few people for stage 2" in slack.latest(user).shown


def test_opening_a_link_is_only_acknowledged(slack, user, ask):
    ask()
    assert slack.click(user, slack.latest(user), "Open in Waypost").ok
    assert (Vote.objects.count(), slack.private_replies(user)) == (0, [])
