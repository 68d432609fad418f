from datetime import timedelta

import pytest

from approvals import clock
from runs.models import Run
from tests.admin.staff import fields_of
from tests.runs.pages.reading import lines_of
from waypost.flow import Fatal, Flow, Loop, Step


@pytest.fixture
def calls():
    return []


@pytest.fixture
def run(flows, calls, time_machine):
    def ship(ctx):
        calls.append("ship")
        if ctx.attempt < 3:
            raise Fatal("The warehouse is closed.")

    run = flows.run(
        Flow("order", [Step("pack", lambda _: calls.append("pack")), Step("ship", ship)])
    )
    time_machine.move_to(clock.now() + timedelta(days=90))
    return run


def press(operator, run, page, reason="It has\r\nreopened."):
    return operator.post(f"{run['url']}/retry", {**fields_of(page), "reason": reason}, follow=True)


def test_a_run_that_failed_long_ago_goes_on_once_for_each_failure_seen(flows, run, operator, calls):
    page, other_tab = operator.get(run["url"]), operator.get(run["url"])
    press(operator, run, page)
    assert "It is running, not failed." in press(operator, run, other_tab).text
    assert flows.settle(run)["status"] == "failed"

    late = press(operator, run, other_tab)
    assert (late.status_code, "has failed again" in late.text) == (400, True)
    press(operator, run, late, "Really, now.")

    assert (flows.settle(run)["status"], calls) == ("completed", ["pack", *["ship"] * 3])
    *_, first, second = lines_of(operator.get(run["url"]))
    assert (first.title, second.title) == ("Retried by operator-1",) * 2
    assert "It has\nreopened." in first.html


def test_it_takes_a_reason_and_is_not_offered_to_an_auditor(flows, run, operator, auditor):
    page = operator.get(run["url"])

    assert "Say why" in press(operator, run, page, " ").text
    assert auditor.post(f"{run['url']}/retry", {"reason": "Reopened."}).status_code == 403
    assert "Retry from" not in auditor.get(run["url"]).text
    assert flows.read(run)["status"] == "failed"


def test_a_retry_that_cannot_work_is_not_offered_and_its_refusal_keeps_the_reason(flows, operator):
    loop = Loop("refine", max_iterations=1, until=lambda ctx: False, steps=[Step("draft", str)])
    run = flows.run(Flow("brief", [loop]))

    page = operator.get(run["url"])
    assert "would change nothing" in page.text
    assert "Retry from the failed step…" not in page.text

    sent = {"sequence": Run.objects.get().sequence, "reason": "One more round."}
    page = operator.post(f"{run['url']}/retry", sent)

    assert all(words in page.text for words in ("would change nothing", "One more round."))
