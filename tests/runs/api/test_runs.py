import pytest

from approvals.access import grants
from tests.support.api import refusal
from tests.support.cast import api_of, person
from waypost.flow import Flow, Signal

FLOW = Flow("refund", [Signal("go")])
BODY = {"flow": "refund", "key": "k", "input": {"order": 1}}


@pytest.fixture(autouse=True)
def deployed(flows):
    flows.deploy(FLOW)


def test_a_repeat_is_the_same_run_even_once_its_flow_is_gone(flows, shop):
    first = shop.post("/runs", BODY)
    flows.deploy()
    repeat = shop.post("/runs/", {**BODY, "flow": " Refund "})

    assert (first.status_code, repeat.status_code, repeat.json()) == (201, 200, first.json())
    assert first.json()["url"].endswith(f"/runs/{first.json()['id']}")
    assert refusal(shop.post("/runs", {**BODY, "input": {"order": 2}})) == (
        422,
        "key_reused",
        "/key",
    )


@pytest.mark.parametrize(
    ("change", "pointer", "cause"),
    [
        ({"flow": "refnd"}, "/flow", "Did you mean 'refund'?"),
        ({"key": None}, "/key", "required"),
        ({"key": "\0"}, "/key", "NUL"),
        ({"inputs": 1}, "/inputs", "Did you mean 'input'?"),
    ],
)
def test_a_bad_request_names_its_field(shop, change, pointer, cause):
    response = shop.post("/runs", {**BODY, **change})
    assert refusal(response) == (400, "invalid", pointer)
    assert cause in response.json()["detail"]


@pytest.mark.parametrize("query", ["wait=61", "wait=-1", "wait=soon", "wait=1&wait=2"])
def test_a_bad_wait_is_refused_as_in_a_read_and_starts_nothing(flows, shop, query):
    other = flows.start(FLOW)

    response = shop.post(f"/runs?{query}", BODY)

    assert refusal(response) == (400, "invalid", "/wait")
    assert response.json()["errors"] == shop.get(f"/runs/{other['id']}?{query}").json()["errors"]
    assert shop.get("/runs?key=k").json()["results"] == []


def test_a_wait_that_runs_out_gives_the_run_as_it_stands(shop):
    first, repeat = (shop.post("/runs?wait=0.01", BODY) for _ in range(2))

    assert (first.status_code, repeat.status_code) == (201, 200)
    assert first.json()["status"] == repeat.json()["status"] == "waiting"


def test_a_flow_needs_its_grant():
    response = api_of(grants.add_service("other")).post("/runs", BODY)
    assert refusal(response) == (403, "not_granted", "/flow")
    assert "--flow refund" in response.json()["detail"]


def test_only_its_service_steers_a_run_and_roles_only_read_it(flows, reviewer):
    path = f"/runs/{flows.start(FLOW)['id']}"

    def statuses(api):
        answers = [
            api.get(path),
            api.post(f"{path}/signals/go", {"key": "k"}),
            api.post(f"{path}/cancel"),
        ]
        return [answer.status_code for answer in answers]

    assert statuses(api_of(grants.add_service("other"))) == statuses(reviewer) == [404] * 3
    assert statuses(api_of(person("admin-1", role="admin"))) == [200, 403, 403]
    assert statuses(flows.api) == [200] * 3
    assert flows.api.get(path).json()["status"] == "completed"


def test_a_signal_over_the_limit_is_refused(flows):
    assert refusal(flows.signal(flows.start(FLOW), "go", "x" * 300_000)) == (
        413,
        "too_large",
        "/data",
    )
