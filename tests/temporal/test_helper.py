"""`waypost_client.temporal`, between Temporal's dev server and a running Waypost."""

import asyncio
import json
import sys
from dataclasses import asdict

import httpx
import pytest
from temporalio.client import WorkflowFailureError
from temporalio.exceptions import CancelledError
from waypost_client import Client
from waypost_client.temporal import ask
from waypost_client.temporal.signals import SIGNAL

from tests.support import cast, printed
from tests.support.rules import EMBARGO, draft
from tests.support.waiting import until


@pytest.fixture
def asked(granted_site):
    """A workflow's pending approvals, in the order of their titles, once there are so many."""

    def asked(workflow_id, count=1):
        def pending():
            path = f"/approvals?run={workflow_id}&status=pending"
            found = granted_site.shop.get(path).json()["results"]
            return len(found) == count and sorted(found, key=lambda each: each["title"])

        return until(pending, 90)

    return asked


@pytest.fixture
def worker(temporal, granted_site):
    with temporal.worker(granted_site):
        yield


def start(temporal, *titles, id=None, **fields):
    return temporal.start("Refunds", titles or ["Refund"], json.dumps(fields), id=id)


def decisions(temporal, run):
    return json.loads(temporal.do(run.result()))


def failure(temporal, run):
    with pytest.raises(WorkflowFailureError) as raised:
        temporal.do(run.result())
    return raised.value.cause


def test_a_rule_s_decision_needs_no_wait(temporal, worker):
    run = start(temporal, policy=cast.policy(rules=[EMBARGO]), draft=draft(country="XA"))

    [decision] = decisions(temporal, run)

    assert (decision["outcome"], decision["rule"]) == ("rejected", "embargo")


def test_the_printed_workflow_parks_and_a_vote_completes_it(
    temporal, granted_site, asked, tmp_path
):
    code = printed.block("docs/temporal.md", "@workflow.defn")
    script = tmp_path / "refund.py"
    script.write_text(
        code.replace("localhost:7233", temporal.address).replace('"refunds', f'"{temporal.queue}')
    )
    with printed.running(granted_site, script, program=[sys.executable]) as process:
        [approval] = asked(f"{temporal.queue}/1042")
        run = temporal.client.get_workflow_handle(approval["run"])
        until(lambda: temporal.events(run, "timer_started"))
        granted_site.reviewer.vote(approval, draft={"data": {"amount": 80}})

        assert printed.output_of(process) == "Refunding 80\n"
    assert granted_site.shop.read(approval)["delivery"]["acknowledged_at"]


def test_no_signal_can_stand_for_a_decision(temporal, granted_site, asked, worker):
    run = start(temporal, "First", "Second")
    first, second = asked(run.id, 2)
    real = granted_site.reviewer.vote(first).json()["decision"]
    forged = {**real, "approval_id": second["id"], "key": second["key"]}
    foreign = {**real, "approval_id": "0" * 32}

    def finished_calls():
        return len(temporal.events(run, "activity_task_completed"))

    # Two registrations, then the reading and acknowledging of the first decision.
    until(lambda: finished_calls() == 4)
    for arguments in ([real], [foreign], [], ["yes", 2], [{"approval_id": []}], [forged]):
        temporal.do(run.signal(SIGNAL, args=arguments))
    until(lambda: finished_calls() == 5)
    granted_site.reviewer.vote(second, "reject")

    assert [each["outcome"] for each in decisions(temporal, run)] == ["approved", "rejected"]
    assert finished_calls() == 7


def test_a_decision_waits_for_a_worker_and_comes_with_its_whole_draft(
    temporal, granted_site, asked
):
    data = {"z": "x" * 70_000, "a": 2**70}
    with temporal.worker(granted_site):
        run = start(temporal, draft={"data": data})
        [approval] = asked(run.id)
        until(lambda: temporal.events(run, "timer_started"))
    granted_site.reviewer.vote(approval)
    [signal] = until(lambda: temporal.signals(run))
    with temporal.worker(granted_site):
        [decision] = decisions(temporal, run)

    assert json.loads(signal.input.payloads[0].data)["draft"] is None
    assert list(decision["draft"]["data"].items()) == list(data.items())


def test_cancelling_withdraws_and_the_next_run_asks_anew(temporal, granted_site, asked, worker):
    run = start(temporal)
    [approval] = asked(run.id)
    until(lambda: temporal.events(run, "timer_started"))

    temporal.do(run.cancel())

    assert isinstance(failure(temporal, run), CancelledError)
    assert granted_site.shop.read(approval)["status"] == "cancelled"
    again = start(temporal, id=run.id)
    granted_site.reviewer.vote(*asked(run.id))
    assert decisions(temporal, again)[0]["approved"] is True


def test_cancelling_during_the_registration_withdraws_too(temporal, granted_site, asked):
    released = asyncio.Event()

    class HeldAnswers(httpx.AsyncHTTPTransport):
        async def handle_async_request(self, request):
            response = await super().handle_async_request(request)
            await released.wait()
            return response

    async def release():
        released.set()

    with temporal.worker(granted_site, transport=HeldAnswers()):
        run = start(temporal)
        [approval] = asked(run.id)
        temporal.do(run.cancel())
        until(lambda: len(temporal.events(run, "workflow_task_completed")) == 2)
        temporal.do(release())

        assert isinstance(failure(temporal, run), CancelledError)
    assert granted_site.shop.read(approval)["status"] == "cancelled"


def test_an_ending_that_is_never_signalled_is_found(temporal, granted_site, asked, worker):
    run = temporal.start("Impatient")

    granted_site.shop.cancel(*asked(run.id))

    assert (temporal.do(run.result()), temporal.signals(run)) == ("cancelled", [])


def test_a_refused_request_fails_with_the_reason(temporal, worker):
    refused, keyed = start(temporal, editable=True), start(temporal, key="mine")

    cause = failure(temporal, refused).cause
    assert (cause.type, "no draft" in cause.message) == ("Invalid", True)
    assert "sets `key` and `target` itself" in failure(temporal, keyed).message


def test_a_value_that_is_not_json_fails_the_workflow_and_is_named(temporal, worker):
    refused = failure(temporal, start(temporal, draft={"data": {"amount": float("nan")}}))

    assert (refused.type, "/draft/data/amount: NaN" in refused.message) == ("Invalid", True)


def test_a_workflow_attaches_uploads_and_no_paths(temporal, worker, granted_site, asked):
    with Client(granted_site.url, granted_site.shop.token) as waypost:
        file = waypost.upload(b"120", name="total.txt")
    run = start(temporal, attachments=[asdict(file)])
    granted_site.reviewer.vote(*asked(run.id))

    [decision] = decisions(temporal, run)
    refused = failure(temporal, start(temporal, attachments=["total.txt"]))

    assert [each["id"] for each in decision["attachments"]] == [file.id]
    assert (refused.type, "upload()" in refused.message) == ("Invalid", True)


def test_a_forgotten_await_is_no_yes():
    with pytest.raises(TypeError, match="await"):
        bool(ask("Refund"))
