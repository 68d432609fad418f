"""Naming subjects, and acting on nothing that has been erased."""

import asyncio
import json

import pytest
from temporalio.exceptions import ApplicationError
from waypost_client import Conflict, Erased, NotApproved, calls, command, gate
from waypost_client.temporal import activities
from waypost_client.tools import permits
from waypost_client.tools.calls import ToolCall

from approvals.models.events import SYSTEM
from waypost.flow import Flow, Signal
from waypost.operations import erasure

CALL = ToolCall("refund", {"customer": 4711})


@pytest.fixture
def erased_during_the_wait(fake, monkeypatch):
    wait = calls._wait

    def erase_first(*arguments):
        fake.approve(fake.asked[-1])
        fake.erase(fake.asked[-1])
        return wait(*arguments)

    monkeypatch.setattr(calls, "_wait", erase_first)


@pytest.mark.parametrize(
    ("given", "sent"),
    [("a:1", ["a:1"]), ({"c", "a", "b"}, ["a", "b", "c"]), (["b", "a"], ["b", "a"])],
)
def test_subjects_are_sent_as_a_list_in_a_steady_order(given, sent):
    assert next(calls.register("Refund", key="k", subjects=given)).body["subjects"] == sent
    assert next(calls.start_run("refund", key="k", subjects=given)).body["subjects"] == sent


@pytest.mark.parametrize("none", [None, []])
def test_an_earlier_server_is_sent_no_field_that_it_would_refuse(none):
    assert "subjects" not in next(calls.register("Refund", key="k", subjects=none)).body
    assert "subjects" not in next(calls.start_run("refund", key="k", subjects=none)).body


@pytest.mark.parametrize(
    "subjects",
    [
        "customer:{customer}",
        ["customer:{customer}"],
        lambda call: f"customer:{call.arguments['customer']}",
    ],
)
def test_a_gate_makes_subjects_from_its_arguments(fake, subjects):
    fake.on_ask = fake.approve
    gated = gate(fake.client(), "Refund", key="k", hidden="customer", subjects=subjects)

    gated(lambda customer: None)(4711)

    assert fake.asked[0].subjects == ("customer:4711",)


@pytest.mark.parametrize("once", [False, True])
def test_a_gate_calls_nothing(fake, erased_during_the_wait, once):
    refund = gate(fake.client(), "Refund", key="k", once=once)(lambda: pytest.fail("It ran."))

    for _ in range(2):
        with pytest.raises(Erased):
            refund()


def test_an_erased_round_never_lets_another_open(fake):
    fake.on_ask = fake.reject
    refund = gate(fake.client(), "Refund", key="k", rounds=True)(lambda amount: amount)
    with pytest.raises(NotApproved):
        refund(300)
    fake.erase("k")

    with pytest.raises(Erased):
        refund(100)
    assert len(fake.asked) == 1


def test_the_command_names_subjects_and_prints_no_erased_decision(
    fake, erased_during_the_wait, monkeypatch, capsys
):
    named = []
    fake.on_ask = lambda approval: named.extend(approval.subjects)
    monkeypatch.setattr(command, "Client", lambda *_, **__: fake.client())

    status = command.main(["Deploy", "--key=k", "--subject=a:1", "--subject", "b:2"])

    out, errors = capsys.readouterr()
    assert (named, status, out, "was erased" in errors) == (["a:1", "b:2"], 2, "", True)


def test_an_adapter_that_resumes_is_given_no_erased_approval(fake):
    fields = {"subjects": lambda call: f"customer:{call.arguments['customer']}"}
    approval = fake.client().perform(permits.ask(CALL, "run-1", fields))
    fake.approve(approval)
    fake.erase(approval)

    assert approval.subjects == ("customer:4711",)
    with pytest.raises(Erased):
        fake.client().perform(permits.ask(CALL, "run-1", fields))


def test_an_erased_run_can_be_read_but_is_not_waited_for(flows, in_process):
    flows.deploy(Flow("order", [Signal("paid")]))
    run = in_process.start_run("order", key="k", subjects="customer:4711")
    in_process.signal(run, "paid", key="payment")
    flows.settle(run.raw)
    assert (run.subjects, run.erased_at) == (("customer:4711",), None)

    erasure.erase(erasure.Selection(subject="customer:4711"), SYSTEM, "Request 77")

    after = in_process.get_run(run)
    assert (after.status, after.subjects, bool(after.erased_at)) == ("completed", (), True)
    with pytest.raises(Erased):
        in_process.wait_for_run(run)
    with pytest.raises(Erased):
        in_process.start_run("order", key="k", subjects="customer:4711")


def test_temporal_s_activities_fail_for_good(fake):
    registration = json.dumps({"title": "Refund", "key": "k"})
    register, read, *_ = activities(fake.async_client())
    id = asyncio.run(register(registration))
    fake.approve("k")
    fake.erase("k")

    for attempt in (read(id), register(registration)):
        with pytest.raises(ApplicationError) as raised:
            asyncio.run(attempt)
        assert (raised.value.type, raised.value.non_retryable) == ("Erased", True)


def test_the_stand_in_erases_nothing_that_is_pending(fake):
    with pytest.raises(Conflict, match="still pending"):
        fake.erase(fake.client().register("Refund", key="k"))


def test_the_stand_in_says_that_it_has_no_audit_log(fake):
    waypost = fake.client()

    for call in (waypost.seal, lambda: waypost.evidence(waypost.register("Refund", key="k"))):
        with pytest.raises(NotImplementedError, match="no audit log"):
            call()
