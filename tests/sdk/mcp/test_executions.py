"""Calls that take more than one request: rounds of input, and tasks."""

import pytest

from tests.sdk.mcp.gateways import MODERN, again, call, edit, request, tag, words

pytestmark = pytest.mark.sqlite


@pytest.fixture
def asking(stdio, site):
    """An approved call whose server awaits the round with the state `first`."""
    first = stdio.send(call("ask", {"_meta": MODERN}))
    site.reviewer.vote(stdio.pending(first))
    assert stdio.answer(first)["result"]["requestState"] == "first"
    return first


def test_every_round_runs_on_the_first_approval_with_its_edits(gateway, site):
    first = gateway.send(call("ask", {"_meta": MODERN}, amount=120))
    edit(site.reviewer, gateway.pending(first), amount=60)
    assert "content" not in gateway.answer(first)["result"]
    gateway.ask(again(first, requestState="first", inputResponses={"sure": True}))
    assert gateway.approvals(first)[0]["use"]["result"] is None

    last = gateway.ask(again(first, requestState="second"))

    assert [each["amount"] for each in gateway.ran(first)] == [60] * 3
    assert "amount is 60" in words(last)
    assert (gateway.use(first)["result"], len(gateway.approvals(first))) == ("done", 1)


def test_a_state_that_is_made_up_needs_an_approval_that_shows_it(stdio, asking):
    stdio.send(again(asking, requestState="second"))

    assert '{"requestState": "second"}' in stdio.pending(asking)["context"]
    assert len(stdio.ran(asking)) == 1


def test_a_round_that_is_replayed_needs_a_new_approval(stdio, asking):
    stdio.ask(again(asking, requestState="first"))

    stdio.send(again(asking, requestState="first"))

    assert stdio.pending(asking)
    assert len(stdio.ran(asking)) == 2


@pytest.mark.parametrize("change", ["arguments", "tool", "no state"])
def test_a_round_serves_no_other_call(stdio, asking, change):
    other = {
        "arguments": {"requestState": "first", "arguments": {"tag": tag(asking), "amount": 500}},
        "tool": {"requestState": "first", "name": "echo"},
        "no state": {},
    }

    stdio.send(again(asking, **other[change]))

    assert stdio.pending(asking)
    assert len(stdio.ran(asking)) == 1


def test_a_made_up_state_cannot_use_the_approval_of_the_plain_call(start, site):
    gateway = start("--hold", "0")
    gateway.ask(plain := call("ask", {"_meta": MODERN}))
    site.reviewer.vote(gateway.pending(plain))

    assert gateway.ask(again(plain, requestState="second"))["result"]["isError"]
    assert gateway.ran(plain) == []


def test_a_tasks_result_is_reported_when_it_is_fetched_and_tells_of_the_edit(stdio, site):
    task = stdio.send(call("task", {"task": {}}, amount=120))
    edit(site.reviewer, stdio.pending(task), amount=60)
    assert stdio.answer(task)["result"] == {"task": {"taskId": tag(task), "status": "working"}}
    stdio.ask(request("tasks/get", taskId=tag(task)))
    assert stdio.approvals(task)[0]["use"]["result"] is None

    assert "amount is 60" in words(stdio.ask(request("tasks/result", taskId=tag(task))))
    assert stdio.use(task)["result"] == "done"


def test_so_is_the_result_of_a_task_of_2026(stdio, site):
    task = stdio.send(call("task", {"_meta": MODERN}, amount=120))
    edit(site.reviewer, stdio.pending(task), amount=60)
    assert stdio.answer(task)["result"]["resultType"] == "task"

    polled = stdio.ask(request("tasks/get", taskId=tag(task), _meta=MODERN))

    assert "amount is 60" in words(polled["result"])
    assert stdio.use(task)["result"] == "done"


def test_a_refused_call_that_asked_for_a_task_gets_one_with_the_reason(stdio, site):
    refused = stdio.send(call("task", {"task": {}}))
    site.reviewer.vote(stdio.pending(refused), "reject", comment="Too slow.")
    task_id = stdio.answer(refused)["result"]["task"]["taskId"]

    assert stdio.ask(request("tasks/get", taskId=task_id))["result"]["status"] == "completed"
    assert "Too slow." in words(stdio.ask(request("tasks/result", taskId=task_id)))
    assert stdio.received(task_id) == stdio.ran(refused) == []
