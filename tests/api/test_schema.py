import io

import pytest
from django.core.management import call_command
from jsonschema import Draft202012Validator

from tests.support.cast import api_of, person, policy


@pytest.fixture
def errors_in(client):
    schema = client.get("/api/v1/schema").json()

    def check(body, *pointer):
        operation = schema["paths"]
        for step in pointer:
            operation = operation[step]
        [content] = operation["content"].values()
        validator = Draft202012Validator({**content["schema"], "components": schema["components"]})
        return [error.message for error in validator.iter_errors(body)]

    return check


def test_the_schema_is_valid_openapi_with_every_route():
    output = io.StringIO()
    call_command("spectacular", validate=True, fail_on_warn=True, stdout=output)
    assert output.getvalue().count("operationId") == 26


def test_real_requests_and_answers_match_the_schema(shop, reviewer, receiver, drain, errors_in):
    registration = {
        "key": "k",
        "title": "t",
        "draft": "text",
        "deadline": 3600,
        "policy": policy(escalation=[("5m", "user:reviewer-1")]),
        "target": receiver.target,
    }
    approval = shop.register(**registration)
    voted = reviewer.vote(approval).json()
    drain()
    all_, one = "/api/v1/approvals", "/api/v1/approvals/{id}"

    assert errors_in(registration, all_, "post", "requestBody") == []
    assert errors_in({"title": 1}, all_, "post", "requestBody") != []
    assert errors_in(approval, all_, "post", "responses", "201") == []
    assert errors_in(shop.try_register(key=1).json(), all_, "post", "responses", "400") == []
    assert errors_in(voted, f"{one}/votes", "post", "responses", "200") == []
    assert errors_in(shop.get("/approvals").json(), all_, "get", "responses", "200") == []
    events = shop.get(f"/approvals/{approval['id']}/events").json()
    assert errors_in(events, f"{one}/events", "get", "responses", "200") == []


def test_a_use_and_the_optional_bodies_match_the_schema(client, shop, reviewer, errors_in):
    approval = reviewer.vote(shop.register(draft={"data": 1}, valid_for="1h")).json()
    bodies = {
        "redeem": {"by": "attempt", "data": 1},
        "ack": {"result": "failed", "detail": "Timed out.", "executed": 2},
        "cancel": {"comment": "The order was withdrawn."},
    }

    for verb, body in bodies.items():
        route = f"/api/v1/approvals/{{id}}/{verb}"
        answer = shop.post(f"/approvals/{approval['id']}/{verb}", body).json()
        assert errors_in(body, route, "post", "requestBody") == []
        assert errors_in(answer, route, "post", "responses", "200") == []

    paths = client.get("/api/v1/schema").json()["paths"]
    for verb in ("ack", "cancel"):
        described = paths[f"/api/v1/approvals/{{id}}/{verb}"]["post"]
        assert not described["requestBody"].get("required")
        assert "400" not in described["responses"]


def test_claims_match_the_schema(client, shop, reviewer, errors_in):
    approval = shop.register(policy=policy("group:reviewers", claim_for="10m"))
    other = api_of(person("reviewer-2", "reviewers"))
    take, claim = "/api/v1/approvals/take", "/api/v1/approvals/{id}/claim"

    assert errors_in(reviewer.take().json(), take, "post", "responses", "200") == []
    assert errors_in(other.claim(approval).json(), claim, "post", "responses", "409") == []
    assert errors_in({"take_over": True}, claim, "post", "requestBody") == []
    assert errors_in(reviewer.release(approval).json(), claim, "delete", "responses", "200") == []
    described = client.get("/api/v1/schema").json()["paths"][take]["post"]
    assert "content" not in described["responses"]["204"]
    assert not described["requestBody"].get("required")


def test_a_missing_artifact_is_refused_as_the_schema_says(shop, errors_in):
    response = shop.get(f"/runs/{'0' * 32}/artifacts/note")
    route = "/api/v1/runs/{id}/artifacts/{artifact}"

    assert errors_in(response.json(), route, "get", "responses", str(response.status_code)) == []
