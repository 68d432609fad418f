"""The list of runs."""

from datetime import timedelta
from urllib.parse import urlencode

import pytest
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from google.adk.agents import LlmAgent
from waypost_client.adk.scripted import ScriptedModel

from approvals.access import grants, people
from approvals.api import paging
from approvals.work.wakeups import wake_through
from tests.support.api import refusal
from tests.support.cast import api_of, person
from waypost.drivers import embedded
from waypost.flow import Approval, Endpoint, Flow, Step

ECHO = Flow("echo", [Step("say", lambda ctx: ctx.input)])
GATED = Flow("gated", [Step("say", lambda ctx: "Hello"), Approval("review", title="Refund")])


@pytest.fixture
def start(flows, time_machine):
    flows.deploy(ECHO, GATED)

    def start(flow, input=None):
        time_machine.shift(timedelta(milliseconds=5))
        return flows.settle(flows.start(flow, input))

    time_machine.move_to("2030-03-01T12:00:00Z")
    return start


def pages(api, query=""):
    url = f"/runs?{query}"
    while url:
        page = api.get(url.rpartition("/api/v1")[2]).json()
        yield page["results"]
        url = page["next"]


def listed(api, query=""):
    return [run for page in pages(api, query) for run in page]


def test_runs_are_listed_newest_first_as_they_are_read_singly(flows, start, shop, reviewer_1):
    runs = [start(ECHO, "one"), start(GATED), start(ECHO, "two")]
    assert listed(shop) == listed(shop, "limit=1") == runs[::-1]

    people.deactivate(reviewer_1)
    stuck = flows.read(runs[1])
    assert stuck["stuck"]
    assert listed(shop, "status=waiting") == [stuck]


def test_the_list_is_narrowed_by_flow_status_and_key(start, shop):
    first, gated, last = start(ECHO), start(GATED), start(ECHO)

    assert listed(shop, "flow=+Echo&limit=1") == listed(shop, "status=COMPLETED") == [last, first]
    assert listed(shop, f"key={gated['key']}") == listed(shop, "flow=gated&status=") == [gated]
    assert listed(shop, "flow=echo&status=waiting") == listed(shop, "flow=unknown") == []


def test_a_call_to_the_step_endpoint_is_listed_too(flows, shop):
    flows.deploy(Endpoint("writer", LlmAgent(name="writer", model=ScriptedModel(lambda _: "Hi"))))
    body = {"executionId": "e-1", "step": "write", "input": "Hello"}
    headers = {"Authorization": f"Bearer {shop.token}"}
    drainers = embedded.start()
    try:
        Client().post("/steps/writer", body, "application/json", headers=headers)
    finally:
        wake_through(None)
        drainers.stop()

    [run] = listed(shop, "flow=writer")
    assert shop.get("/runs?" + urlencode({"key": run["key"]})).json()["results"] == [run]


def test_a_caller_lists_only_what_they_could_read(start, reviewer):
    run = start(GATED)

    assert listed(api_of(person("auditor-1", role="auditor"))) == [run]
    for outsider in (reviewer, api_of(grants.add_service("other"))):
        assert listed(outsider) == listed(outsider, f"key={run['key']}") == []
        assert refusal(outsider.get(f"/runs?cursor={run['id']}")) == (400, "invalid", "/cursor")


@pytest.mark.parametrize("query", ["flow=", "key=+", "key=%00", "status=done", "run=1", "limit=0"])
def test_a_bad_filter_is_named(shop, query):
    assert refusal(shop.get(f"/runs?{query}")) == (400, "invalid", f"/{query.split('=')[0]}")


def test_a_page_ends_early_by_bytes(start, shop, monkeypatch):
    monkeypatch.setattr(paging, "LARGEST_PAGE", 50_000)
    for _ in range(5):
        start(ECHO, "x" * 15_000)

    assert [len(page) for page in pages(shop)] == [2, 2, 1]


def test_more_runs_take_no_more_queries(start, shop):
    def queries_after(count):
        for flow in [ECHO, GATED] * count:
            start(flow)
        listed(shop)
        with CaptureQueriesContext(connection) as queries:
            listed(shop)
        return len(queries)

    assert queries_after(1) == queries_after(5)
