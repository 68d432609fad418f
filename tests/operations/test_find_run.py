import re
from uuid import UUID

import pytest
from google.adk.agents import LlmAgent

from approvals.access import grants
from runs.engine import endpoints
from tests.admin.staff import Staff
from tests.support.cast import api_of
from waypost.flow import Approval, Endpoint, Flow
from waypost.operations import hits, recent, searching

EXECUTION = "7c9e6679-7425-40de-944b-e07fc1f90ae7"


@pytest.fixture
def find(flows):
    auditor = Staff("auditor-1", "auditor")
    return lambda typed="": auditor.get("/admin/find/", {"q": typed}, follow=True)


@pytest.fixture
def run(flows, shop):
    flows.deploy(Flow("order", [Approval("review")]), Endpoint("draft", LlmAgent(name="writer")))
    return flows.settle(shop.post("/runs", {"flow": "order", "key": "Order-7 EU"}).json())


def test_a_run_is_found_however_its_id_or_key_was_pasted(find, flows, run):
    id, [approval] = run["id"], flows.pending(run)
    spellings = [
        *(id, f" {id.upper()}\r\n", str(UUID(id)), f"{id[:16]} {id[16:]}", f"run {id}."),
        *(f"<{run['url']}?page=2#timeline>", str(UUID(id)).replace("-", "\u2011")),
        *(approval["id"], approval["key"], approval["url"]),
        *("Order-7 EU", '"order-7  eu"', "ORDER\u20137\xa0EU\u200b"),
    ]
    opened = {typed: find(typed).request["PATH_INFO"] for typed in spellings}
    assert opened == dict.fromkeys(spellings, f"/runs/{id}")


def test_an_execution_is_found_by_its_id_its_link_or_an_approval(find, run, shop, service):
    endpoints.admit(service, "draft", {"executionId": EXECUTION, "step": "s", "input": "Hi"})
    approval = shop.register(run=EXECUTION, key="Refund/1")
    console = (
        f"https://console.cloud.google.com/workflows/workflow/l/w/execution/{EXECUTION}/summary"
    )

    for typed in (EXECUTION.upper(), UUID(EXECUTION).hex, console, approval["id"], "refund/1"):
        assert f"<h1>Execution <bdi>{EXECUTION}" in find(typed).text


def test_the_same_key_of_two_services_gives_a_choice(find, shop):
    shop.register(key="k", run="exec-1")
    api_of(grants.add_service("other", [])).register(key="k", run="exec-1")
    assert [hit.service for hit in find("k").context["hits"]] == ["other", "shop"]


def test_an_old_key_is_found_as_it_was_spelled(find, shop, monkeypatch):
    monkeypatch.setattr(searching, "RECENT", 1)
    old, _ = shop.register(key="Old-1"), shop.register()
    assert find(" Old-1").request["PATH_INFO"] == f"/runs/{old['id']}"


def test_with_no_search_each_recent_run_and_execution_is_listed_once(find, run, shop):
    _, latest = (shop.register(run="<b>exec-1") for _ in range(2))
    shop.post(f"/approvals/{latest['id']}/cancel")
    shop.register()

    page = find()

    listed = [(hit.name, hit.kind, hit.words) for hit in page.context["hits"]]
    assert listed == [
        ("<b>exec-1", "Execution", "Waiting for a person"),
        ("Order-7 EU", "order v1", "Waiting"),
    ]
    assert "<b>exec" not in page.text


def test_odd_searches_get_a_plain_answer(find, run):
    for typed in ("Order", "%", "\0", "'\"", "/executions/%00", "f" * 32):
        assert "Nothing has that id or key" in find(typed).text
    assert "at most 2,000 characters" in find("x" * 2001).text


@pytest.mark.parametrize("tick", [0, 1])
def test_the_pages_list_each_run_and_execution_once(flows, shop, monkeypatch, time_machine, tick):
    monkeypatch.setattr(hits, "MOST", 3)
    monkeypatch.setattr(recent, "_BATCH", 2)
    time_machine.move_to("2030-01-07T09:00:00Z", tick=False)
    flows.deploy(Flow("order", [Approval("review")]))
    for number in range(5):
        flows.settle(shop.post("/runs", {"flow": "order", "key": f"run-{number}"}).json())
        for name in (f"execution-{number}", "long"):
            time_machine.shift(tick)
            shop.register(run=name)
    auditor, query, pages = Staff("auditor-1", "auditor"), [""], []

    while query:
        page = auditor.get(f"/admin/find/{query[0]}")
        pages.append([hit.name for hit in page.context["hits"]])
        query = re.findall(r'href="([^"]+)" rel="next"', page.text)

    names = [f"{kind}-{number}" for number in range(5) for kind in ("run", "execution")]
    listed = [name for page in pages for name in page]
    assert sorted(listed) == sorted([*names, "long"])
    assert max(map(len, pages)) == 3
    assert not tick or listed == ["long", *names[::-1]]


@pytest.mark.parametrize("before", ["x", "1-2", "99999999T0-" + "f" * 32, "\0-\0"])
def test_a_place_that_is_not_in_the_list_is_refused(flows, before):
    assert Staff("auditor-1", "auditor").get("/admin/find/", {"before": before}).status_code == 400


def test_a_row_is_named_for_what_it_is_about(find, run, shop):
    shop.register(run=EXECUTION, title="Refund 1042")

    assert [hit.title for hit in find().context["hits"]] == ["Refund 1042", "order: Order-7 EU"]
