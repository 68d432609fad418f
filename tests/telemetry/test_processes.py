"""Logs and spans as real processes write them, at the most talkative level."""

import json
import signal
from contextlib import suppress

import pytest
import requests

from tests.support.collector import Collector
from tests.support.gemini import FakeGemini
from tests.support.peers import Gate, status
from tests.support.waiting import until

TRACE, SPAN = "logging.googleapis.com/trace", "logging.googleapis.com/spanId"


@pytest.fixture
def collector(stopped_site):
    with Collector() as server:
        stopped_site.installation.environment.update(
            OTEL_EXPORTER_OTLP_ENDPOINT=server.origin, OTEL_BSP_SCHEDULE_DELAY="50"
        )
        yield server


@pytest.fixture
def gemini(stopped_site, receiver):
    with FakeGemini(lambda request: "MARKER-answer") as server:
        stopped_site.grant(flow=["letter"], endpoint=["draft", "score"])
        stopped_site.installation.environment.update(
            WAYPOST_FLOWS="tests.support.flow_modules.talkative",
            WAYPOST_LOG_LEVEL="debug",
            TEST_GEMINI_URL=server.origin,
            TEST_TOOL_URL=receiver.origin,
        )
        yield server


def output(site):
    return "".join(log.read_text() for log in site.installation.folder.glob("*.log"))


def lines(site, **wanted):
    found = []
    for text in output(site).splitlines():
        # Standard output is in the same file, and the last line may be half written.
        with suppress(ValueError):
            found.append(json.loads(text))
    return [line for line in found if isinstance(line, dict) and wanted.items() <= line.items()]


def assert_nothing_leaked(site, collector, *secrets):
    sent = b"".join(request.body for request in collector.requests).decode("latin-1")
    for secret in ("MARKER", site.shop.token, site.reviewer.token, *secrets):
        assert [line for line in output(site).splitlines() if secret in line] == []
        assert secret not in sent


def terminate(installation):
    """A worker goes last, because Celery may hold it for 30 seconds if a task is under way."""
    for _, process in sorted(installation.processes.items(), key=lambda each: "worker" in each[0]):
        process.send_signal(signal.SIGTERM)
        # Less than the SDK would wait for a collector that hangs.
        process.wait(25)


def test_a_run_is_one_trace_across_a_kill_and_gives_nothing_away(
    stopped_site, collector, gemini, receiver
):
    site = stopped_site
    receiver.faults.append((in_the_tool := Gate()).before)
    site.installation.start()
    run = site.shop.post("/runs", {"flow": "letter", "key": "k", "input": "MARKER-input"}).json()
    assert in_the_tool.reached.wait(60)
    collector.wait_for("wait rest")
    collector.wait_for("step wander")
    collector.wait_for("step stumble", 2)
    site.installation.kill()
    site.installation.start()
    [approval] = until(lambda: site.shop.get("/approvals").json()["results"], 60)
    assert approval["draft"]["text"] == "MARKER-answer"
    site.reviewer.vote(approval, comment="MARKER-comment")

    [root] = collector.wait_for("run letter")
    [wait], [delivery] = collector.wait_for("wait approval"), collector.wait_for("deliver")
    [write], [tool] = collector.wait_for("step write"), collector.wait_for("execute_tool look_up")
    lost, find = collector.wait_for("step find", 2)
    assert (root.parent, root.attributes["outcome"]) == ("", "completed")
    assert root.resource["service.name"] == "waypost"
    assert {(each.trace, each.attributes["run_id"]) for each in collector.spans} == {
        (root.trace, run["id"])
    }
    assert [each.failed for each in collector.named("step stumble")] == [True, False]
    assert [each.attributes["outcome"] for each in (lost, find)] == ["lost", "succeeded"]
    assert collector.ancestors_of(delivery) == [wait, root]
    assert collector.ancestors_of(tool)[-2:] == [find, root]
    [asked] = collector.named("generate_content gemini-2.5-flash")
    assert collector.ancestors_of(asked)[-2:] == [write, root]
    assert asked.attributes["gen_ai.usage.input_tokens"] == 7
    assert root.began <= write.began <= asked.began <= write.ended <= wait.ended <= root.ended

    until(lambda: lines(site, event="delivery.delivered", approval_id=approval["id"]))
    of_the_run = lines(site, run_id=run["id"], **{TRACE: root.trace})
    assert {line.get("event") for line in of_the_run} - {None} == {
        *("run.started", "step.failed", "step.finished", "step.lost", "run.ended"),
        *("approval.registered", "approval.decided", "delivery.delivered"),
    }
    own = [line for line in of_the_run if line["message"].startswith("From ")]
    assert sorted((line["step"], line["attempt"], line["message"]) for line in own) == [
        ("find", 1, "From a tool."),
        ("find", 2, "From a tool."),
        ("stumble", 1, "From a plain step."),
        ("stumble", 2, "From a plain step."),
        ("wander", 1, "From an async step."),
        ("wander", 1, "From its thread."),
    ]
    assert lines(site, message="From a tool.", attempt=2)[0][SPAN] == find.id
    [raised] = lines(site, message="A step raised ValueError.", severity="WARNING")
    assert raised["stack_trace"].endswith("in stumble\nValueError")
    assert_nothing_leaked(site, collector)


def test_an_executions_calls_and_approval_are_one_trace_and_carry_its_id(
    stopped_site, collector, gemini, google
):
    site, callback = stopped_site, google.create_callback()
    site.installation.start()

    def call(endpoint, **more):
        body = {"executionId": "exec-1", "step": endpoint, "input": "MARKER-input", **more}
        headers = {"Authorization": f"Bearer {site.shop.token}"}
        return requests.post(f"{site.url}/steps/{endpoint}", json=body, headers=headers, timeout=90)

    # The answer does not fit the agent's schema, and the error quotes it.
    assert "MARKER-answer" in call("score").json()["detail"]
    gemini.faults.append(503)
    assert call("draft", callbackUrl=callback.url).status_code == 503
    parked = call("draft", callbackUrl=callback.url).json()
    google.faults.append(status(500))
    site.reviewer.vote(site.shop.read({"id": parked["approvalId"]}))

    refused, accepted = collector.wait_for("deliver", 2)
    assert (refused.attributes["cause"], accepted.failed) == ("HTTP 500", False)
    [scored], [drafted] = collector.wait_for("call score"), collector.wait_for("call draft")
    assert (scored.failed, drafted.failed) == (True, False)
    assert len(collector.wait_for("invoke_agent writer", 2)) == 2
    assert {(each.trace, each.attributes["executionId"]) for each in collector.spans} == {
        (drafted.trace, "exec-1")
    }
    until(lambda: lines(site, event="delivery.delivered"))
    of_the_execution = lines(site, executionId="exec-1", **{TRACE: drafted.trace})
    speakers = {line["logger"].partition(".")[0] for line in of_the_execution}
    assert speakers >= {"waypost", "django", "google_adk"}
    others = [line for line in lines(site) if line not in of_the_execution]
    loggers = {line["logger"] for line in others} - {"approvals.audit.sealer"}
    assert {logger.partition(".")[0] for logger in loggers} <= {"py", "celery"}
    access_token = google.requests_to("/callbacks/")[0].headers["authorization"].split()[1]
    assert_nothing_leaked(site, collector, callback.url.rpartition("/")[2], access_token)


def deliver_one(site, receiver):
    approval = site.shop.register(target=receiver.target)
    site.reviewer.vote(approval)
    until(lambda: lines(site, event="delivery.delivered", approval_id=approval["id"]), 60)


def test_sigterm_sends_the_spans_that_are_left(stopped_site, collector, receiver):
    stopped_site.installation.environment["OTEL_BSP_SCHEDULE_DELAY"] = "3600000"
    stopped_site.installation.start()
    deliver_one(stopped_site, receiver)
    assert collector.spans == []

    terminate(stopped_site.installation)

    assert sorted(each.name for each in collector.spans) == ["deliver", "wait approval"]


def test_a_collector_that_hangs_holds_up_neither_work_nor_the_exit(
    stopped_site, collector, receiver
):
    collector.faults.extend([(hung := Gate()).before] * 10)
    stopped_site.installation.environment["OTEL_EXPORTER_OTLP_TIMEOUT"] = "600"
    stopped_site.installation.start()
    deliver_one(stopped_site, receiver)
    assert hung.reached.wait(30)

    deliver_one(stopped_site, receiver)
    terminate(stopped_site.installation)
    hung.opened.set()


def test_without_a_collector_no_exporter_is_imported(stopped_site, receiver):
    stopped_site.installation.environment["PYTHONPROFILEIMPORTTIME"] = "1"
    stopped_site.installation.start()
    deliver_one(stopped_site, receiver)

    assert "| waypost.telemetry.tracing" in " ".join(output(stopped_site).split())
    # The client for Redis imports other parts of OpenTelemetry.
    assert "trace_exporter" not in output(stopped_site)
