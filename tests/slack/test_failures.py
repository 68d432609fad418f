"""A Slack that is slow, down or limiting our rate; and a Waypost that fails a click."""

import json
import threading
from urllib.parse import urlencode

import pytest
from django.db import OperationalError
from slack_sdk.signature import SignatureVerifier

from approvals import clock
from approvals.lifecycle import voting
from approvals.models import SlackAccount, Vote
from approvals.slack import api, interactions, updates
from approvals.uptime import failed_votes
from tests.support import cast
from tests.support.slack import policy
from waypost.demo.fake_slack import Down, Dropped, Error, RateLimited, methods


@pytest.fixture(autouse=True)
def no_failed_votes(monkeypatch):
    monkeypatch.setattr(failed_votes, "_unstored", {})


@pytest.mark.parametrize(
    ("method", "fault", "said"),
    [
        ("users.lookupByEmail", Down(), "Slack answered users.lookupByEmail with HTTP 503."),
        ("conversations.open", Error("invalid_auth"), "Check WAYPOST_SLACK_BOT_TOKEN."),
        ("chat.postMessage", Down(), "Slack answered chat.postMessage with HTTP 503."),
    ],
)
def test_a_message_waits_for_slack_and_delays_no_mail(
    slack, smtp, user, ask, frozen, method, fault, said
):
    slack.faults[method] = fault
    ask()
    slack.catch_up()
    assert said in SlackAccount.objects.get().last_error
    assert (len(smtp.take()), slack.direct_messages(user)) == (1, [])
    slack.faults.clear()
    frozen.shift(2)
    assert slack.latest(user).buttons[0] == "Approve"
    assert SlackAccount.objects.get().failing_since is None


def test_a_post_waits_for_as_long_as_slack_asks(slack, user, ask, frozen):
    slack.faults["chat.postMessage"] = RateLimited(40)
    ask()
    slack.catch_up()
    slack.faults.clear()
    assert "limiting the rate" in SlackAccount.objects.get().last_error
    frozen.shift(39)
    slack.catch_up()
    assert slack.direct_messages(user) == []
    frozen.shift(1)
    assert slack.latest(user).buttons[0] == "Approve"


def test_a_long_wait_for_a_turn_does_not_put_a_post_further_off(slack, user, ask, frozen):
    slack.faults["users.lookupByEmail"] = RateLimited(5)
    ask()
    for _ in range(10):
        slack.catch_up()
        frozen.shift(60)
    slack.faults.clear()
    assert slack.latest(user).buttons[0] == "Approve"


def test_no_update_is_tried_while_slack_limits_them_and_none_is_lost(slack, ask, shop, frozen):
    users = [slack.colleague(f"finance-{number}", "reviewers") for number in range(9)]
    approval = ask()
    slack.catch_up()
    slack.faults["chat.update"] = RateLimited(40)
    shop.cancel(approval)
    slack.catch_up()
    frozen.shift(39)
    slack.catch_up()
    assert 1 <= len(slack.called("chat.update")) <= updates.Updates.capacity
    assert "limiting the rate" in updates.failing()[0].last_error
    slack.faults.clear()
    frozen.shift(1)
    assert all("cancelled" in slack.latest(user).shown for user in users)
    assert not updates.failing()


def test_a_voter_is_told_at_once_while_updates_are_held_up(slack, user, ask, shop):
    first = ask()
    slack.catch_up()
    ask()
    message = slack.latest(user)
    slack.faults["chat.update"] = Down()
    shop.cancel(first)
    slack.catch_up()
    slack.click(user, message, "Approve")
    assert slack.told(user) == "You approved this."


def test_a_message_that_was_deleted_in_slack_is_not_tried_again(slack, user, ask, shop):
    approval = ask()
    slack.catch_up()
    slack.faults["chat.update"] = Error("message_not_found")
    shop.cancel(approval)
    slack.catch_up()
    assert (len(slack.called("chat.update")), list(updates.failing())) == (1, [])


def test_a_copy_that_a_dropped_connection_left_behind_still_works(slack, user, ask, shop, frozen):
    slack.faults["chat.postMessage"] = Dropped()
    approval = ask()
    slack.catch_up()
    [copy] = slack.direct_messages(user)
    slack.faults.clear()
    frozen.shift(2)
    slack.catch_up()
    slack.click(user, copy, "Approve")
    assert (shop.read(approval)["status"], slack.told(user)) == ("approved", "You approved this.")


def test_a_slow_vote_is_acknowledged_first_and_still_counts(slack, user, ask, shop, monkeypatch):
    approval = ask()
    slack.click(user, slack.latest(user), "Decide with a comment")
    may_go_on, vote = threading.Event(), voting.vote
    monkeypatch.setattr(voting, "vote", lambda *a, **k: may_go_on.wait(30) and vote(*a, **k))
    monkeypatch.setattr(interactions, "ANSWER_SECONDS", 0)
    slack.waits_for_the_app = False
    ack = slack.submit(user, slack.dialog(user), {"Decision": "Reject", "Comment": "No."})
    assert "A vote counts only once." in ack.errors["action"]
    may_go_on.set()
    slack.wait_for_the_app()
    assert shop.read(approval)["decision"]["comment"] == "No."


@pytest.mark.parametrize("failing", ["vote", "dialog"])
def test_silence_does_not_approve_after_a_rejection_that_did_not_get_through(
    slack, user, ask, shop, frozen, monkeypatch, named_policy, service, failing
):
    def fail(*_, **__):
        raise OperationalError("The database is away.")

    reasons = ["fraud"] if failing == "dialog" else []
    named_policy("default", policy(deadline="1s", on_deadline="approve", reasons=reasons))
    service.grants.create(kind="policy", value="default")
    approval = ask(policy="default")
    message = slack.latest(user)
    monkeypatch.setattr(voting, "vote", fail)
    slack.faults["views.open"] = Down()
    assert slack.click(user, message, "Reject").ok
    assert "Try again, or decide in Waypost." in slack.told(user)
    failed_votes.store()
    frozen.shift(2)
    slack.catch_up()
    decision = shop.read(approval)["decision"]
    assert (decision["outcome"], "failed to record" in decision["comment"]) == ("expired", True)


@pytest.fixture
def post(slack, user, ask, client):
    """Send a click on Approve, signed in one way or another."""
    approval = ask()
    payload = slack.click(user, slack.latest(user), "Open in Waypost").payload
    button = {"action_id": "approve", "value": f"{approval['id']} {approval['draft_hash']}"}

    def send(secret=slack.signing_secret, age=0, body=None, **changes):
        body = body or urlencode(
            {"payload": json.dumps({**payload, "actions": [button], **changes})}
        )
        at = str(int(clock.now().timestamp()) - age)
        signature = SignatureVerifier(secret).generate_signature(timestamp=at, body=body)
        headers = {"X-Slack-Request-Timestamp": at, "X-Slack-Signature": signature}
        form = "application/x-www-form-urlencoded"
        answer = client.post("/slack/interactions", body, form, headers=headers)
        slack.wait_for_the_app()
        return answer.status_code, Vote.objects.count()

    return send


def test_only_what_slack_has_just_signed_is_a_vote(post, client, caplog):
    assert post(secret="another") == post(age=301) == post(age=-400) == (401, 0)
    assert "Check WAYPOST_SLACK_SIGNING_SECRET" in caplog.text
    assert client.post("/slack/interactions", {"payload": "{}"}).status_code == 401
    assert post() == (200, 1)


def test_without_a_signing_secret_nothing_comes_by_http(post, settings):
    settings.WAYPOST_SLACK_SIGNING_SECRET = ""
    assert post() == (404, 0)


def test_what_is_signed_but_no_click_is_acknowledged_and_ignored(post):
    for body in ("ssl_check=1", "payload=%7B", "payload=%5B%5D", "payload=null"):
        assert post(body=body) == (200, 0)
    assert post(type="view_closed") == post(actions=[]) == post(user=None) == (200, 0)


def test_a_reply_goes_nowhere_but_to_slack(post, slack, user, caplog):
    user.is_restricted = True
    assert post(response_url="https://evil.example/hook") == (200, 0)
    assert "is not Slack's" in caplog.text


def test_a_draft_that_slack_refuses_is_still_announced(slack, user, ask, monkeypatch):
    monkeypatch.setattr(methods, "LONGEST_BLOCKS", 2000)
    ask(draft="x" * 2000)
    message = slack.latest(user)
    assert (message.buttons, "Refund order 1042" in message.shown) == (["Review"], True)
    assert slack.refused.pop().error == "msg_blocks_too_long"


def test_an_update_that_slack_refuses_goes_without_the_draft(slack, user, ask, monkeypatch):
    other = cast.api_of(cast.person("reviewer-2", "reviewers"))
    quorum = {**policy(), "stages": [cast.stage("group:reviewers", quorum=2)]}
    approval = ask(draft="x" * 2000, policy=quorum)
    slack.catch_up()
    monkeypatch.setattr(methods, "LONGEST_BLOCKS", 2000)
    other.vote(approval)
    message = slack.latest(user)
    assert (message.buttons, "1 of 2 approvals" in message.shown) == (["Review"], True)
    assert slack.refused.pop().error == "msg_blocks_too_long"


def test_a_conversation_that_slack_no_longer_knows_is_opened_again(slack, user, ask, frozen):
    """As after the app was deleted and made anew."""
    ask()
    slack.catch_up()
    SlackAccount.objects.update(conversation="D0OLD")
    ask(title="The second")
    slack.catch_up()
    frozen.shift(2)
    assert "The second" in slack.latest(user).shown


def test_a_fault_after_the_acknowledgement_is_logged(slack, user, ask, monkeypatch, caplog):
    ask()
    message = slack.latest(user)
    user.is_restricted = True
    monkeypatch.setattr(api, "reply", lambda *_: 1 / 0)
    slack.click(user, message, "Approve")
    assert "ZeroDivisionError" in caplog.text
