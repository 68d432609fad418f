import pytest

from approvals.lifecycle import commenting
from tests.support.api import refusal
from tests.support.cast import api_of, person


def comment(api, approval, text="Which order?"):
    return api.post(f"/approvals/{approval['id']}/comments", {"comment": text})


def test_a_comment_joins_the_trail_once_and_decides_nothing(shop, reviewer):
    approval = shop.register()

    for text in ("One\r\ntwo ", "One\ntwo"):
        assert comment(reviewer, approval, text).json() == approval | {"check": None}

    [event] = shop.events(approval)[1:]
    assert (event["type"], event["actor"]["id"]) == ("approval.commented", "reviewer-1")
    assert event["data"] == {"comment": "One\ntwo"}


def test_reviewers_and_operators_comment_and_nobody_else(shop):
    approval = shop.register()
    roles = {role: api_of(person(f"{role}-1", role=role)) for role in ("operator", "auditor")}
    asked_auditor = api_of(person("auditor-2", "reviewers", role="auditor"))
    callers = (roles["operator"], asked_auditor, roles["auditor"], shop, api_of(person("other-1")))

    assert [comment(api, approval).status_code for api in callers] == [200, 200, 403, 403, 404]


@pytest.mark.parametrize("text", [" \n", None, "a\0", "a" * 10_001])
def test_a_wrong_comment_is_refused(shop, reviewer, text):
    assert refusal(comment(reviewer, shop.register(), text)) == (400, "invalid", "/comment")


def test_comments_stop_at_their_limit(shop, reviewer, monkeypatch):
    monkeypatch.setattr(commenting, "MOST_COMMENTS", 2)
    approval = shop.register()
    assert [comment(reviewer, approval, text).status_code for text in "abc"] == [200, 200, 400]
