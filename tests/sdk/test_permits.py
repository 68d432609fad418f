"""The core that the gateway, the hook and the adapters share, against the API in this process."""

from datetime import timedelta
from decimal import Decimal
from itertools import count

import pytest
from waypost_client import Erased, NotJson, exact
from waypost_client.tools import permits
from waypost_client.tools.calls import ToolCall
from waypost_client.tools.permits import NotRun

from approvals import clock
from approvals.access import grants
from approvals.models import Approval, GrantKind
from approvals.models.events import SYSTEM
from approvals.work.drainer import Drainer
from tests.support import cast
from tests.support.rules import approving
from waypost.operations import erasure, pruning
from waypost.operations.metrics.counting import Counting

SCHEMA = {"type": "object", "properties": {"amount": {"type": "number", "maximum": 120}}}
REFUND = ToolCall("refund", {"order": 7, "amount": 120}, "shop", "Pays money back.", SCHEMA)


@pytest.fixture
def waypost(in_process):
    return in_process


@pytest.fixture
def hold(waypost):
    def hold(call=REFUND, scope="desk-1", after="first", **fields):
        """The permit, or why there is none."""
        try:
            return waypost.perform(permits.hold(call, scope, fields, 0, after))
        except NotRun as refusal:
            return refusal

    return hold


@pytest.fixture
def by_rule(refunds):
    refunds.save(approving("/data/tool", one_of=["refund"]))
    return {"policy": "refunds"}


def test_the_same_call_finds_its_approval_and_needs_a_new_one_once_it_has_run(hold, reviewer):
    waiting = hold()
    reordered = ToolCall("refund", {"amount": 120.0, "order": 7}, "shop", "Reworded since.")
    assert (waiting.cause, hold(reordered).approval.id) == ("pending", waiting.approval.id)
    assert waiting.approval.url in str(waiting)
    reviewer.vote(waiting.approval.raw)

    assert hold(reordered).approval.id == waiting.approval.id
    assert (hold().cause, hold().cause, Approval.objects.count()) == ("pending", "pending", 2)


@pytest.mark.parametrize(
    "other",
    [
        {"scope": "desk-2"},
        {"call": ToolCall("refund", REFUND.arguments, "other")},
        {"call": ToolCall("charge", REFUND.arguments, "shop")},
        {"call": ToolCall("refund", {"order": 7, "amount": "120"}, "shop")},
    ],
)
def test_another_call_never_gets_its_approval(hold, reviewer, other):
    reviewer.vote(hold().approval.raw)

    assert hold(**other).cause == "pending"


def test_an_approval_under_another_policy_is_not_used(
    hold, reviewer, refunds, named_policy, service
):
    named_policy("strict", cast.policy())
    grants.grant(service, [(GrantKind.POLICY, "strict")])
    reviewer.vote(hold(policy="refunds").approval.raw)

    waiting = hold(policy="strict")

    assert (waiting.cause, waiting.approval.raw["policy"]) == ("pending", "strict")
    assert hold(policy=" Strict").approval.id == waiting.approval.id


def test_the_name_of_a_call_never_changes():
    assert permits.name_of(REFUND, "desk-1") == "call/6ee1800055a02fb295b22bc685d3cdb6"


def test_an_approval_of_something_else_under_its_name_is_passed_over(hold, shop, reviewer):
    name = permits.name_of(REFUND, "desk-1")
    other = ToolCall("refund", {"order": 8}, "shop")
    reviewer.vote(shop.register(key=f"{name}/first", run=name, draft={"data": other.data}))

    assert hold().cause == "pending"


def test_a_refusal_is_repeated_for_ten_minutes(hold, reviewer, time_machine):
    reviewer.vote(hold().approval.raw, "reject", comment="Already paid.")
    time_machine.move_to(clock.now() + timedelta(minutes=9))

    assert ("Already paid." in str(hold()), Approval.objects.count()) == (True, 1)
    time_machine.shift(timedelta(minutes=1))
    assert (hold().cause, Approval.objects.count()) == ("pending", 2)


def test_an_approval_that_is_an_hour_old_is_asked_for_anew(hold, reviewer, time_machine):
    reviewer.vote(hold().approval.raw)
    time_machine.move_to(clock.now() + timedelta(minutes=61))

    assert (hold().cause, Approval.objects.count()) == ("pending", 2)


def test_a_validity_too_short_for_any_approval_does_not_ask_for_ever(hold, by_rule, monkeypatch):
    start, ticks = clock.now(), count()
    monkeypatch.setattr(clock, "now", lambda: start + timedelta(seconds=2 * next(ticks)))

    assert hold(valid_for=1, **by_rule).cause == "late"
    assert Approval.objects.count() == 2


def test_a_call_takes_no_more_requests_for_having_been_made_before(hold, by_rule, sent):
    def requests_for(**more):
        sent.clear()
        permit = hold(**by_rule, **more)
        return permit.approval.id, len(sent)

    ids, counts = zip(*(requests_for() for _ in range(6)), strict=True)

    assert (len(set(ids)), counts) == (6, (2, 4, 4, 4, 4, 4))
    assert requests_for(after=ids[-1])[1] == 2
    assert requests_for(after=ids[0])[0] not in ids


def test_a_call_is_still_found_after_its_earlier_approvals_were_pruned(
    hold, by_rule, refunds, time_machine
):
    hold(**by_rule), hold(**by_rule)
    time_machine.move_to(clock.now() + timedelta(days=30))
    Drainer(Counting()).drain()
    assert pruning.prune(clock.now())["approvals"] == 2
    refunds.save()

    assert (hold().approval.id, Approval.objects.count()) == (hold().approval.id, 1)


def test_the_schema_bounds_an_edit_and_the_model_is_told_of_it(hold, reviewer):
    asked = hold(editable=True).approval.raw

    def edit(**arguments):
        return reviewer.vote(asked, draft={"data": {**REFUND.data, "arguments": arguments}})

    assert (edit(order=7, amount=121).status_code, edit(amount=60, n=1).status_code) == (400, 200)
    permit = hold()
    assert permit.call.arguments == {"amount": 60, "n": 1}
    changes = "order is left out (you sent 7); amount is 60 (you sent 120); n is 1 (you sent none)."
    assert permit.note.endswith(changes)


def test_a_schema_that_cannot_be_enforced_only_locks_the_arguments(hold):
    recursive = {"type": "object", "properties": {"part": {"$ref": "#"}}}
    waiting = hold(ToolCall("add", {"part": {}}, schema=recursive), editable=True)

    assert (waiting.cause, waiting.approval.raw["editable"]) == ("pending", False)


def test_numbers_keep_every_digit(hold, by_rule, waypost, shop):
    text = '{"a": 120.50, "b": 9007199254740993, "c": 0.1234567890123456789012, "d": 1e400}'
    permit = hold(ToolCall("refund", exact.loads(text)), **by_rule)
    waypost.perform(permits.report(permit, "done", executed=permit.call))

    assert (exact.dumps(permit.call.arguments), permit.note) == (text, "")
    assert shop.read(permit.approval.raw)["use"]["matches"] is True


@pytest.mark.parametrize("value", [float("nan"), Decimal("NaN"), b"bytes", {1}])
def test_a_value_that_json_cannot_hold_is_named(hold, value):
    with pytest.raises(NotJson, match="/amount"):
        hold(ToolCall("refund", {"amount": value}))


def test_titles_are_short_and_tell_calls_apart():
    long = "x" * 500
    calls = [{"path": f"{long}{each}{long}", "text": "a\nb\0"} for each in "12"]
    calls += [{f"n{each}": 1 for each in range(99)} | {"n50": last} for last in (2, 3)]
    titles = [ToolCall("write", each, "files").title for each in calls]

    assert (len(set(titles)), max(map(len, titles)) < 200) == (4, True)
    assert all(title.isprintable() for title in titles)
    deep = ToolCall("write", {"path": f"/{long}/notes/plan-for-may.md"}, "files").title
    assert "/plan-for-may.md" in deep[:64]
    assert REFUND.title == "shop: refund(order=7, amount=120)"


def test_a_field_may_depend_on_the_call(hold):
    asked = hold(title=lambda call: f"Order {call.arguments['order']}", policy=lambda _: None)

    assert (asked.approval.title, asked.approval.raw["policy"]) == ("Order 7", "default")
    assert asked.approval.raw["context"].endswith("Pays money back.")


def test_after_an_erasure_a_held_call_is_asked_anew_and_an_adapters_call_never_is(
    hold, waypost, by_rule, refunds
):
    fields = {**by_rule, "subjects": ["customer:7"]}
    asked = waypost.perform(permits.ask(REFUND, "call-1", fields))
    for permit in (hold(**fields), waypost.perform(permits.redeem(REFUND, asked))):
        waypost.perform(permits.report(permit, "done"))
    assert erasure.erase(erasure.Selection("customer:7"), SYSTEM, "Asked.").erased.count == 2
    refunds.save()

    waiting = hold()
    assert (waiting.cause, hold().approval.id) == ("pending", waiting.approval.id)
    with pytest.raises(Erased):
        waypost.perform(permits.ask(REFUND, "call-1", fields))
