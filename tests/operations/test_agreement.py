"""The stuck page, the functions that mend, and every other place that says "stuck" agree."""

import re
from datetime import timedelta

import pytest
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext

from approvals import clock
from approvals.access import people
from approvals.models import Channel, Delivery, Group, Service
from approvals.problems import Problem
from runs.engine import catalog
from tests.runs.pages.reading import words_in
from tests.support import cast
from tests.support.peers import status
from tests.support.storage import original_of
from waypost.flow import Approval, Fatal, Flow, Loop, Retry, Signal, Step
from waypost.operations.diagnosis.causes import Remedy
from waypost.operations.stuck.fixes import FIXES


def fail(ctx):
    raise Fatal("Closed.")


LEFT = cast.policy("user:leaver-1")
PAY = Step("pay", id, irreversible=True)
FLOWS = [
    Flow("failed", [Step("ship", fail)]),
    Flow("ceiling", [Loop("refine", [Step("draft", id)], max_iterations=1, until=lambda _: False)]),
    Flow("paid", [PAY, Step("ship", fail)]),
    Flow("refused", [PAY, Approval("review")]),
    Flow(
        "undoing",
        [Step("charge", id, compensate=fail, compensation_retry=Retry(1)), Step("ship", fail)],
    ),
    Flow("stranded", [Approval("review", policy=LEFT)]),
    Flow("lenient", [Approval("review", policy=LEFT, continue_on=["cancelled"])]),
    Flow("unanswered", [Approval("review", deadline="1h")]),
    Flow("undelivered", [Approval("review")]),
    Flow("well", [Approval("review")]),
    Flow("unrecorded", [Step("charge", id)]),
    Flow("retired", [Signal("go")]),
]


@pytest.fixture
def troubled(flows, work, shop, reviewer, receiver, google, monkeypatch):
    """Every kind of trouble that has a fix. Gives the runs, and each execution's approval."""
    leaver = cast.person("leaver-1")
    cast.person("helper-1")
    flows.deploy(*FLOWS)
    runs = {flow.name: flows.start(flow) for flow in FLOWS if flow.name != "unrecorded"}
    work()
    reviewer.vote(flows.pending(runs["refused"])[0], "reject", comment="No.")
    work()
    with monkeypatch.context() as fault:
        fault.setattr("runs.engine.attempt_log.note_ending", lambda *_: 1 / 0)
        runs["unrecorded"] = flows.start(FLOWS[-2])
        work()
    monkeypatch.setattr("runs.engine.resuming.RunTarget._resume", lambda *_: 1 / 0)
    reviewer.vote(flows.pending(runs["undelivered"])[0])

    Service.objects.update(acknowledges=True)
    executions = {
        "fine": shop.register(run="fine"),
        "short": shop.register(run="short", policy=LEFT),
    }
    for name, faults in (("dead", [status(410)]), ("silent", [])):
        receiver.faults += faults
        executions[name] = reviewer.vote(shop.register(run=name, target=receiver.target)).json()
        work()
    executions["wayward"] = reviewer.vote(shop.register(run="wayward"), "reject").json()
    shop.ack(executions["wayward"], result="done")
    executions["bare"] = shop.register_with({"receipt.txt": b"Paid"}, run="bare")
    original_of(executions["bare"]["attachments"][0]).unlink()
    target = {"type": "cloud_workflows", "url": google.create_callback().url, "await_timeout": "1h"}
    executions["hurried"] = shop.register(run="hurried", target=target)

    people.deactivate(leaver)
    catalog.install(FLOWS[:-1])
    work(55 * 60)
    Channel.objects.create(
        group=Group.objects.create(name="ops"), failing_since=clock.now(), last_error="HTTP 404"
    )
    assert Delivery.objects.filter(status="pending").count() == 1
    return runs, executions


def test_every_fix_that_is_offered_works_and_every_other_is_refused_as_it_says(operator, troubled):
    panel, worked, refused = operator.get("/admin/stuck/").context, set(), set()
    rows = [
        (section.cause, group, row)
        for section in (*panel["stuck"], *panel["noted"])
        for group in section.groups
        for row in group.rows
    ]
    for cause, group, row in rows:
        for remedy in cause.remedies:
            fix, query = FIXES[remedy], {"cause": cause.code, "fix": remedy, "row": row.finding.key}
            page = operator.get("/admin/stuck/mend/", query)
            if obstacle := dict(row.obstacles).get(fix.label):
                assert 'name="reason"' not in page.text
                given = {"reason": "Mended.", "opened_at": clock.now(), "time": timedelta(days=1)}
                with pytest.raises(Problem, match=re.escape(obstacle)):
                    fix.apply(operator.person, row.finding, given)
                refused.add(remedy)
                continue
            assert (remedy, fix.label) in group.buttons
            with transaction.atomic():
                answer = operator.confirms(page, to="helper-1", time="1d")
                assert "done for 1." in answer.text, (row.finding, remedy)
                transaction.set_rollback(True)
            worked.add(remedy)

    assert worked == set(Remedy)
    assert refused == {"retry_failed", "cancel_approval", "extend", "handle_delivery"}


def test_rows_that_cannot_take_a_fix_are_left_out_of_it(operator, flows, troubled):
    runs, _ = troubled
    rows = [runs[name]["id"] for name in ("paid", "refused")]

    query = {"cause": "partly_done", "fix": "retry_failed", "row": rows}
    page = operator.get("/admin/stuck/mend/", query)

    assert "Left out. It is rejected, not failed." in words_in(page.text)
    assert "done for 1." in operator.confirms(page).text
    assert [flows.read(runs[name])["status"] for name in ("paid", "refused")] == [
        "running",
        "rejected",
    ]


def test_the_api_the_run_s_page_and_the_lists_agree_with_the_stuck_page(operator, flows, troubled):
    runs, executions = troubled
    listed = {id for ids in operator.sees().values() for id in ids}
    badges = {hit.name: hit.words for hit in operator.get("/admin/find/").context["hits"]}
    in_admin = {
        run.id.hex: row
        for page in [operator.get("/admin/runs/run/")]
        for run, row in zip(
            page.context["cl"].result_list,
            re.findall(r'field-stuck">(.*?)<', page.text),
            strict=True,
        )
    }
    well = set()
    for name, run in runs.items():
        run = flows.read(run)
        parts = {run["id"], *(id for step in run["steps"] for id in step["approvals"])}
        said = {
            bool(run["stuck"]),
            "It needs an operator" in operator.get(run["url"]).text,
            badges[run["key"]] == "Stuck",
            in_admin[run["id"]] == "Stuck",
        }
        assert said == {bool(parts & listed)}, name
        well |= set() if run["stuck"] else {name}
    for name, approval in executions.items():
        page = operator.get(f"/runs/{approval['id']}")
        said = {"It needs an operator" in page.text, badges[name] == "Stuck"}
        assert said == {approval["id"] in listed}, name
        well |= set() if approval["id"] in listed else {name}

    assert well == {"failed", "ceiling", "well", "fine"}
    assert "Too few people can vote" in flows.read(runs["stranded"])["stuck"]


def test_reading_a_run_that_waits_for_people_asks_only_about_its_reviewers(flows, work, reviewer):
    run = flows.run(Flow("well", [Approval("review")]))

    with CaptureQueriesContext(connection) as queries:
        assert flows.read(run)["stuck"] is None

    assert sum(query["sql"].lstrip().startswith("SELECT") for query in queries) <= 8
