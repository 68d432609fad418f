"""One suite for a real server and for the stand-in, through both clients."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, timedelta
from itertools import count
from urllib.parse import parse_qsl, urlsplit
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
    exact,
    gate,
)
from waypost_client.errors import refusal
from waypost_client.exchanging import Request
from waypost_client.reasons import why_not
from waypost_client.testing import FakeWaypost
from waypost_client.tools import permits
from waypost_client.tools.calls import ToolCall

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

    def outdate(self, approval):
        decided_at = self.client().wait(approval).decided_at
        until(lambda: (datetime.now(UTC) - decided_at).total_seconds() > approval.raw["valid_for"])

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


def code_of(call, *args, **kwargs):
    with pytest.raises(Conflict) as raised:
        call(*args, **kwargs)
    return raised.value.code


def test_an_approval_is_redeemed_once_for_its_final_data(world, waypost, key):
    approval = waypost.register("Refund", key=key, draft=DRAFT, editable=AMOUNT, valid_for="1h")
    edited = {**DRAFT["data"], "amount": 80}
    assert code_of(waypost.redeem, approval) == "still_pending"
    world.approve(approval, draft={**DRAFT, "data": edited})
    assert code_of(waypost.redeem, approval, data=DRAFT["data"]) == "draft_mismatch"
    assert waypost.get(approval).use is None

    use = waypost.redeem(approval, data={**edited, "amount": 80.0}).use

    assert use.redeemed_at >= waypost.wait(approval).decided_at
    assert (use.result, use.detail, use.matches) == (None, None, None)
    assert code_of(waypost.redeem, approval) == "already_redeemed"
    assert waypost.get(approval).use == use
    last = waypost.events(approval)[-1]
    assert (last.type, last.data) == ("approval.redeemed", {"by": use.by})


def test_a_resent_redemption_succeeds_until_there_is_a_report(world, key):
    client = world.client()
    world.approve(approval := client.register("Refund", key=key))

    def resend():
        return (yield Request("POST", f"approvals/{approval.id}/redeem", body={"by": "same"}))

    assert client.perform(resend())["use"] == client.perform(resend())["use"]
    client.ack(approval, result="done")
    assert code_of(client.perform, resend()) == "already_redeemed"


def test_what_is_withdrawn_or_too_old_cannot_be_redeemed(world, key):
    client = world.client()
    withdrawn = client.cancel(client.register("Refund", key=f"{key}/1"), comment="Paid by hand.")
    old = client.register("Refund", key=f"{key}/2", valid_for=timedelta(milliseconds=50))
    world.approve(old)
    world.outdate(old)

    assert withdrawn.decision.comment == "Paid by hand."
    assert code_of(client.redeem, withdrawn) == "not_approved"
    assert code_of(client.redeem, old) == "no_longer_valid"
    assert [client.get(each).use for each in (withdrawn, old)] == [None, None]


def test_valid_for_is_read_alike_and_the_shorter_wins(world, key):
    client, keys = world.client(), (f"{key}/{n}" for n in count())

    def seconds(valid_for, **fields):
        return client.register("Hi", key=next(keys), valid_for=valid_for, **fields).raw["valid_for"]

    spellings = [5400, "5400", " 90M ", "1h30m", "1.5 hours", "1 hour, 30 minutes", "PT1H30M"]
    assert {seconds(each) for each in spellings} == {5400}
    assert [seconds(each, policy=cast.policy(valid_for="1m")) for each in (30, 90)] == [30, 60]
    assert seconds(None) is None
    for bad in (0, -1, True, "soon", "1 month", "366d"):
        with pytest.raises(Invalid, match="/valid_for"):
            seconds(bad)


DONE, FAILED = {"result": "done"}, {"result": "failed", "detail": "No funds."}
SAME, OTHER = {"executed": DRAFT["data"]}, {"executed": {"amount": 1}}


@pytest.mark.parametrize(
    ("act", "reports", "use", "events", "warnings"),
    [
        ("approve", [{}, DONE | SAME, DONE | SAME, {}], ("done", None, True), 2, 0),
        ("approve", [FAILED, DONE], ("failed", "No funds.", None), 1, 1),
        ("approve", [SAME, FAILED], ("failed", "No funds.", True), 2, 0),
        ("approve", [DONE | SAME, OTHER], ("done", None, False), 2, 0),
        ("approve", [OTHER, DONE | SAME], ("done", None, False), 2, 1),
        ("approve", [{"result": "paid", "detail": "Hm."}], (None, "Hm.", None), 1, 1),
        ("reject", [FAILED, DONE], ("done", "No funds.", None), 2, 0),
    ],
)
def test_the_first_result_stands_but_hides_nothing_unapproved(
    world, key, act, reports, use, events, warnings
):
    client = world.client()
    getattr(world, act)(approval := client.register("Refund", key=key, draft=DRAFT))

    last = [client.ack(approval, **report) for report in reports][-1]

    assert (last.use.result, last.use.detail, last.use.matches) == use
    assert (last.use.redeemed_at, len(last.warnings)) == (None, warnings)
    trail = [each for each in client.events(approval) if each.type == "delivery.acknowledged"]
    assert (len(trail), trail[-1].data["result"]) == (events, use[0])
    refusal = "already_redeemed" if act == "approve" else "not_approved"
    assert code_of(client.redeem, approval) == refusal


def test_numbers_keep_every_digit(world, waypost, key):
    sent = '{"amount": 120.50, "rate": 0.12345678901234567890123, "id": 12345678901234567890123}'
    call = ToolCall("pay", exact.loads(sent))
    world.approve(waypost.perform(permits.ask(call, key, {})))

    permit = waypost.perform(permits.redeem(call, waypost.perform(permits.ask(call, key, {}))))
    waypost.perform(permits.report(permit, "done", executed=permit.call))

    assert exact.dumps(permit.call.arguments) == sent
    assert waypost.get(permit.approval).use.matches is True


def test_the_list_comes_in_pages_of_its_limit(world, key):
    client = world.client()
    ids = [client.register("Refund", key=f"{key}/{n}", run=key).id for n in range(3)]
    newest_first = [each.id for each in client.approvals(run=key)]

    def page(query):
        return (yield Request("GET", "approvals", query))

    first = client.perform(page({"run": key, "limit": 2}))
    client.register("Refund", key=f"{key}/later", run=key)
    second = client.perform(page(dict(parse_qsl(urlsplit(first["next"]).query))))

    assert sorted(newest_first) == sorted(ids)
    assert [each["id"] for each in first["results"]] == newest_first[:2]
    assert ([each["id"] for each in second["results"]], second["next"]) == (newest_first[2:], None)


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
