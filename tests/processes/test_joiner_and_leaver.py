"""A directory and Slack together, against a real server."""

import json
from contextlib import closing

import pytest

from tests.support import cast
from tests.support.installation import Installation
from tests.support.slack import DRAFT, policy
from tests.support.waiting import until
from waypost.demo.fake_directory import FakeDirectory
from waypost.demo.fake_slack import Clock, FakeSlack


@pytest.fixture
def workspace():
    # Its clock stands still, so that no acknowledgement is late on a busy machine.
    with FakeSlack(clock=Clock()) as slack:
        yield slack


@pytest.fixture
def company(stack, workspace, receiver, tmp_path):
    with Installation(tmp_path, stack, workspace.environment) as installation:
        workspace.request_url = f"{installation.url}/slack/interactions"
        site = cast.Site.set_up(installation, receiver.origin)
        installation.start()
        yield site


@pytest.fixture
def directory(company):
    token = json.loads(company.installation.run("addservice", "directory", "--scim"))["token"]
    with closing(FakeDirectory(company.url, token)) as directory:
        yield directory


def test_a_joiner_approves_in_slack_and_their_buttons_stop_working_when_they_leave(
    company, directory, workspace
):
    def ask(title):
        approval = company.shop.register(title=title, draft=DRAFT, policy=policy("group:finance"))
        return approval, until(lambda: message_about(title))

    def message_about(title):
        return next((m for m in workspace.direct_messages(account) if title in m.shown), None)

    account = workspace.add_user("finance-1", "finance-1@example.com")
    user = directory.provision("Finance-1@example.com")
    directory.add_members(directory.push_group("Finance"), user)
    waiting, older = ask("Refund order 1041")
    approved, newer = ask("Refund order 1042")

    assert DRAFT["text"] in newer.shown
    assert workspace.click(account, newer, "Approve").ok
    decision = until(lambda: company.shop.read(approved)["decision"])
    assert (decision["approved"], decision["decided_by"]["id"]) == (True, "finance-1")
    until(lambda: "finance-1 approved this." in message_about("Refund order 1042").shown)

    directory.deprovision(user)
    assert workspace.click(account, older, "Approve").ok
    until(lambda: any("is deactivated" in m.shown for m in workspace.private_replies(account)))
    assert company.shop.read(waiting)["status"] == "pending"
    assert workspace.refused == []

    exported = company.installation.run("exportaudit", "--format", "jsonl")
    events = [json.loads(line) for line in exported.splitlines()]
    theirs = [e for e in events if e["approval_id"] or e["data"].get("person") == "finance-1"]
    assert [(e["type"], e["actor"]["id"], e["approval_id"]) for e in theirs] == [
        ("person.added", "directory", None),
        ("directory.person_added", "directory", None),
        ("group.member_added", "directory", None),
        ("approval.registered", "shop", waiting["id"]),
        ("person.slack_linked", "waypost", None),
        ("approval.registered", "shop", approved["id"]),
        ("approval.voted", "finance-1", approved["id"]),
        ("approval.decided", "finance-1", approved["id"]),
        ("person.deactivated", "directory", None),
        ("person.slack_unlinked", "directory", None),
    ]
    assert [e["data"]["via"] for e in theirs if e["type"] == "approval.voted"] == ["slack"]
