import json
import threading
from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from google.adk.agents import LlmAgent
from waypost_client.adk import scripted

from approvals import clock
from approvals.work import leases
from runs.engine import mending
from runs.engine.queues import Steps
from runs.models import StoredCheckpoint
from tests.runs.pages.reading import lines_of, position_in, words_in
from waypost.flow import Agent, Approval, Each, Fatal, Flow, Parallel, Retry, Signal, Step


def nothing(ctx):
    return None


def refuse(ctx):
    raise Fatal("The warehouse is closed.")


def test_parallel_branches_overlap_and_keep_their_steps_together(flows, auditor):
    together = threading.Barrier(2, timeout=30)
    branches = [
        [Step(f"{side}1", lambda ctx: together.wait()), Step(f"{side}2", nothing)] for side in "ab"
    ]
    run = flows.run(Flow("order", [Parallel("checks", branches), Step("ship", nothing)]))

    lines = {line.title: line for line in lines_of(auditor.get(run["url"]))}

    assert list(lines) == ["checks", "a1", "a2", "b1", "b2", "ship"]
    [a], [b] = lines["a1"].bars("work"), lines["b1"].bars("work")
    assert max(a[0], b[0]) < min(a[1], b[1])
    assert "branch 2 of checks" in lines["b2"].text


def test_a_wait_of_two_days_leaves_a_step_of_40_ms_in_sight(flows, auditor, reviewer, time_machine):
    time_machine.move_to(clock.now(), tick=False)
    quick = Step("quick", lambda ctx: time_machine.shift(0.04))
    review = Approval("review", title="Ship it?", deadline="3d")
    run = flows.run(Flow("order", [quick, review, Step("ship", nothing)]))
    assert position_in(auditor.get(run["url"])) == ["review"]
    time_machine.shift(timedelta(days=2))
    reviewer.vote(flows.pending(run)[0])
    flows.settle(run)

    page = auditor.get(run["url"])

    quick, review, _ = lines_of(page)
    [(left, right)] = quick.bars("work")
    assert right - left > 20
    assert "Done 40 ms" in quick.text
    assert "Approved 2 d Ship it? · Approved by reviewer-1" in review.text
    assert position_in(page) == []


def test_failed_and_lost_attempts_show_with_their_errors(flows, auditor, time_machine):
    def flaky(ctx):
        if ctx.attempt == 2:
            raise RuntimeError("<b>502</b>")

    flows.deploy(flow := Flow("order", [Step("charge", flaky, retry=Retry(attempts=2))]))
    run = flows.start(flow)
    leases.acquire(Steps(), clock.now(), [])
    time_machine.move_to(clock.now() + leases.length())
    flows.settle(run)

    [line] = lines_of(auditor.get(f"{run['url']}?show=trouble"))

    [lost], [failed], [worked] = (line.bars(look) for look in ("lost", "failed", "work"))
    assert lost < failed < worked
    assert "Done, attempt 3" in line.text
    details = words_in(auditor.get(line.details).text)
    assert details.index("Lost: its worker died") < details.index("RuntimeError: <b>502</b>")


def test_a_stuck_compensation_links_to_the_panel_and_its_fix_shows(flows, operator):
    steps = [Step("hold", nothing, compensate=nothing), Step("charge", nothing, compensate=refuse)]
    run = flows.run(Flow("order", [*steps, Step("ship", refuse)]))
    page = operator.get(run["url"])
    assert '<a href="/admin/stuck/">Open the stuck panel' in page.text
    assert position_in(page) == ["charge"]

    mending.record_undone(operator.person, run["id"], "charge", "Refunded at the till.")
    flows.settle(run)

    page = operator.get(run["url"])
    *_, charge, fix, hold = lines_of(page)
    assert (charge.title, hold.title) == ("Undo charge", "Undo hold")
    assert (fix.title, "Refunded at the till." in fix.text) == (
        "Undone by hand by operator-1",
        True,
    )
    assert "stuck panel" not in page.text
    assert "is not possible. <bdi>Some of its steps have been undone" in page.text


def test_an_agents_transcript_and_tokens_are_shown_a_page_at_a_time(flows, auditor):
    calls = []

    def look_up(order: int) -> dict:
        calls.append(order)
        return {"note": "<i>late</i>"}

    def script(conversation):
        return scripted.call("look_up", order=len(calls)) if len(calls) < 15 else "x" * 5000

    agent = LlmAgent(name="clerk", model=scripted.ScriptedModel(script), tools=[look_up])
    run = flows.run(Flow("support", [Agent("answer", agent)]), "Where is it?")
    page, used = auditor.get(run["url"]), StoredCheckpoint.objects.get().tokens
    [line] = lines_of(page)

    first, second = (words_in(auditor.get(line.details, {"page": n}).text) for n in (1, 2))

    assert f"Tokens{used['total']:,} ({used['input']:,} in" in words_in(page.text)
    assert 'Waypost said Where is it? clerk called look_up { "order": 0 }' in first
    assert 'look_up answered { "note": "<i>late</i>" }' in first
    assert ("1,000 more characters" in first, "1,000 more characters" in second) == (False, True)
    events = auditor.get(line.details, {"download": "transcript"}).text.splitlines()
    said = [json.loads(event).get("content", {}).get("parts") for event in events]
    assert [{"text": "x" * 5000}] in said


def test_a_huge_result_or_input_is_cut_short_and_can_be_downloaded(flows, auditor):
    huge = {"text": "é" * 100_000}
    run = flows.run(Flow("report", [Step("write", lambda ctx: ctx.input)]), huge)
    page = auditor.get(run["url"])
    [line] = lines_of(page)

    assert "éé" not in page.text
    for address in (line.details, f"{run['url']}/input"):
        assert 10_000 < auditor.get(address).text.count("é") < 20_000
        assert auditor.get(address, {"download": "result"}).json() == huge


def test_a_thousand_steps_cost_the_queries_of_one_page(flows, auditor):
    def visit(count, **query):
        with CaptureQueriesContext(connection) as queries:
            return lines_of(auditor.get(runs[count]["url"], query)), len(queries)

    each = Each("all", items=lambda ctx: range(ctx.input), steps=[Signal("go")], width=1000)
    flow = Flow("many", [each])
    runs = {count: flows.run(flow, count) for count in (2, 1000)}

    (few, cost), (many, same_cost) = visit(2), visit(1000)

    assert (len(few), len(many), same_cost) == (3, 100, cost)
    assert "item 1000 of all" in visit(1000, page=11)[0][-1].text
    assert [line.title for line in visit(1000, step="all")[0]] == ["all"]


def test_a_flow_too_long_to_draw_shows_where_the_run_is(flows, auditor):
    run = flows.run(Flow("long", [Signal(f"s{n}") for n in range(200)]))
    page = auditor.get(run["url"])
    assert (position_in(page), "s199" in page.text) == (["s0"], False)


@pytest.mark.parametrize("query", ["page=x", "page=-1", f"page={'9' * 30}", "step=%00", "show=no"])
def test_a_mistyped_address_still_shows_the_run(flows, auditor, query):
    run = flows.run(Flow("order", [Step("ship", nothing)]))
    assert [line.title for line in lines_of(auditor.get(f"{run['url']}?{query}"))] == ["ship"]
