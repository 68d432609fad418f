"""Registering an approval, and getting its decision."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from uuid import uuid4

import pytest
from waypost_client import Conflict, Draft, Invalid, KeyReused, StillWaiting
from waypost_client.reasons import why_not

from tests.sdk.server_and_stand_in.worlds import AMOUNT, DRAFT, pending
from tests.support import cast
from tests.support.rules import EMBARGO, draft


def test_asking_waits_for_the_reviewer_and_gives_their_edit(world, waypost, key):
    edit = {**DRAFT, "data": {**DRAFT["data"], "amount": 80}}
    with ThreadPoolExecutor() as pool:
        pool.submit(lambda: world.approve(pending(world, key), "Less.", draft=edit))
        decision = waypost.ask(
            "Refund", key=key, draft=DRAFT, editable=AMOUNT, metadata={"n": 1}, timeout=60
        )

    assert decision
    assert (decision.draft, decision.edited) == (Draft(**edit), True)
    assert (decision.key, decision.metadata, decision.answers) == (key, {"n": 1}, {})
    assert str(decision) == "Approved by reviewer-1: Less."
    assert [each["id"] for each in decision.raw["approvers"]] == ["reviewer-1"]


@pytest.mark.parametrize(
    ("act", "outcome", "by"),
    [
        ("reject", "rejected", "user"),
        ("request_changes", "changes_requested", "user"),
        ("expire", "expired", "policy"),
        ("cancel", "cancelled", "service"),
    ],
)
def test_no_other_ending_is_true(world, waypost, key, act, outcome, by):
    deadline = timedelta(seconds=0.2 if act == "expire" else 3600)
    approval = waypost.register("Refund", key=key, draft="Hi", revisable=True, deadline=deadline)
    getattr(waypost if act == "cancel" else world, act)(approval)

    decision = waypost.wait(approval.id, timeout=60)

    assert not decision
    assert (decision.outcome, decision.decided_by.type) == (outcome, by)
    assert (decision.draft.text, decision.raw["approvers"]) == ("Hi", [])
    assert waypost.cancel(approval).status == outcome


def test_a_decision_has_the_same_fields(world, key, site):
    real = site.reviewer.vote(site.shop.register()).json()["decision"]
    world.approve(approval := world.client().register("Refund", key=key))

    assert world.client().wait(approval).raw.keys() == real.keys()


def test_a_rejection_has_its_reason(world, waypost, key):
    approval = waypost.register("Refund", key=key, policy=cast.policy(reasons=["fraud"]))
    world.reject(approval, "Stolen card.", reason="fraud")

    decision = waypost.wait(approval)

    assert (decision.reason, decision.rule, decision.raw["policy"]) == ("fraud", None, None)
    assert str(decision) == "Rejected by reviewer-1 (reason: fraud): Stolen card."
    assert why_not(decision.raw) == "A reviewer rejected it. Reason: fraud. Stolen card."
    assert waypost.events(approval)[1].data["reason"] == "fraud"


def test_a_rule_s_decision_comes_with_the_registration(world, waypost, key):
    world.on_ask = lambda approval: world.reject(approval, EMBARGO["comment"], rule="embargo")
    fields = {"policy": cast.policy(rules=[EMBARGO]), "draft": draft(country="XA"), "run": key}

    approval = waypost.register("Refund", key=key, **fields)

    decision = approval.decision
    assert (decision.rule, decision.reason) == ("embargo", None)
    assert (decision.decided_by.type, decision.decided_by.id) == ("policy", "inline")
    assert str(decision) == f"Rejected by the rule 'embargo': {EMBARGO['comment']}"
    assert [each.type for each in waypost.events(approval)] == [
        *("approval.registered", "approval.decided")
    ]
    assert [len(waypost.approvals(run=key, rule=rule)) for rule in ("Embargo ", "small")] == [1, 0]


def test_a_key_names_one_approval_before_and_after_its_decision(world, waypost, key):
    first = waypost.register("Refund", key=key, draft=DRAFT)
    again = waypost.register("Refund", key=key, draft=dict(reversed(DRAFT.items())), context=None)
    world.approve(first)

    assert again.id == first.id == waypost.ask("Refund", key=key, draft=DRAFT).approval_id
    with pytest.raises(KeyReused, match="different body") as raised:
        waypost.register("Refund", key=key, draft="Another")
    assert (raised.value.status, list(raised.value.errors)) == (422, ["/key"])


def test_a_wait_that_runs_out_leaves_it_pending_and_is_no_yes(waypost, key):
    with pytest.raises(StillWaiting, match="is still pending") as raised:
        waypost.ask("Refund", key=key, timeout=0.05)

    approval = waypost.get(raised.value.pending)
    assert (approval.status, approval.decision) == ("pending", None)
    with pytest.raises(TypeError, match="not a yes"):
        bool(approval)


@pytest.mark.parametrize(
    ("title", "fields", "pointer"),
    [
        (" ", {}, "/title"),
        ("x" * 501, {}, "/title"),
        ("Refund", {"polcy": "default"}, "/polcy"),
        ("Refund", {"draft": {"amount": 1}}, "/draft/amount"),
        ("Refund", {"draft": {}}, "/draft"),
        ("Refund", {"draft": 5}, "/draft"),
    ],
    ids=range(6),
)
def test_a_bad_registration_names_its_field(waypost, key, title, fields, pointer):
    with pytest.raises(Invalid, match=pointer) as raised:
        waypost.register(title, key=key, **fields)

    assert (list(raised.value.errors), waypost.approvals(key=key)) == ([pointer], [])


def test_a_reviewer_can_do_only_what_was_offered(world, key):
    approval = world.client().register("Refund", key=key, draft=DRAFT, editable=AMOUNT)

    with pytest.raises(Invalid) as raised:
        world.approve(approval, draft={**DRAFT, "data": {**DRAFT["data"], "payee": "Other"}})
    assert raised.value.code == "edit_not_allowed"
    with pytest.raises(Invalid, match="not revisable"):
        world.request_changes(approval)
    world.reject(approval)
    with pytest.raises(Conflict):
        world.approve(approval)


def test_only_a_refusal_is_revised_and_only_once(world, key):
    client = world.client()
    waiting, approved, rejected = (client.register("Hi", key=f"{key}/{n}") for n in range(3))
    world.approve(approved)
    world.reject(rejected)

    def is_refused(id, **fields):
        with pytest.raises(Invalid) as raised:
            client.register("Hi", key=key, revises=id, **fields)
        return list(raised.value.errors) == ["/revises"]

    assert all(map(is_refused, [waiting.id, approved.id, uuid4().hex]))
    assert is_refused(rejected.id, policy=cast.policy())
    assert client.register("Hi", key=f"{key}/3", revises=rejected.id).raw["revises"] == rejected.id
    assert is_refused(rejected.id)
