import re

import pytest

from runs.engine import mending
from tests.runs.pages.reading import lines_of
from tests.support.cast import person, policy
from waypost.flow import Approval, Fatal, Flow, Step

SECRET = "<b>card 4242</b>"


def refuse(ctx):
    raise Fatal("Card 4242 takes no refund.")


@pytest.fixture
def run(flows):
    charge = Step("charge", lambda ctx: SECRET, compensate=refuse)
    return flows.run(Flow("order", [charge, Approval("review", title="Ship it?")]), SECRET)


def test_a_reviewer_follows_the_link_and_sees_progress_without_data(flows, run, client, reviewer_1):
    client.force_login(reviewer_1)
    assert f'href="/runs/{run["id"]}"' in client.get(flows.pending(run)[0]["url"]).text

    page = client.get(run["url"]).text

    assert all(words in page for words in ("Waiting for a person", "Ship it?"))
    assert "card 4242" not in page.lower()


def test_owning_one_gates_policy_does_not_open_the_run(flows, client, named_policy):
    named_policy("orders", policy(owners=["user:owner-1"]))
    flows.service.grants.create(kind="policy", value="orders")
    run = flows.run(Flow("order", [Approval("review", title="Ship it?", policy="orders")]))
    client.force_login(person("owner-1"))

    page = client.get(flows.pending(run)[0]["url"]).text

    assert ("Ship it?" in page, 'href="/runs/' in page) == (True, False)
    assert client.get(run["url"]).status_code == 404


def test_a_role_sees_results_as_text(run, client):
    client.force_login(person("auditor-1", role="auditor"))
    for address in (lines_of(client.get(run["url"]))[0].details, f"{run['url']}/input"):
        page = client.get(address).text
        assert (page.count("card 4242"), SECRET in page) == (1, False)


def test_a_reviewer_sees_no_error_fix_or_details(flows, run, client, reviewer_1, operator):
    mending.cancel(operator.person, run["id"], "Card 4242 was stolen.")
    flows.settle(run)
    details = lines_of(operator.get(run["url"]))[0].details
    client.force_login(reviewer_1)

    page = client.get(run["url"]).text

    assert "It needs an operator" in page
    assert [
        words
        for words in ("card 4242", "Card 4242", "operator-1", "/admin/", details)
        if words in page
    ] == []
    assert {client.get(each).status_code for each in (details, f"{run['url']}/input")} == {404}


def test_naming_a_run_in_another_approval_opens_it_to_nobody(run, shop, client):
    assert client.get(run["url"]).status_code == 302
    client.force_login(person("stranger-1"))
    shop.register(run=run["id"], policy={"stages": [{"reviewers": ["user:stranger-1"]}]})
    assert client.get(run["url"]).status_code == 404


def test_the_poll_answers_only_once_the_run_has_changed(flows, run, client, reviewer_1):
    client.force_login(reviewer_1)
    poll = re.search('hx-get="(.*?)"', client.get(run["url"]).text)[1]
    assert client.get(poll).status_code == 204
    flows.cancel(run)
    assert "Compensating" in client.get(poll).text
    client.logout()
    assert client.get(poll, headers={"HX-Request": "true"}).status_code == 401


def test_an_operator_cancels_and_retries_and_an_auditor_cannot(flows, run, client):
    def act(action, **more):
        client.post("/admin/runs/run/", {"action": action, "_selected_action": run["id"], **more})
        return flows.read(run)

    client.force_login(person("auditor-1", role="auditor"))
    assert act("cancel", confirmed="yes", reason="A duplicate.")["status"] == "waiting"
    client.force_login(person("operator-1", role="operator"))
    assert act("cancel")["status"] == "waiting"
    assert (
        act("cancel", confirmed="yes", reason="A duplicate.")["error"] == "Cancelled by operator-1."
    )

    assert flows.settle(run)["stuck"]
    assert "Stuck" in client.get("/admin/runs/run/").text
    assert "Retry what is stuck" in client.get(f"/admin/runs/run/{run['id']}/change/").text
    assert act("retry", confirmed="yes", reason="Mended.")["stuck"] is None
