"""The reason that a rejection needs where its policy has a list of them."""

import pytest

from tests.support import cast
from tests.support.api import refusal

REASONS = ["fraud", "Too Expensive", "wrong-amount"]


@pytest.fixture
def approval(shop):
    return shop.register(policy=cast.policy(reasons=REASONS), draft="Refund", revisable=True)


def test_an_approval_lists_the_reasons_to_choose_from(shop, approval):
    assert approval["reasons"] == ["fraud", "too expensive", "wrong-amount"]
    assert shop.register()["reasons"] == []


@pytest.mark.parametrize(
    ("typed", "stored"),
    [
        ("fraud", "fraud"),
        (" FRAUD\r\n", "fraud"),
        ("too \u00a0expensive", "too expensive"),
        ("Wrong amount", "wrong-amount"),
    ],
)
def test_a_reason_is_stored_as_the_policy_spells_it(shop, reviewer, approval, typed, stored):
    rejected = reviewer.vote(approval, "reject", reason=typed).json()

    assert rejected["decision"]["reason"] == rejected["votes"][0]["reason"] == stored
    assert [each["data"].get("reason") for each in shop.events(approval)] == [None, stored, stored]


@pytest.mark.parametrize("given", [{}, *({"reason": r} for r in (None, " ", "rude", "fraud\0"))])
def test_a_rejection_without_a_listed_reason_is_told_the_choices(shop, reviewer, approval, given):
    response = reviewer.vote(approval, "reject", **given)

    assert refusal(response) == (400, "invalid", "/reason")
    assert "Choose one of: fraud, too expensive, wrong-amount." in response.json()["detail"]
    assert shop.read(approval)["status"] == "pending"


def test_a_spelling_that_fits_two_reasons_is_refused(shop, reviewer):
    approval = shop.register(policy=cast.policy(reasons=["no-show", "no_show"]))

    assert refusal(reviewer.vote(approval, "reject", reason="no show"))[2] == "/reason"
    assert reviewer.vote(approval, "reject", reason="No_Show").json()["votes"][0]["reason"] == (
        "no_show"
    )


def test_a_reason_is_no_longer_than_a_comment(reviewer, approval):
    response = reviewer.vote(approval, "reject", reason="a " * 10_000)

    assert refusal(response) == (400, "invalid", "/reason")
    assert "at most 10,000 characters" in response.json()["detail"]


@pytest.mark.parametrize("reason", [7, ["fraud"], False])
def test_a_reason_must_be_text(reviewer, approval, reason):
    assert "Must be text" in reviewer.vote(approval, "reject", reason=reason).json()["detail"]


@pytest.mark.parametrize("action", ["approve", "request_changes"])
def test_only_a_rejection_takes_a_reason(reviewer, approval, action):
    refused = reviewer.vote(approval, action, reason="fraud")
    assert refusal(refused) == (400, "invalid", "/reason")
    assert "only goes with a rejection" in refused.json()["detail"]

    assert reviewer.vote(approval, action, reason="").json()["decision"]["reason"] is None


def test_a_policy_without_reasons_takes_none(shop, reviewer):
    approval = shop.register()
    assert "has no `reasons`" in reviewer.vote(approval, "reject", reason="fraud").json()["detail"]

    assert reviewer.vote(approval, "reject", reason=" ").json()["votes"][0]["reason"] is None
    assert not any("reason" in event["data"] for event in shop.events(approval))


def test_the_same_reason_again_is_a_repeat_and_another_is_not(reviewer, approval):
    first = reviewer.vote(approval, "reject", reason="wrong-amount").json()

    assert reviewer.vote(approval, "reject", reason="WRONG AMOUNT").json() == first
    for other in ("fraud", None):
        assert reviewer.vote(approval, "reject", reason=other).status_code in (403, 409)


def test_an_approval_keeps_the_reasons_that_it_was_registered_with(refunds, reviewer):
    refunds.save(reasons=["fraud"])
    approval = refunds.register()
    refunds.save(reasons=["duplicate"])

    assert reviewer.vote(approval, "reject", reason="fraud").json()["status"] == "rejected"
