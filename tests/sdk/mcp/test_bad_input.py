"""In doubt, nothing runs."""

import socket

import pytest

from tests.sdk.mcp.gateways import call, request, words
from tests.support.installation import free_port

pytestmark = pytest.mark.sqlite

# A rule would approve each of these, and `big` is not even held.
PARAMS = '{"name":"big","arguments":{"by":"rule","size":1,"tag":"BAD"}}'
CALL = f'{{"jsonrpc":"2.0","id":"bad","method":"tools/call","params":{PARAMS}}}'
MALFORMED = {
    "a batch": (f"[{CALL}]", "Batches"),
    "cut short": (CALL[:-1], "not valid JSON"),
    "two in one": (CALL + CALL, "not valid JSON"),
    "NaN": (CALL.replace(":1,", ":NaN,"), "not valid JSON"),
    "not UTF-8": (CALL.replace("rule", "\udcff"), "not valid JSON"),
    "nested too deeply": (CALL.replace(":1,", f":{'[' * 9000}{']' * 9000},"), "too deeply"),
    "a repeated key": (CALL.replace('"method"', '"method":"ping","method"'), "twice"),
    "a notification": (CALL.replace('"id":"bad",', ""), "must have an id"),
    "a null id": (CALL.replace('"bad"', "null"), "id must be"),
    "Method": (CALL.replace('"method"', '"method":"ping","Method"'), "'Method'"),
    "METHOD in an answer": (CALL.replace('"method"', '"result":{},"METHOD"'), "'METHOD'"),
    "a long s": (CALL.replace('"params"', '"params":{},"param\u017f"'), "take for 'params'"),
    "a NUL": (CALL.replace("tools/call", r"tools/call\u0000"), "take for 'tools/call'"),
    "Tools/Call": (CALL.replace("tools/call", "Tools/Call"), "take for 'tools/call'"),
    "a list as method": (CALL.replace('"tools/call"', '["tools/call"]'), "must be text"),
    "Name": (CALL.replace('"big"', '"big","Name":"exit"'), "'Name'"),
    "Arguments": (CALL.replace('"arguments"', '"Arguments"'), "'Arguments'"),
    "a list as params": (CALL.replace(PARAMS, f"[{PARAMS}]"), "tool's name"),
    "text as arguments": (CALL.replace(PARAMS, '{"name":"big","arguments":"BAD"}'), "an object"),
}


@pytest.mark.parametrize("kind", MALFORMED)
def test_a_malformed_message_is_refused_with_its_cause(gateway, kind):
    text, cause = MALFORMED[kind]

    answer = gateway.ask_raw(text.encode(errors="surrogateescape"))

    assert cause in answer["error"]["message"]
    gateway.ask(request("ping"))
    assert gateway.received("BAD") == []


def test_a_call_cannot_hide_between_carriage_returns(stdio):
    answer = stdio.ask_raw(f'{{"id":"cr","method":"ping","params":\r{CALL}\r}}'.encode())

    assert (answer["id"], "carriage return" in answer["error"]["message"]) == ("cr", True)
    assert stdio.received("BAD") == []


def test_other_ends_of_lines_reach_the_server_as_escapes(stdio):
    stdio.ask_raw('{"id":"ends","method":"ping","params":{"a":"\u2028\u2029\x85"}}'.encode())

    assert r'"\u2028\u2029\u0085"' in stdio.received('"ends"')[0]["raw"]


def test_blank_lines_a_bom_and_crlf_change_nothing(gateway):
    answer = gateway.ask_raw(b'\xef\xbb\xbf \r\n\n{"id":"bom","method":"ping"}\r')

    assert (answer["id"], "result" in answer) == ("bom", True)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"to": [{"path": "a", "Path": "b"}]}, "'path' and 'Path'"),
        ({"mode": "a", "MODE": "b"}, "'mode' and 'MODE'"),
        ({"Amount": 9999}, "take for 'amount'"),
        ({"text": "x" * 3 * 2**20}, "2 MB"),
        ({"text": "\ud83d"}, "surrogate"),
    ],
    ids=["alike fields", "alike names", "a name in another case", "too large", "half a character"],
)
def test_arguments_that_cannot_be_approved_as_they_are_do_not_run(stdio, arguments, cause):
    answer = stdio.ask(doubtful := call(by="rule", **arguments))

    assert (answer["result"]["isError"], stdio.ran(doubtful)) == (True, [])
    assert cause in words(answer)


def test_without_a_schema_any_keys_that_are_alike_could_be_fields(stdio):
    answer = stdio.ask(doubtful := call("hidden", by="rule", env={"a": 1, "A": 2}))

    assert ("'a' and 'A'" in words(answer), stdio.ran(doubtful)) == (True, [])


def test_a_message_past_the_limit_is_refused_by_its_id(stdio):
    answer = stdio.ask(request("ping", text="x" * 65 * 2**20))

    assert "longer than 64 MB" in answer["error"]["message"]


def test_an_id_that_is_in_use_cannot_take_over_a_waiting_call(gateway, site):
    approval = gateway.pending(first := gateway.send(call()))
    second = {**call(by="rule"), "id": first["id"]}

    assert "still open" in gateway.ask_raw(second)["error"]["message"]

    site.reviewer.vote(approval)
    assert gateway.answer(first)["result"]["structuredContent"] == first["params"]["arguments"]
    assert gateway.ran(second) == []


def test_with_waypost_down_a_call_is_answered_long_before_the_hold_ends(start):
    gateway = start("--hold", "600", env={"WAYPOST_URL": f"http://127.0.0.1:{free_port()}"})

    answer = gateway.ask(refund := call(by="rule"))

    assert (answer["result"]["isError"], gateway.ran(refund)) == (True, [])
    assert "Waypost is unavailable" in words(answer)


def test_the_hold_also_ends_a_wait_for_a_waypost_that_never_answers(start):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        gateway = start("--hold", "0", env={"WAYPOST_URL": url})

        assert "did not answer in time" in words(gateway.ask(refund := call(by="rule")))
        assert gateway.ran(refund) == []


def test_a_wrong_token_is_named_as_the_cause(start):
    gateway = start(env={"WAYPOST_TOKEN": "wrong"})

    assert "token" in words(gateway.ask(refund := call(by="rule")))
    assert gateway.ran(refund) == []
