"""Requests that schemathesis makes from the served schema, some valid and some not."""

from collections import defaultdict
from uuid import uuid4

import pytest
import schemathesis
from django.core.wsgi import get_wsgi_application
from google.adk.agents import LlmAgent
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks
from waypost_client.adk.scripted import ScriptedModel

from approvals.work.wakeups import wake_through
from tests.support.cast import person, policy
from tests.support.rules import small
from tests.support.samples import fewer
from tests.support.seeded import seeded
from waypost.drivers import embedded
from waypost.flow import Endpoint, Flow, Signal, Step

CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]
WAITING = Flow("waiting", steps=[Signal("paid")])
SAVING = Flow("saving", steps=[Step("save", lambda ctx: ctx.save_artifact("note", b"Hello"))])
WRITER = Endpoint("writer", LlmAgent(name="writer", model=ScriptedModel(lambda _: "Hello")))


@pytest.fixture
def schema(flows, google):
    flows.deploy(WAITING, SAVING, WRITER)
    return schemathesis.openapi.from_wsgi("/api/v1/schema", get_wsgi_application())


@pytest.fixture
def probe(schema, shop, reviewer):
    """Sends an operation's cases as a person and as a service, and gives the statuses."""

    def send_cases(operation, real_request):
        statuses = defaultdict(set)

        def send(case):
            for caller, api in {"person": reviewer, "service": shop}.items():
                response = case.call(headers={"Authorization": f"Bearer {api.token}"})
                case.validate_response(response, checks=CHECKS)
                statuses[caller].add(response.status_code)

        examples = fewer(30 if operation.body else 8)

        @settings(seeded(examples), suppress_health_check=list(HealthCheck))
        @given(st.one_of(map(operation.as_strategy, GenerationMode)), st.randoms())
        def send_generated(case, random):
            real = real_request()
            if random.random() < 0.8:
                case.path_parameters = real["path_parameters"]
            # Nearly every generated body has a fault, which would hide what its other fields do.
            if isinstance(case.body, dict) and random.random() < 0.8:
                some = random.sample(sorted(case.body), min(len(case.body), 2))
                case.body = real["body"] | {name: case.body[name] for name in some}
            send(case)

        send(operation.Case(**real_request()))
        send_generated()
        return statuses

    return send_cases


def operations(schema, tag):
    found = [result.ok() for result in schema.include(tag=tag).get_all_operations()]
    return {each.definition.raw["operationId"]: each for each in found}


def request(body=None, **path_parameters):
    return {"path_parameters": path_parameters, **({"body": body} if body else {})}


def succeeded(statuses):
    return {caller for caller, seen in statuses.items() if seen & {200, 201}}


def test_the_approval_routes_answer_as_the_schema_says(
    schema, probe, shop, reviewer, receiver, refunds
):
    refunds.save(small(sample="100%"))
    person("reviewer-2", "reviewers")
    asked = {"draft": "Dear customer", "editable": True, "revisable": True}

    def pending(body=lambda approval: None):
        approval = shop.register(**asked, target=receiver.target)
        return request(body(approval), id=approval["id"])

    def claimable(body=None):
        return request(body, id=shop.register(policy=policy(claim_for="10m"))["id"])

    def approved(body):
        return request(body, id=reviewer.vote(shop.register(**asked)).json()["id"])

    # Reading a pending one would last as long as a generated `wait`.
    ended = reviewer.vote(shop.register(**asked, target=receiver.target)).json()
    real = {
        "register": lambda: request({"key": uuid4().hex, "title": "Refund", **asked}),
        "list": request,
        "vote": lambda: pending(lambda it: {"action": "approve", "draft_hash": it["draft_hash"]}),
        "comment": lambda: pending(lambda _: {"comment": "Why?"}),
        "reassign": lambda: pending(lambda _: {"to": "reviewer-2"}),
        "check": lambda: request({"agree": True}, id=refunds.register()["id"]),
        "take": lambda: {**claimable(), "path_parameters": {}, "body": {}},
        "claim": lambda: claimable({"take_over": True}),
        "release": claimable,
        "cancel": lambda: pending(lambda _: {"comment": "No longer needed."}),
        "redeem": lambda: approved({"by": "attempt"}),
        "receipt": lambda: request(id=ended["id"]),
        "acknowledge": lambda: approved({"result": "done"}),
        **dict.fromkeys(["read", "events"], lambda: request(id=ended["id"])),
    }

    served = {
        name: succeeded(probe(operation, real[name]))
        for name, operation in operations(schema, "approvals").items()
    }

    assert served == {
        **{name: {"person", "service"} for name in ("list", "read", "events")},
        "receipt": {"person", "service"},
        **{name: {"person"} for name in ("vote", "comment", "check", "reassign")},
        **{name: {"person"} for name in ("take", "claim", "release")},
        **{name: {"service"} for name in ("register", "cancel", "redeem", "acknowledge")},
    }


def test_the_file_routes_answer_as_the_schema_says(schema, probe, shop):
    approval = shop.register_with({"note.txt": b"A note."})
    real = {
        "upload": lambda: {**request(b"A note."), "query": {"name": "a"}, "media_type": "*/*"},
        "download": lambda: request(id=approval["id"], file_id=approval["attachments"][0]["id"]),
    }

    served = {
        name: succeeded(probe(operation, real[name]))
        for name, operation in operations(schema, "files").items()
    }

    assert served == {"upload": {"service"}, "download": {"person", "service"}}


def test_the_audit_routes_answer_as_the_schema_says(schema, probe, shop, reviewer):
    ended = reviewer.vote(shop.register()).json()
    real = {"seal": request, "evidence": lambda: request(id=ended["id"])}

    served = {
        name: succeeded(probe(operation, real[name]))
        for name, operation in operations(schema, "audit").items()
    }

    assert served == {name: {"person", "service"} for name in real}


def test_the_run_routes_answer_as_the_schema_says(schema, probe, flows):
    ended = flows.settle(flows.start(SAVING))
    artifact = ended["state"]["save"]["$artifact"]
    waiting = flows.start(WAITING)
    real = {
        # One that did not end would last as long as a generated `wait`.
        "start_run": lambda: request({"flow": "saving", "key": uuid4().hex}),
        "list_runs": request,
        "read_run": lambda: request(id=ended["id"]),
        "cancel_run": lambda: request(id=flows.start(WAITING)["id"]),
        "signal_run": lambda: request({"key": uuid4().hex}, id=waiting["id"], name="paid"),
        "read_artifact": lambda: request(id=ended["id"], artifact=artifact),
    }

    drainers = embedded.start()
    try:
        served = {
            name: succeeded(probe(operation, real[name]))
            for name, operation in operations(schema, "runs").items()
        }
    finally:
        wake_through(None)
        drainers.stop()

    assert served == {name: {"service"} for name in real} | {"list_runs": {"person", "service"}}


def test_the_step_endpoint_answers_as_the_schema_says(schema, probe):
    def real():
        return request({"executionId": uuid4().hex, "step": "s", "input": "Hi"}, endpoint="writer")

    [operation] = operations(schema, "steps").values()
    drainers = embedded.start()
    try:
        assert succeeded(probe(operation, real)) == {"service"}
    finally:
        wake_through(None)
        drainers.stop()
