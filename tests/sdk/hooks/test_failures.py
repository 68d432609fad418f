"""Every agent runs a call whose hook fails, so each failure must be a denial."""

import json
import os
import signal
import socket
import ssl
import subprocess

import pytest

from tests.support import certificates, peers
from tests.support.hooks import PROGRAM
from tests.support.installation import free_port
from tests.support.waiting import until
from waypost.demo.loopback import Reply

pytestmark = pytest.mark.sqlite


def reason_in(answer):
    assert not answer.is_allowed
    return answer.words


def passes(handle):
    return handle()


@pytest.fixture
def approved(claude, relay):
    """Its next call will register, be answered at once, and redeem."""
    claude.call()
    claude.decide()
    relay.requests.clear()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--wiat", "5"], "--wiat"),
        (["--edit"], "--edit"),
        (["--wait"], "--wait"),
        (["--wait", "nan"], "'nan'"),
        (["--wait", "-1"], "'-1'"),
        (["--wait", "9" * 400], "86400"),
        (["--policy", " "], "must not be empty"),
        (["--policy", "unknown"], "unknown"),
        (["--help"], "Take --help out"),
        (["--print-config"], "Take --print-config out"),
    ],
)
def test_a_bad_option_is_denied(claude, options, cause):
    assert cause in reason_in(claude.call(*options))


@pytest.mark.parametrize("options", [[], ["--agent", "gemeni"]])
def test_without_a_known_agent_the_event_says_how_to_deny(each_agent, options):
    assert "--agent" in reason_in(each_agent.call(command=[PROGRAM, *options]))


def test_another_agents_name_is_denied_in_words_that_the_sender_reads(claude):
    assert "only BeforeTool" in reason_in(claude.call("--agent", "gemini"))


def test_with_neither_an_agent_nor_an_event_it_exits_with_the_status_that_blocks():
    ended = subprocess.run([PROGRAM], input="", capture_output=True, text=True)

    assert (ended.returncode, "--agent" in ended.stderr) == (2, True)


def test_a_policy_named_like_an_agent_does_not_change_the_form_of_a_denial(claude):
    command = [PROGRAM, "--policy", "gemini", "--agent", "claude-code"]

    assert "not JSON" in reason_in(claude.call(command=command, event=b"{"))


@pytest.mark.parametrize("encoding", ["utf-16", "utf-8-sig", "ascii"])
def test_a_denial_is_plain_utf_8_whatever_python_is_told_to_print(encoding):
    command = [PROGRAM, "--agent", "gemini", "--größe"]
    variables = {**os.environ, "PYTHONIOENCODING": encoding}

    printed = subprocess.check_output(command, input=b"", env=variables)

    assert "--größe" in json.loads(printed.decode())["reason"]


@pytest.mark.parametrize("redirection", [">&-", "1</dev/null"], ids=["closed", "not writable"])
def test_an_answer_that_cannot_be_printed_becomes_the_status_that_blocks(redirection):
    command = ["sh", "-c", f'"$0" --agent codex {redirection}', PROGRAM]

    ended = subprocess.run(command, input="{", capture_output=True, text=True)

    assert (ended.returncode, "could not print its answer" in ended.stderr) == (2, True)


def test_an_agents_name_may_have_capitals(claude):
    assert "waiting" in reason_in(claude.call("--agent", " Claude-Code"))


def test_each_agent_can_read_the_denial_of_input_that_is_not_json(each_agent):
    assert "not JSON" in reason_in(each_agent.call(event=b"{"))


@pytest.mark.parametrize(
    ("sent", "cause"),
    [
        (b"", "not JSON"),
        (b"\xff\xfe\xfd", "UTF-8"),
        (b"[]", "not a JSON object"),
        (b"[" * 100_000, "nested too deeply"),
        (b'{"tool_name": "Read", "tool_name": "Bash"}', "twice"),
        (b" " * (16 * 1024 * 1024 + 1), "over 16 MB"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_bad_input_is_denied(claude, sent, cause):
    assert cause in reason_in(claude.call(event=sent))


@pytest.mark.parametrize("field", ["hook_event_name", "session_id", "tool_name", "tool_input"])
@pytest.mark.parametrize("value", [None, " ", ["Bash"]])
def test_an_event_that_lacks_a_field_is_denied(claude, field, value):
    assert f"`{field}`" in reason_in(claude.call(event=claude.event(**{field: value})))


@pytest.mark.parametrize("content", ["x" * 3_000_000, "\ud83d"], ids=["too large", "half an emoji"])
def test_a_call_that_waypost_refuses_is_denied(claude, content):
    event = claude.event("Write", {"file_path": "a", "content": content})

    assert "could not be approved" in reason_in(claude.call(event=event))
    assert claude.asked == []


def test_another_event_is_denied_and_asks_nobody(each_agent):
    answer = each_agent.call(event=each_agent.event(hook_event_name="PostToolUse"))

    assert ("run it for PostToolUse" in reason_in(answer), each_agent.asked) == (True, [])


def test_the_end_of_geminis_turn_is_not_denied_since_that_would_start_another():
    sent = json.dumps({"hook_event_name": "AfterAgent"})

    printed = subprocess.check_output([PROGRAM, "--agent", "gemini"], input=sent, text=True)

    assert list(json.loads(printed)) == ["systemMessage"]


def test_input_that_never_ends_is_denied(claude):
    assert "did not end" in reason_in(claude.answer_of(claude.start("--wait", "500")))


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("WAYPOST_URL", "", "WAYPOST_URL"),
        ("WAYPOST_URL", "127.0.0.1", "http://"),
        ("WAYPOST_URL", "http://127.0.0.1:port", "port"),
        ("WAYPOST_TOKEN", "", "WAYPOST_TOKEN"),
        ("WAYPOST_TOKEN", "wrong", "token"),
    ],
)
def test_a_missing_or_wrong_variable_is_denied(claude, name, value, cause):
    claude.variables[name] = value

    assert cause in reason_in(claude.call())


def test_a_broken_installation_is_denied(claude, tmp_path):
    (tmp_path / "simplejson.py").write_text("raise ImportError('It is half installed.')")
    claude.variables["PYTHONPATH"] = f"{tmp_path}:{os.environ['PYTHONPATH']}"

    assert "half installed" in reason_in(claude.call())


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP])
def test_a_signal_is_a_denial_and_the_approval_stays_pending(claude, number):
    waiting = claude.begin("--wait", "100")
    until(lambda: claude.asked)

    waiting.send_signal(number)

    assert number.name in reason_in(claude.answer_of(waiting))
    assert [each["status"] for each in claude.asked] == ["pending"]


def test_a_waypost_that_is_down_is_a_denial(claude):
    claude.variables["WAYPOST_URL"] = f"http://127.0.0.1:{free_port()}"

    assert "Waypost is unavailable" in reason_in(claude.call())


def test_a_server_that_accepts_and_never_answers_is_a_denial(claude):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        claude.variables["WAYPOST_URL"] = f"http://127.0.0.1:{silent.getsockname()[1]}"

        assert "did not answer within 4 seconds" in reason_in(claude.call())


def test_a_redeem_that_is_answered_too_late_allows_nothing(claude, relay, approved):
    gate = peers.Gate()
    relay.faults += [passes, gate.after]

    answer = claude.call()
    gate.opened.set()

    assert "did not answer" in reason_in(answer)
    assert claude.asked[0]["use"]["redeemed_at"]


def test_a_redeem_that_is_refused_allows_nothing(claude, relay, approved):
    relay.faults += [passes, peers.status(403)]

    assert "HTTP 403" in reason_in(claude.call())
    assert relay.requests[-1].path.endswith("/redeem")


def test_lost_answers_are_asked_for_again(claude, relay, approved):
    relay.faults += [peers.status(503), passes, peers.drop_after_accepting]

    assert claude.call("--wait", "100").is_allowed
    assert len(relay.requests_to("/redeem")) == 2


def test_a_redirect_is_not_followed(claude, relay, receiver):
    relay.faults.append(lambda handle: Reply(302, headers={"Location": receiver.origin}))

    assert ("HTTP 302" in reason_in(claude.call()), receiver.requests) == (True, [])


def test_https_works_only_with_a_certificate_that_is_trusted(claude, site, tmp_path):
    certificate, relay = certificates.self_signed(tmp_path), peers.Relay()
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate.file, certificate.key)
    relay._http.socket = context.wrap_socket(relay._http.socket, server_side=True)
    relay.upstream, address = site.url, relay.origin.replace("http", "https")

    with relay:
        claude.variables.update(WAYPOST_URL=address, SSL_CERT_FILE="", SSL_CERT_DIR="")
        assert "CERTIFICATE_VERIFY_FAILED" in reason_in(claude.call())
        claude.variables["SSL_CERT_FILE"] = str(certificate.file)
        assert "waiting for a person" in reason_in(claude.call())
