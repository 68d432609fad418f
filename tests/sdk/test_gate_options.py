"""`once` and `rounds`, for a function and for a coroutine."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from waypost_client import (
    AlreadyDone,
    Conflict,
    KeyReused,
    NotApproved,
    Unavailable,
    calls,
    exact,
    gate,
)
from waypost_client.rounds import MOST_ROUNDS

from tests.support.waiting import until

pytestmark = pytest.mark.sqlite


@pytest.fixture
def ran():
    return []


@pytest.fixture(params=["sync", "async"])
def gated(request, fake, ran):
    """Each refund that it makes is like a new process. An exception as `fault` is raised."""

    def gated(title="Refund", key="refund", **options):
        def run(amount, fault):
            ran.append(amount)
            if fault:
                raise fault
            return amount.pop() if isinstance(amount, list) else amount

        options.update(key=key, hidden=["fault"], editable=["amount"])
        if request.param == "sync":

            @gate(fake.client(), title, **options)
            def refund(amount, fault=None):
                return run(amount, fault)

            return refund

        @gate(fake.async_client(), title, **options)
        async def refund(amount, fault=None):
            return run(amount, fault)

        return lambda *args: asyncio.run(refund(*args))

    return gated


def editing(fake, amount):
    data = {"tool": "refund", "arguments": {"amount": amount}}
    return lambda approval: fake.approve(approval, draft={"data": data})


def approving_up_to_100(fake):
    def decide(approval):
        amount = approval.draft.data["arguments"]["amount"]
        fake.approve(approval) if amount <= 100 else fake.reject(approval, f"Not {amount}.")

    return decide


def refusal_of(refund, *args):
    with pytest.raises(NotApproved) as raised:
        refund(*args)
    return raised.value.decision


def test_once_reports_the_edit_as_it_was_passed(gated, fake):
    fake.on_ask = editing(fake, [19.99, 60])

    assert gated(once=True)([120]) == 60

    use = fake.asked[0].use
    assert (bool(use.redeemed_at), use.result, use.matches) == (True, "done", True)
    with pytest.raises(AlreadyDone, match="approved and done"):
        gated(once=True)([120])


class Crash(BaseException):
    pass


@pytest.mark.parametrize(
    ("fault", "report", "words"),
    [
        (OSError("No line."), ("failed", "OSError: No line.", True), "that call failed"),
        (Crash(), (None, None, None), "still running or has crashed"),
    ],
)
def test_once_does_not_try_again(gated, fake, ran, fault, report, words):
    fake.on_ask = fake.approve
    with pytest.raises(type(fault)):
        gated(once=True)(120, fault)

    for once in (True, False):
        with pytest.raises(AlreadyDone, match=words):
            gated(once=once)(120)
    use = fake.asked[0].use
    assert (ran, (use.result, use.detail, use.matches)) == ([120], report)


def test_once_knows_what_was_done_before_it_was_turned_on(gated, fake, ran):
    fake.on_ask = fake.approve
    gated()(120)

    with pytest.raises(AlreadyDone):
        gated(once=True)(120)
    assert (ran, fake.asked[0].use) == ([120], None)


@pytest.mark.parametrize(("step", "runs"), [("redeem", []), ("ack", [120])])
def test_an_outage_before_the_call_stops_it_and_one_after_hides_nothing(
    gated, fake, ran, monkeypatch, step, runs
):
    def down(*_, **__):
        raise Unavailable("Down.")

    fake.on_ask = fake.approve
    with monkeypatch.context() as patch:
        patch.setattr(calls, step, down)
        with pytest.raises(OSError if runs else Unavailable):
            gated(once=True)(120, OSError())

    assert (ran, bool(fake.asked[0].use)) == (runs, bool(runs))


@pytest.mark.parametrize(
    "options",
    [{"once": True, "valid_for": "1m", "rounds": True}, {"policy": {"valid_for": "1m"}}],
    ids=["redeemed", "set by the policy"],
)
def test_an_approval_that_is_too_old_runs_nothing(gated, fake, ran, options):
    fake.on_ask = fake.approve
    assert gated(key="fresh", **options)(1) == 1
    fake.on_ask = lambda approval: (fake.approve(approval), fake.outdate(approval))

    for _ in range(2):
        with pytest.raises(Conflict, match=r"valid_for of 60 seconds.*new key") as raised:
            gated(**options)(120)
    assert (raised.value.code, ran, len(fake.asked)) == ("no_longer_valid", [1], 2)


def test_once_does_not_round_an_edit(gated, fake, ran):
    fake.on_ask = editing(fake, exact.Numeral("0.12345678901234567890123"))

    with pytest.raises(Conflict, match="more digits than a float"):
        gated(once=True)(120)
    assert (ran, fake.asked[0].use) == ([], None)


def test_a_promise_that_could_not_be_kept_is_refused_at_the_definition(gated, fake):
    def lines():
        yield "paid"

    with pytest.raises(TypeError, match="once=True"):
        gated(valid_for="1h")
    with pytest.raises(TypeError, match="generator"):
        gate(fake.client(), "Pay", key="pay", once=True)(lines)


@pytest.mark.parametrize("once", [False, True])
@pytest.mark.parametrize("key", ["refund", "k" * 500], ids=["short", "longest"])
def test_a_correction_revises_the_last_round(gated, fake, ran, once, key):
    fake.on_ask = approving_up_to_100(fake)
    refund = gated("Refund {amount}", key, rounds=True, once=once)
    refusals = [refusal_of(refund, amount) for amount in (300, 200)]

    assert refund(100) == 100

    first, second, third = fake.asked
    assert [each.raw["revises"] for each in fake.asked] == [None, first.id, second.id]
    assert (first.key, third.title) == (key, "Refund 100")
    assert [refusal_of(refund, amount) for amount in (300, 200.0)] == refusals
    with pytest.raises(AlreadyDone):
        refund(100)
    with pytest.raises(KeyReused, match=f"is approved with other arguments, at {third.url}"):
        refund(50)
    assert (ran, len(fake.asked)) == ([100], 3)


def test_without_rounds_a_correction_is_a_reused_key(gated, fake):
    fake.on_ask = approving_up_to_100(fake)
    refusal_of(gated(), 300)

    with pytest.raises(KeyReused):
        gated()(100)
    assert gated(rounds=True)(100) == 100


def test_a_pending_round_is_not_replaced(gated, fake):
    refund = gated(rounds=True)
    with ThreadPoolExecutor() as pool:
        first = pool.submit(refund, 300)
        [approval] = until(lambda: fake.asked)
        second = pool.submit(refund, 100).exception()
        fake.expire(approval)

    assert (type(first.exception()), type(second)) == (NotApproved, KeyReused)
    assert ("is pending" in str(second), len(fake.asked)) == (True, 1)


def test_another_title_neither_asks_again_nor_takes_over_a_yes(gated, fake, ran):
    fake.on_ask = approving_up_to_100(fake)
    refusal = refusal_of(gated(rounds=True), 300)
    with pytest.raises(OSError, match="No line"):
        gated(rounds=True)(100, OSError("No line."))

    assert refusal_of(gated("Please", rounds=True), 300) == refusal
    with pytest.raises(KeyReused):
        gated("Please", rounds=True)(100)
    assert (ran, len(fake.asked)) == ([100], 2)


def test_an_approval_that_only_has_a_round_s_key_is_no_round(gated, fake, ran):
    fake.on_ask = approving_up_to_100(fake)
    taken = f"round/{refusal_of(gated(rounds=True), 300).approval_id}/refund"
    refusal_of(gated(key=taken), 200)

    with pytest.raises(KeyReused):
        gated(rounds=True)(100)
    assert (ran, len(fake.asked)) == ([], 2)


def test_rounds_have_an_end(fake):
    fake.on_ask = fake.reject
    refund = gate(fake.client(), "Refund", key="refund", rounds=True)(lambda amount: amount)
    for amount in range(MOST_ROUNDS):
        refusal_of(refund, amount)

    with pytest.raises(KeyReused, match=f"{MOST_ROUNDS} rounds"):
        refund(-1)
    assert len(fake.asked) == MOST_ROUNDS


@pytest.mark.parametrize(
    ("amounts", "error"), [([80] * 4, AlreadyDone), ([50, 60, 70, 80], KeyReused)]
)
def test_corrections_at_the_same_moment_open_one_round_and_run_once(
    site, waypost, key, ran, amounts, error
):
    refund = gate(waypost, "Refund", key=key, run=key, once=True, rounds=True)(
        lambda amount: ran.append(amount)
    )
    together = threading.Barrier(len(amounts))

    def decide(action):
        [approval] = until(lambda: waypost.approvals(run=key, status="pending"))
        site.reviewer.vote(approval.raw, action)

    with ThreadPoolExecutor(len(amounts)) as pool:
        refused = pool.submit(refusal_of, refund, 300)
        decide("reject")
        refused.result()
        tries = [pool.submit(lambda x: (together.wait(), refund(x)), each) for each in amounts]
        decide("approve")

    assert sum(isinstance(each.exception(), error) for each in tries) == len(amounts) - 1
    second, first = waypost.approvals(run=key)
    assert ran == [second.draft.data["arguments"]["amount"]]
    assert (second.raw["revises"], second.use.result, second.use.matches) == (
        first.id,
        "done",
        True,
    )


def test_a_file_that_changes_during_the_wait_stops_the_call(fake, gated, ran, tmp_path):
    (receipt := tmp_path / "120.txt").write_text("120")
    refund = gated(attachments=lambda call: [tmp_path / f"{call.arguments['amount']}.txt"])
    fake.on_ask = lambda approval: (receipt.write_text("999"), fake.approve(approval))

    with pytest.raises(KeyReused, match="is new or has changed"):
        refund(120)
    assert ran == []
    receipt.write_text("120")

    assert refund(120) == 120


def test_other_files_after_a_refusal_are_a_new_round(fake, gated, ran):
    decisions = [fake.approve, fake.reject]
    fake.on_ask = lambda approval: decisions.pop()(approval)
    for _ in range(2):
        with pytest.raises(NotApproved):
            gated(rounds=True, attachments=[b"blurred"])(120)

    gated(rounds=True, attachments=[b"sharp"])(120)

    with pytest.raises(KeyReused, match="approved with other files"):
        gated(rounds=True, attachments=[b"forged"])(120)
    refused, paid = fake.asked
    assert (paid.raw["revises"], ran) == (refused.id, [120])
