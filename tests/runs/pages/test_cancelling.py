import pytest

from approvals.models import Event
from runs.models import Run
from tests.admin.staff import fields_of
from tests.runs.pages.reading import words_in
from waypost.flow import Approval, Fatal, Flow, Step


@pytest.fixture
def run(flows):
    return flows.run(Flow("order", [Step("reserve", id, compensate=id), Approval("review")]))


def press(person, run, page, reason="A duplicate."):
    return person.post(f"{run['url']}/cancel", {**fields_of(page), "reason": reason}, follow=True)


def test_a_waiting_run_is_cancelled_on_its_page_once(flows, run, operator):
    page, other_tab = operator.get(run["url"]), operator.get(run["url"])
    assert "Cancel the run…" in page.text

    assert [press(operator, run, page).status_code for _ in range(2)] == [200, 200]
    late = press(operator, run, other_tab, "Not wanted.")

    assert all(each in late.text for each in ("already undoing its steps", "Not wanted."))
    run = flows.settle(run)
    assert (run["status"], run["compensated"], flows.pending(run)) == ("cancelled", ["reserve"], [])
    assert [each.data["comment"] for each in Event.objects.filter(run_id=run["id"])] == [
        "A duplicate."
    ]
    assert "Cancel the run" not in operator.get(run["url"]).text


def test_it_takes_a_reason_and_is_not_offered_to_an_auditor(flows, run, operator, auditor):
    page = operator.get(run["url"])

    assert "Say why" in press(operator, run, page, " ").text
    assert auditor.post(f"{run['url']}/cancel", {"reason": "A duplicate."}).status_code == 403
    assert "Cancel the run" not in auditor.get(run["url"]).text
    assert flows.read(run)["status"] == "waiting"


def test_the_admin_confirms_by_name_and_says_why_it_changed_nothing(flows, operator):
    def fail(ctx):
        raise Fatal("Closed.")

    run = flows.run(Flow("order", [Step("ship", fail)]))

    question = operator.act("cancel", Run.objects.get())
    assert f"order: {run['key']}" in words_in(question.text)
    assert run["id"] not in words_in(question.text)

    assert "It has already ended as failed." in operator.submit(question, reason="Late.").text
    assert "None of its steps" in operator.confirm("retry", Run.objects.get(), reason="Go.").text
