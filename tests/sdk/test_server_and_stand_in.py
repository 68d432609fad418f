"""One suite for a real server and for the stand-in, through both clients."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, timedelta
from uuid import uuid4

import pytest
from waypost_client import (
    AlreadyDone,
    AsyncClient,
    Client,
    Conflict,
    Draft,
    Invalid,
    KeyReused,
    NotApproved,
    NotFound,
    StillWaiting,
    gate,
)
from waypost_client.errors import refusal
from waypost_client.reasons import why_not
from waypost_client.testing import FakeWaypost

from tests.support import cast
from tests.support.rules import EMBARGO, draft
from tests.support.waiting import until

DRAFT = {"text": "Sorry.", "data": {"z": 10**30, "amount": 120, "payee": "Müller"}}
AMOUNT = {"/data/amount": {}}


class RealWaypost:
    """A running site, with the stand-in's methods."""

    def __init__(self, site):
        self.site = site

    def client(self):
        return Client(self.site.url, self.site.shop.token)

    def async_client(self):
        return AsyncClient(self.site.url, self.site.shop.token)

    def approve(self, approval, comment="", **fields):
        self._vote(approval, "approve", comment=comment, **fields)

    def reject(self, approval, comment="", **fields):
        self._vote(approval, "reject", comment=comment, **fields)

    def request_changes(self, approval, comment=""):
        self._vote(approval, "request_changes", comment=comment)

    def expire(self, approval):
        assert approval.raw["deadline"] < 1

    def _vote(self, approval, action, **fields):
        answer = self.site.reviewer.vote(approval.raw, action, **fields)
        if not answer.ok:
            raise refusal(answer.status_code, answer.json())


class Blocking:
    """An async client, called as the other is."""

    def __init__(self, client, runner):
        self._client, self._runner = client, runner

    def __getattr__(self, name):
        method = getattr(self._client, name)
        return lambda *args, **kwargs: self._runner.run(self._call(method, args, kwargs))

    async def _call(self, method, args, kwargs):
        return await method(*args, **kwargs)


@pytest.fixture(params=["server", "stand-in"])
def world(request, site):
    return RealWaypost(site) if request.param == "server" else FakeWaypost()


@pytest.fixture(params=["sync", "async"])
def waypost(request, world):
    with world.client() as client, asyncio.Runner() as runner:
        awaited = Blocking(world.async_client(), runner)
        yield client if request.param == "sync" else awaited
        awaited.aclose()


def pending(world, key):
    with world.client() as client:
        return until(lambda: client.approvals(key=key))[0]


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


def test_the_list_has_the_same_filters(world, waypost, key):
    edited = waypost.register("Refund", key=f"{key}/1", run=key, draft="Hi", editable=True)
    world.approve(edited, draft="Hello")
    inline = waypost.register("Refund", key=f"{key}/2", run=key, policy=cast.policy())
    began, service = datetime.fromisoformat(edited.raw["created_at"]), edited.raw["service"]
    both = {edited.id, inline.id}

    def found(**filters):
        return {each.id for each in waypost.approvals(run=key, **filters)}

    assert found(edited=True) == found(policy="Default") == {edited.id}
    assert found(edited=False) == {inline.id}
    assert found(service=service.upper()) == found(since=began) == both
    assert found(since=date(2020, 1, 1), until="2999-01-01") == both
    assert found(service="other") == found(until=began) == found(since="2999-01-01") == set()
    assert len(found(limit=1)) == 1
    for name, value in [("policy", " "), ("since", datetime.now(UTC).replace(tzinfo=None))]:
        with pytest.raises(Invalid, match=f"/{name}"):
            found(**{name: value})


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


def test_acknowledging_listing_and_the_trail(world, waypost, key):
    older, newer = (waypost.register("Refund", key=f"{key}/{n}", run=key) for n in range(2))
    with pytest.raises(Conflict, match="still pending"):
        waypost.ack(older)
    world.approve(older)
    for _ in range(2):
        waypost.ack(waypost.wait(older))

    assert {each.id for each in waypost.approvals(run=key)} == {newer.id, older.id}
    assert [each.id for each in waypost.approvals(run=key, status="pending")] == [newer.id]
    assert [event.type.partition(".")[2] for event in waypost.events(older)] == [
        *("registered", "voted", "decided", "acknowledged")
    ]
    with pytest.raises(NotFound):
        waypost.get(uuid4().hex)


@pytest.fixture(params=["sync", "async"])
def gated(request, world):
    """A gated refund, and the arguments with which it has run. An amount of 13 makes it fail."""
    calls = []
    options = {"key": "refund/{order}", "editable": ["amount"], "hidden": ["bank"]}

    def refund(order, amount=120, *, bank=print):
        calls.append((amount, bank))
        return 1 / (amount - 13)

    def call_async(*args):
        async def run():
            async with world.async_client() as client:

                @gate(client, "Refund {order}", **options)
                async def refund_async(order, amount=120, *, bank=print):
                    return refund(order, amount, bank=bank)

                return await refund_async(*args)

        return asyncio.run(run())

    call = gate(world.client(), "Refund {order}", **options)(refund)
    return (call if request.param == "sync" else call_async), calls


def test_a_gated_function_runs_once_with_the_edit(world, gated, key):
    refund, calls = gated
    with ThreadPoolExecutor() as pool:
        result = pool.submit(refund, key)
        approval = pending(world, f"refund/{key}")
        assert (approval.title, calls) == (f"Refund {key}", [])
        world.approve(
            approval,
            draft={"data": {**approval.draft.data, "arguments": {"order": key, "amount": 14}}},
        )

    assert result.result() == 1
    with pytest.raises(AlreadyDone):
        refund(key)
    assert calls == [(14, print)]


@pytest.mark.parametrize(
    ("act", "error", "runs"), [("reject", NotApproved, 0), ("approve", ZeroDivisionError, 2)]
)
def test_a_gated_call_that_did_not_finish_ends_the_same_way_again(
    world, gated, key, act, error, runs
):
    refund, calls = gated
    with ThreadPoolExecutor() as pool:
        first = pool.submit(refund, key, 13)
        getattr(world, act)(pending(world, f"refund/{key}"))

    assert isinstance(first.exception(), error)
    with pytest.raises(error):
        refund(key, 13)
    assert len(calls) == runs
