"""The server's process, and the gateway's own end."""

import json
import signal
import sys
from contextlib import suppress

import psutil
import pytest

from tests.sdk.mcp.gateways import call, request, words
from tests.support.waiting import until

pytestmark = pytest.mark.sqlite


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def test_the_server_gets_the_environment_without_waypost(start, agents):
    given = {"WAYPOST_OTHER": "1", "COPY": f"token={agents.token}", "ITS_OWN_KEY": "kept"}

    got = start(env=given).ask(request("environment"))["result"]

    assert (got["ITS_OWN_KEY"], agents.token in json.dumps(got)) == ("kept", False)
    assert not any(name.startswith("WAYPOST_") for name in got)


def test_a_server_that_cannot_start_is_named_in_the_first_answer(start):
    gateway = start(server=["no-such-server", "--key", "secret"])

    message = gateway.ask(request("initialize"))["error"]["message"]

    assert "'no-such-server' could not be started: No such file" in message
    assert gateway.process.wait(30) == 1


def test_a_server_that_dies_fails_every_open_request_and_no_approval_is_lost(start):
    gateway = start()
    gateway.pending(held := gateway.send(call()))
    passing = gateway.send(request("hang"))

    fatal = gateway.send(call("exit", by="rule"))

    assert "exited with status 3" in gateway.answer(passing)["error"]["message"]
    assert "not run. The MCP server exited with status 3" in words(gateway.answer(held))
    assert "may have had its effect" in words(gateway.answer(fatal))
    assert gateway.process.wait(30) == 1
    assert (gateway.use(fatal)["result"], gateway.pending(held)["use"]) == ("failed", None)


@pytest.mark.parametrize("end", ["stdin", "SIGTERM", "SIGKILL", "the server's exit"])
def test_no_process_is_left_though_they_ignore_sigterm(start, end):
    gateway = start()
    gateway.ask(request("grow_stubborn"))
    family = psutil.Process(gateway.process.pid).children(recursive=True)
    assert len(family) == 3

    if end == "stdin":
        gateway.process.stdin.close()
    elif end.startswith("SIG"):
        gateway.process.send_signal(signal.Signals[end])
    else:
        gateway.send(request("exit"))

    gateway.process.wait(30)
    assert until(lambda: not any(map(is_alive, family)))


@pytest.mark.parametrize("transport", ["stdio", "url"])
def test_at_the_end_of_stdin_what_was_sent_is_answered_and_what_waits_is_not_run(start, transport):
    gateway = start(transport=transport)
    gateway.pending(held := gateway.send(call()))
    gateway.ask(done := call(by="rule"))
    last = gateway.send(request("ping"))

    gateway.process.stdin.close()

    assert gateway.process.wait(30) == 0
    assert ("result" in gateway.answer(last), gateway.ran(held)) == (True, [])
    assert "not run" in words(gateway.answer(held))
    assert (gateway.approvals(done)[0]["use"]["result"], gateway.pending(held)["use"]) == (
        "done",
        None,
    )


def test_messages_do_not_pile_up_for_a_server_that_has_stopped_reading(start):
    gateway = start(server=[sys.executable, "-c", "import signal; signal.pause()"])
    for _ in range(2):
        gateway.send(request("ping", text="x" * 33 * 2**20))

    assert "stopped reading" in gateway.ask(request("ping"))["error"]["message"]
