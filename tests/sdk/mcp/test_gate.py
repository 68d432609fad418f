"""What passes, what is held, and what the server and the model get."""

import json
from decimal import Decimal
from uuid import uuid4

import pytest
from waypost_client import exact

from tests.sdk.mcp.gateways import (
    MODERN,
    TRANSPORTS,
    again,
    approvals_of,
    call,
    cancellation,
    edit,
    request,
    words,
)
from tests.sdk.mcp.scripted_server import ODDLY_WRITTEN
from tests.support.waiting import until

pytestmark = pytest.mark.sqlite


def test_other_messages_keep_their_bytes_in_both_directions(gateway):
    raw = '{"params": {"é": 1.10e2} ,"method":"odd", "id":"odd", "jsonrpc":"2.0"}'

    gateway.ask_raw(raw.encode())

    assert gateway.received('"odd"')[0]["raw"] == raw
    assert (ODDLY_WRITTEN % '"odd"').encode() in gateway.lines


def test_a_call_runs_only_once_approved_and_its_result_is_reported(gateway, site):
    refund = gateway.send(call(amount=120))
    approval = gateway.pending(refund)
    gateway.ask(request("ping"))
    assert gateway.ran(refund) == []

    site.reviewer.vote(approval)

    arguments = refund["params"]["arguments"]
    assert approval["draft"]["data"] == {"server": "shop", "tool": "echo", "arguments": arguments}
    assert (words(gateway.answer(refund)), gateway.ran(refund)) == ("Done.", [arguments])
    assert (gateway.use(refund)["result"], gateway.use(refund)["matches"]) == ("done", True)


def test_the_reviewer_reads_the_description_though_the_client_never_listed(gateway):
    gateway.ask(first := call(by="rule"))

    assert "The usual tool." in gateway.approvals(first)[0]["context"]
    assert not any(b'"tools"' in line for line in gateway.lines)


def test_the_clients_own_listing_serves_until_the_tools_change(start):
    gateway = start("--pass", "rename")
    gateway.ask(request("tools/list", cursor="2"))
    gateway.ask(call(by="rule"))
    assert len(gateway.received("tools/list")) == 1

    gateway.ask(call("rename"))
    gateway.ask(later := call(by="rule"))

    assert "The renamed tool." in gateway.approvals(later)[0]["context"]


def test_a_tool_that_is_not_listed_is_held_and_cannot_be_edited(stdio, site):
    approval = stdio.pending(hidden := stdio.send(call("hidden", amount=1)))

    assert edit(site.reviewer, approval, amount=2).status_code >= 400
    assert stdio.ran(hidden) == []


def test_numbers_reach_the_server_with_every_digit(stdio):
    numbers = {"id": 2**64 + 1, "amount": exact.Numeral("0.10000000000000000001")}

    stdio.ask(exact_call := call(by="rule", **numbers))

    [ran] = stdio.ran(exact_call)
    assert (ran["id"], ran["amount"]) == (2**64 + 1, Decimal("0.10000000000000000001"))


@pytest.mark.parametrize(
    "arguments",
    [
        {"env": {"http_proxy": "a", "HTTP_PROXY": "a"}},
        {"n": 1, "N": 2},
        {"text": "語" * 600_000},
        {"z": 1, "": None, "two\nlines": "\x1b[0m\r\n"},
    ],
    ids=["variables", "names that the schema tells apart", "1.8 MB of Japanese", "odd keys"],
)
def test_unusual_but_valid_arguments_arrive_as_they_were_sent(stdio, arguments):
    valid = call(by="rule", **arguments)

    assert words(stdio.ask_raw(json.dumps(valid, ensure_ascii=False).encode())) == "Done."

    [ran] = stdio.ran(valid)
    assert list(ran.items()) == list(valid["params"]["arguments"].items())
    assert stdio.use(valid)["matches"]


@pytest.mark.parametrize("given", [{}, {"arguments": None}, {"arguments": {}}])
def test_a_call_without_arguments_is_held_and_arrives_as_it_was_sent(stdio, site, given):
    bare = stdio.send(request("tools/call", name=(tool := uuid4().hex), **given))

    site.reviewer.vote(until(lambda: approvals_of(stdio.service, tool))[0])

    assert words(stdio.answer(bare)) == "Done."
    assert [json.loads(each["raw"]) for each in stdio.received(tool)] == [bare]


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_the_oldest_protocol_version_is_agreed_on_and_its_calls_are_held(start, site, transport):
    gateway = start(transport=transport).initialize("2025-06-18")
    assert json.loads(gateway.lines[0])["result"]["protocolVersion"] == "2025-06-18"

    site.reviewer.vote(gateway.pending(refund := gateway.send(call())), "reject")

    assert set(gateway.answer(refund)["result"]) == {"content", "isError"}
    assert (words(gateway.ask(call(by="rule"))), gateway.ran(refund)) == ("Done.", [])
    if transport == "url":
        assert gateway.received("tools/call")[0]["headers"]["mcp-protocol-version"] == "2025-06-18"


def test_the_schema_bounds_an_edit_and_the_model_is_told_of_it(gateway, site):
    approval = gateway.pending(refund := gateway.send(call(amount=120)))
    assert edit(site.reviewer, approval, amount=501).status_code == 400

    edit(site.reviewer, approval, amount=60)

    answer = gateway.answer(refund)
    assert [answer["result"]["structuredContent"]] == gateway.ran(refund)
    assert gateway.ran(refund)[0]["amount"] == 60
    assert words(answer).startswith("Done.\n")
    assert "amount is 60 (you sent 120)" in words(answer)


def test_a_refusal_has_its_reason_and_is_repeated_without_asking_again(gateway, site):
    refund = gateway.send(call())
    site.reviewer.vote(gateway.pending(refund), "reject", comment="Paid already.")

    first, second = gateway.answer(refund), gateway.ask(again(refund, _meta=MODERN))

    assert (first["result"]["isError"], "Paid already." in words(first)) == (True, True)
    assert second["result"] == {**first["result"], "resultType": "complete"}
    assert (len(gateway.approvals(refund)), gateway.ran(refund)) == (1, [])


def test_a_tools_error_is_reported_as_a_failure(stdio):
    stdio.ask(failing := call("fail", by="rule"))

    use = stdio.use(failing)
    assert (use["result"], use["detail"]) == ("failed", "The disk is full.")


def test_a_call_that_outlasts_the_hold_finds_its_approval_after_a_restart(start, site):
    before = start("--hold", "0")
    waiting = before.ask(refund := call(amount=1))
    approval = before.pending(refund)
    assert (waiting["result"]["isError"], approval["url"] in words(waiting)) == (True, True)
    before.close()
    site.reviewer.vote(approval)

    after = start("--hold", "0")
    reordered = dict(reversed(refund["params"]["arguments"].items()))
    assert words(after.ask(again(refund, arguments=reordered))) == "Done."

    assert "waiting for a person" in words(after.ask(again(refund)))
    assert (len(after.ran(refund)), len(after.approvals(refund))) == (1, 2)


def test_another_scope_does_not_use_the_approval(start, site):
    mine, theirs = start("--hold", "0"), start("--hold", "0", "--scope", "another")
    mine.ask(refund := call())
    site.reviewer.vote(mine.pending(refund))

    assert theirs.ask(refund)["result"]["isError"]
    assert theirs.ran(refund) == []


def test_identical_calls_at_once_each_need_their_own_approval(gateway, site):
    first = gateway.send(call())
    second = gateway.send(again(first))
    site.reviewer.vote(gateway.pending(first))

    next_approval = gateway.pending(first)
    until(lambda: gateway.answers(first) + gateway.answers(second))
    assert len(gateway.ran(first)) == 1
    site.reviewer.vote(next_approval)

    assert [words(gateway.answer(each)) for each in (first, second)] == ["Done."] * 2
    assert len(gateway.ran(first)) == 2


def test_identical_calls_form_one_chain_of_approvals(stdio):
    first = call(by="rule")
    for each in [stdio.send(again(first)) for _ in range(10)]:
        stdio.answer(each)

    approvals = stdio.approvals(first)
    follows = [each["key"].rpartition("/")[2] for each in approvals]
    assert follows == ["first", *(each["id"] for each in approvals[:-1])]
    assert len(stdio.ran(first)) == len(approvals) == 10


def test_progress_keeps_increasing_when_the_servers_own_follows(gateway, site):
    slow = gateway.send(call("progress", {"_meta": {"progressToken": "slow"}}))
    approval = gateway.pending(slow)
    [waiting, *_] = until(lambda: gateway.notifications("progress"))

    site.reviewer.vote(approval)

    assert words(gateway.answer(slow)) == "Done."
    steps = [each["progress"] for each in gateway.notifications("progress")]
    assert (steps, approval["url"] in waiting["message"]) == (list(range(len(steps))), True)
    assert gateway.notifications("progress")[-1]["total"] == steps[-1] >= 2


def test_a_cancelled_call_never_runs_and_its_approval_stays_for_the_next(gateway, site):
    approval = gateway.pending(refund := gateway.send(call()))

    gateway.send(cancellation(refund))
    # Over HTTP the request must be ended. On stdio, order shows that the notice has been read.
    gateway.answer(refund) if gateway.transport == "listen" else gateway.ask(request("ping"))
    assert site.reviewer.vote(approval).status_code == 200

    assert words(gateway.ask(again(refund))) == "Done."
    assert (len(gateway.ran(refund)), len(gateway.approvals(refund))) == (1, 1)
    assert not any("result" in each for each in gateway.answers(refund))


def test_cancelling_a_call_that_runs_reaches_the_server(gateway):
    hanging = gateway.send(call("hang", by="rule"))
    until(lambda: gateway.ran(hanging))

    notice = gateway.send(cancellation(hanging))

    assert until(lambda: gateway.received(json.dumps(notice)))


def test_a_tool_that_is_passed_is_not_recorded_and_20_mb_arrive_whole(gateway):
    answer = gateway.ask(big := call("big", size=20 * 2**20))

    assert (words(answer) == "x" * 20 * 2**20, gateway.approvals(big)) == (True, [])


def test_a_result_past_the_limit_is_an_error_and_the_next_call_works(gateway):
    assert "longer than 64 MB" in words(gateway.ask(call("big", size=65 * 2**20)))
    assert words(gateway.ask(call("big", size=1))) == "x"


def test_200_waiting_calls_hold_up_no_other(start):
    gateway = start("--hold", "600")
    progress = [{"_meta": {"progressToken": number}} for number in range(200)]
    waiting = [gateway.send(call(params=each)) for each in progress]
    until(
        lambda: len({it["progressToken"] for it in gateway.notifications("progress")}) == 200, 120
    )

    assert words(gateway.ask(call(by="rule"))) == "Done."
    assert not any(gateway.answers(each) for each in waiting)
    assert len(gateway.received("tools/call")) == 1


def test_past_1000_waiting_calls_the_next_is_refused_until_one_leaves(start):
    gateway, first = start("--hold", "600"), call()
    waiting = [gateway.send(again(first)) for _ in range(1000)]

    assert "1000 calls are waiting" in words(gateway.ask(extra := call(by="rule")))
    assert (gateway.ran(extra), any(map(gateway.answers, waiting))) == ([], False)

    gateway.send(cancellation(waiting[-1]))
    assert words(gateway.ask(again(extra))) == "Done."
