"""A budget holds for any span, whatever happens to the policy or the clock."""

from datetime import UTC, datetime, timedelta
from decimal import Decimal
from unittest.mock import Mock
from uuid import uuid4

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from approvals import jsontext
from approvals.lifecycle import budgets
from approvals.models import Service, Spend, SpotCheck
from tests.support import samples
from tests.support.rules import draft, small

START = datetime(2030, 1, 7, 9, tzinfo=UTC)
HOUR = timedelta(hours=1)
DAILY = {"per": "1d", "sum": "/data/amount", "total": 30}
EACH = {"per": "7d", "count": 2, "by": "/data/customer"}


@pytest.fixture
def approves(refunds, time_machine):
    time_machine.move_to(START, tick=False)
    return lambda amount=10, **data: refunds.register(amount, data)["status"] == "approved"


def test_what_does_not_fit_goes_to_people_and_spends_nothing(refunds, approves, shop):
    refunds.save(small(budgets=DAILY), small(name="later"))

    assert approves(20)
    over = refunds.register(11)
    assert [approves(10), approves(0.01)] == [True, False]
    assert shop.events(over)[0]["data"]["ruling"]["why"] == (
        "The rule “small” has too little left of its budget of 30 of amount in 1 day."
    )


@pytest.mark.django_db(transaction=True)
def test_the_first_request_over_a_budget_leaves_no_trace_of_a_decision(
    refunds, approves, shop, reviewer, receiver, drain, caplog
):
    # The last of the three would be refused if the second were counted twice.
    Service.objects.update(rate=3)
    refunds.save(small(budgets=DAILY, sample="100%"))
    assert approves(20)

    caplog.set_level("INFO", "waypost.events")
    caplog.clear()
    late = refunds.register(20, target=receiver.target, attachments=[shop.upload()["id"]])
    drain()

    assert caplog.messages == ["An approval was registered."]
    assert shop.download(late["attachments"][0]).getvalue() == b"A note."
    assert (late["status"], late["decision"], shop.read(late)) == ("pending", None, late)
    [registered] = shop.events(late)
    assert "too little left" in registered["data"]["ruling"]["why"]
    assert (SpotCheck.objects.count(), receiver.requests_to("/")) == (1, [])
    assert reviewer.vote(late).json()["decision"]["rule"] is None
    assert approves(10)


@pytest.mark.django_db(transaction=True)
def test_only_for_a_while_after_a_budget_runs_out_is_it_read_before_its_lock(
    refunds, approves, monkeypatch
):
    refunds.save(small(budgets=DAILY))
    assert approves(20)
    calls = Mock()
    for name in ("balance", "lock_rule"):
        getattr(calls, name).side_effect = getattr(budgets, name)
        monkeypatch.setattr(budgets, name, getattr(calls, name))

    def asking_for(amount, *, at):
        monkeypatch.setattr(budgets, "monotonic", lambda: at)
        calls.reset_mock()
        return approves(amount), [name for name, _, _ in calls.mock_calls]

    assert asking_for(1, at=100) == (True, ["lock_rule", "balance"])
    assert asking_for(20, at=100) == (False, ["lock_rule", "balance"])
    assert asking_for(20, at=140) == (False, ["balance"])
    assert asking_for(1, at=199) == (True, ["balance", "lock_rule", "balance"])
    assert asking_for(1, at=201) == (True, ["lock_rule", "balance"])


def test_tenths_add_up_exactly(refunds, approves):
    refunds.save(small(budgets=DAILY | {"total": 0.3}))

    assert [approves(each) for each in (0.1, "0.10", 0.1, 1e-30)] == [True, True, True, False]


def test_the_span_slides_and_midnight_refills_nothing(refunds, approves, time_machine):
    refunds.save(small(budgets=DAILY))
    assert approves(10)
    time_machine.move_to(START + 14 * HOUR, tick=False)
    assert approves(20)

    time_machine.move_to(START + 24 * HOUR - timedelta(milliseconds=1), tick=False)
    assert not approves(1)
    time_machine.move_to(START + 24 * HOUR, tick=False)
    assert [approves(11), approves(10), approves(1)] == [False, True, False]


def test_a_clock_that_goes_back_refills_nothing(refunds, approves, time_machine):
    refunds.save(small(budgets=DAILY))
    assert approves(10)

    time_machine.move_to(START - 48 * HOUR, tick=False)
    assert [approves(20), approves(1)] == [True, False]
    time_machine.move_to(START + HOUR, tick=False)
    assert not approves(1)


def test_each_value_has_its_own_budget_and_all_budgets_must_have_room(refunds, approves):
    refunds.save(small(budgets=[DAILY, EACH]))

    assert [approves(5, customer=name) for name in ("c1", "C1 ", "c1")] == [True, True, False]
    assert [approves(15, customer="c2"), approves(15, customer="c2")] == [True, False]
    assert [approves(5), approves(5, customer="c2")] == [False, True]


def test_two_spans_over_the_same_sum_count_each_decision_once(refunds, approves, time_machine):
    refunds.save(small(budgets=[DAILY, DAILY | {"per": "7d", "total": 50}]))
    assert [approves(15), approves(15), approves(1)] == [True, True, False]

    time_machine.move_to(START + 25 * HOUR, tick=False)

    assert [approves(20), approves(1)] == [True, False]


def test_a_repeat_and_a_refused_key_spend_nothing(refunds, approves, shop):
    refunds.save(small(budgets=DAILY))
    for amount in (10, 10, 10, 11):
        shop.try_register(key="k", policy="refunds", draft=draft(amount))

    assert [approves(20), approves(1)] == [True, False]


@pytest.mark.parametrize(
    "edit",
    [
        {"budgets": DAILY, "comment": "Routine."},
        {"budgets": [{"per": "1h", "count": 99}, DAILY | {"per": "2d"}]},
        {"budgets": DAILY | {"total": 25}},
        {"budgets": {"per": "1d", "count": 2}},
        {"budgets": DAILY | {"by": "/data/customer"}},
        {"budgets": DAILY | {"sum": "/data/gross"}},
    ],
)
def test_no_edit_refills_a_budget(refunds, approves, edit):
    refunds.save(small(budgets=DAILY))
    assert [approves(15, customer="c", gross=15) for _ in range(2)] == [True, True]

    refunds.save()
    refunds.save(
        {"name": "first", "when": {"path": "/data/amount", "above": 99}, "then": "ask"},
        small(**edit),
    )

    assert not approves(1, customer="c", gross=1)


def test_a_raised_total_gives_only_the_difference(refunds, approves):
    refunds.save(small(budgets=DAILY))
    assert [approves(15), approves(15)] == [True, True]

    refunds.save(small(budgets=DAILY | {"total": 35}))

    assert [approves(6), approves(5)] == [False, True]


def test_a_budget_counts_what_its_rule_decided_while_it_had_none(
    refunds, approves, time_machine, monkeypatch
):
    monkeypatch.setattr("approvals.batches._LARGEST_BATCH", 200)
    refunds.save(small(budgets=DAILY))
    assert approves(4)
    time_machine.move_to(START + HOUR, tick=False)
    refunds.save(small())
    assert all([*(approves(5) for _ in range(5)), not approves(500)])

    refunds.save(small(budgets=[DAILY, EACH]))

    assert [approves(2, customer="c"), approves(1, customer="c")] == [False, True]
    time_machine.move_to(START + 24 * HOUR, tick=False)
    assert [approves(5, customer="c"), approves(4, customer="c")] == [False, True]


@pytest.mark.parametrize("was_metered", [False, True])
def test_a_longer_span_counts_what_the_shorter_one_never_reached(
    refunds, approves, time_machine, was_metered
):
    refunds.save(small(budgets=[DAILY] * was_metered))
    assert approves(4)
    time_machine.move_to(START + HOUR, tick=False)
    refunds.save(small())
    assert approves(20)
    time_machine.move_to(START + 48 * HOUR, tick=False)
    refunds.save(small(budgets=DAILY))
    assert approves(16)

    refunds.save(small(budgets=[DAILY, DAILY | {"per": "7d", "total": 50}]))

    assert [approves(11), approves(10), approves(1)] == [False, True, False]
    time_machine.move_to(START + 7 * 24 * HOUR, tick=False)
    assert [approves(5), approves(4)] == [False, True]


def test_a_rule_of_another_name_or_policy_has_a_budget_of_its_own(refunds, approves):
    refunds.save(small(budgets=DAILY | {"total": 10}))
    assert [approves(10), approves(10)] == [True, False]

    refunds.save(small(name="tiny", budgets=DAILY | {"total": 10}))

    assert [approves(10), approves(10)] == [True, False]
    assert Spend.objects.values("meter").distinct().count() == 2


@settings(
    max_examples=samples.fewer(40),
    deadline=None,
    derandomize=True,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(
    st.lists(
        st.tuples(
            st.sampled_from([0, 0, 1, 11, 12, 24]),
            st.decimals("0.01", "20", places=2),
            st.sampled_from("ab"),
        ),
        min_size=8,
        max_size=16,
    )
)
def test_a_request_is_approved_exactly_if_every_span_has_room(refunds, shop, time_machine, asked):
    refunds.save(small(name=uuid4().hex, budgets=[DAILY, EACH | {"per": "36h"}]))
    now, given = START, []
    for hours, amount, customer in asked:
        time_machine.move_to(now := now + hours * HOUR, tick=False)
        today = sum((each for at, each, _ in given if now - at < 24 * HOUR), Decimal(0))
        theirs = [who for at, _, who in given if now - at < 36 * HOUR].count(customer)
        body = {"key": uuid4().hex, "title": "Refund", "draft": draft(amount, customer=customer)}

        status = shop.post("/approvals", jsontext.dumps(body).encode()).json()["status"]

        assert (status == "approved") == (today + amount <= 30 and theirs < 2)
        given += [(now, amount, customer)] * (status == "approved")
