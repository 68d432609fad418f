"""What the reviewer is asked, and when nobody is."""

import os

import pytest
from waypost_client import AsyncClient, Client, Invalid, KeyReused, Refused, exact
from waypost_client.attachments import LARGEST_FILE
from waypost_client.openai_agents import ReviewedAgent as ReviewedOpenAI
from waypost_client.pydantic_ai import ReviewedAgent as ReviewedPydantic

from tests.sdk.adapters.both.runs import REFUND

pytestmark = pytest.mark.sqlite


def test_the_reviewer_sees_what_the_tool_will_receive_and_its_description(start, refund):
    run = start(refund, [("refund", {"amount": "120"})])

    progress = run.advance("Go.")

    [approval] = run.asked
    assert (bool(progress), [each.id for each in progress.pending]) == (False, [approval["id"]])
    assert approval["title"] == 'refund(amount=120, currency="EUR")'
    assert "Pay money back." in approval["context"]


def test_fields_may_depend_on_the_call(start, refund):
    run = start(
        refund,
        [("refund", {"amount": 1}), REFUND],
        title=lambda call: f"Refund {call.arguments['amount']}",
        editable=lambda call: ["amount"] if call.arguments["amount"] > 100 else None,
    )

    run.advance("Go.")

    small, large = run.asked
    assert (small["title"], large["title"]) == ("Refund 1", "Refund 120")
    assert [run.vote(each, amount=5).ok for each in (small, large)] == [False, True]


def test_a_yes_counts_for_no_changed_file_but_outlives_a_deleted_one(start, refund, ran, tmp_path):
    (receipt := tmp_path / "receipt.txt").write_text("120")
    run = start(refund, attachments=lambda call: [receipt])
    run.advance("Go.")
    run.vote(*run.asked)

    receipt.write_text("999")
    with pytest.raises(KeyReused, match="is new or has changed"):
        run.advance()
    assert ran == []
    receipt.unlink()

    assert (bool(run.advance()), len(ran)) == (True, 1)
    assert [each["name"] for each in run.asked[0]["attachments"]] == ["receipt.txt"]


@pytest.mark.parametrize("sent", ['{"amount": "lots"}', '{"amount": ', "[1]"])
def test_nobody_is_asked_about_arguments_that_the_tool_would_refuse(start, refund, ran, sent):
    run = start(refund, [("refund", sent)])

    assert run.advance("Go.")
    assert (run.asked, ran) == ([], [])


def test_a_call_that_waypost_cannot_store_is_refused_and_the_run_goes_on(start, refund, ran):
    run = start(refund, [("refund", {"amount": 1, "currency": "E" * 3_000_000})])

    assert "could not be approved" in run.advance("Go.").result
    assert ran == []


def test_a_file_that_is_too_large_is_raised_and_the_call_is_kept(start, refund, tmp_path):
    (receipt := tmp_path / "receipt.txt").touch()
    os.truncate(receipt, LARGEST_FILE + 1)
    run = start(refund, attachments=[receipt])

    with pytest.raises(Invalid, match="25 MB"):
        run.advance("Go.")
    receipt.write_text("120")

    assert len(run.advance().pending) == 1


def test_a_mistake_in_the_fields_is_raised_and_not_told_to_the_model(start, refund):
    run = start(refund, policy="no-such-policy")

    with pytest.raises(Refused, match="no-such-policy"):
        run.advance("Go.")


@pytest.mark.parametrize("adapter", [ReviewedPydantic, ReviewedOpenAI])
def test_wrong_arguments_are_named(adapter):
    with pytest.raises(TypeError, match="AsyncClient"):
        adapter(None, Client("http://localhost", "token"))
    with pytest.raises(TypeError, match="`key`"):
        adapter(None, AsyncClient("http://localhost", "token"), key="k")


def test_stored_runs_keep_their_keys(start, refund, request):
    run = start(refund)
    run.advance("Go.")

    name = "Pydantic AI" if "pydantic" in request.node.name else "OpenAI Agents"
    data = {"tool": "refund", "arguments": {"amount": 120, "currency": "EUR"}}
    assert run.asked[0]["key"] == f"call/{exact.digest([[name, run.id, 1, 1], data])}"
