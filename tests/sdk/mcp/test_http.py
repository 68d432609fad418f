"""What only HTTP has: sessions, streams and headers."""

import asyncio
import json
import socket

import httpx
import pytest
from waypost_client.mcp import remote

from tests.sdk.mcp.gateways import (
    MODERN,
    POSTED,
    again,
    call,
    cancellation,
    edit,
    listening,
    request,
    tag,
    words,
)
from tests.support.installation import free_port
from tests.support.waiting import until

pytestmark = pytest.mark.sqlite


@pytest.fixture
def listener(shared):
    return shared("listen")


def by_method(gateway, method):
    return [each for each in gateway.received() if each["method"] == method]


def test_for_a_client_on_stdio_the_gateway_keeps_the_session(start, agents):
    gateway = start("--header", " X-Key :  k-1 ", transport="url").initialize()
    [session] = gateway.server.sessions
    assert until(lambda: gateway.notifications("message")) == [{"data": "Unasked."}]
    gateway.ask(call(by="rule"))

    gateway.process.stdin.close()
    gateway.process.wait(30)

    _, *later = gateway.received()
    names = ("mcp-session-id", "mcp-protocol-version", "x-key")
    assert {tuple(map(each["headers"].get, names)) for each in later} == {
        (session, "2025-11-25", "k-1")
    }
    assert (gateway.server.sessions, agents.token in json.dumps(later)) == (set(), False)


def test_a_session_that_the_server_has_lost_ends_the_gateway(start):
    gateway = start(transport="url").initialize()
    until(lambda: gateway.notifications("message"))
    gateway.server.sessions.clear()

    assert "error" in gateway.ask(request("ping"))
    assert gateway.process.wait(30) == 1


def test_a_stream_that_the_server_closes_early_is_resumed(shared):
    assert words(shared("url").ask(call("poll", by="rule"))) == "Done."


def test_the_answer_on_a_stream_that_the_client_resumes_has_the_note(listener, site):
    polled = listener.send(call("poll", amount=120))
    edit(site.reviewer, listener.pending(polled), amount=60)
    [event] = until(lambda: list(listener.server.parked))

    headers = {**listener.headers, "Last-Event-ID": event}
    with listener.http.stream("GET", listener.url, headers=headers) as response:
        lines = response.iter_lines()
        assert next(lines) == ": a comment"
        assert "amount is 60" in next(line for line in lines if line.startswith("data"))

    assert listener.use(polled)["result"] == "done"


@pytest.mark.parametrize("transport", ["url", "listen"])
def test_the_headers_of_2026_mirror_the_arguments_as_edited(shared, site, transport):
    gateway, sent = shared(transport), {"Mcp-Method": "tools/call", "Mcp-Param-Region": "us"}
    moved = gateway.send(call(params={"_meta": MODERN}, region="us"), **sent)

    edit(site.reviewer, gateway.pending(moved), region="zürich")

    gateway.answer(moved)
    headers = gateway.received(tag(moved))[0]["headers"]
    assert [headers[f"mcp-{name}"] for name in ("method", "name", "param-region")] == [
        "tools/call",
        "echo",
        "=?base64?esO8cmljaA==?=",
    ]


def test_in_2026_a_cancellation_closes_the_servers_stream(start):
    gateway = start(transport="url")
    hanging = gateway.send(call("hang", {"_meta": MODERN}, by="rule"))
    until(lambda: gateway.ran(hanging))

    gateway.send(cancellation(hanging))

    until(lambda: by_method(gateway, "closed"))
    assert "cancelled" in gateway.use(hanging)["detail"]
    assert gateway.received("cancelled") == []


def test_a_call_whose_client_closes_the_stream_never_runs(listener, site):
    left = call(params={"_meta": {**MODERN, "progressToken": 1}})
    body = json.dumps(left).encode()
    head = "POST /mcp HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    with socket.create_connection(("127.0.0.1", httpx.URL(listener.url).port), 30) as connection:
        connection.sendall(f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body)
        approval = listener.pending(left)
        connection.shutdown(socket.SHUT_WR)
        assert connection.recv(1) == b""

    site.reviewer.vote(approval)

    assert words(listener.ask(again(left, _meta=MODERN))) == "Done."
    assert (len(listener.ran(left)), len(listener.approvals(left))) == (1, 1)


def test_clients_without_a_session_may_use_the_same_id_and_cancel(listener):
    body, post = call(), listener.http.post
    held = listener.send(body, **{"Mcp-Session-Id": ""})
    listener.pending(held)

    assert "result" in post(listener.url, json={**request("ping"), "id": held["id"]}).json()
    post(listener.url, json=cancellation(held))

    assert "cancelled" in listener.answer(held)["error"]["message"]


def test_a_listener_that_is_stopped_answers_what_is_open(start):
    gateway = start(transport="listen")
    gateway.pending(held := gateway.send(call()))
    hanging = gateway.send(call("hang", by="rule"))
    until(lambda: gateway.ran(hanging))

    gateway.process.terminate()

    assert "not run" in gateway.answer(held)["error"]["message"]
    assert "may have had its effect" in words(gateway.answer(hanging))
    assert (gateway.process.wait(30), gateway.use(hanging)["result"]) == (0, "failed")


def test_ending_a_session_ends_its_waits_and_reaches_the_server(start):
    gateway = start(transport="listen").initialize()
    gateway.pending(held := gateway.send(call()))

    assert gateway.http.delete(gateway.url, headers=gateway.headers).status_code == 204

    assert "not run" in gateway.answer(held)["error"]["message"]
    ping = gateway.http.post(gateway.url, json=request("ping"), headers=gateway.headers)
    assert ping.status_code == 404


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": "https://example.com"}, 403),
        ({"Origin": "http://localhost.example.com"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "example.com"}, 403),
        ({"Content-Type": "text/plain"}, 415),
        ({"Content-Type": "application/json; charset=utf-7"}, 415),
        ({"Content-Encoding": "gzip"}, 415),
        ({"Mcp-Method": "tools/list"}, 400),
        ({"Mcp-Name": "exit"}, 400),
    ],
    ids=str,
)
def test_a_request_with_doubtful_headers_is_refused(listener, headers, status):
    passed = call("big", size=1)

    assert listener.http.post(listener.url, json=passed, headers=headers).status_code == status
    assert listener.ran(passed) == []


def test_a_header_cannot_make_another_request_a_call(listener):
    ping, headers = request("ping", name="exit"), {"Mcp-Method": "tools/call"}

    assert listener.ask(ping, **headers)["error"]["code"] == -32020


def test_the_clients_headers_reach_the_server_but_never_with_the_token(listener, agents):
    headers = {"X-Own": "kept", "Authorization": f"Bearer {agents.token}"}

    listener.ask(passed := call("big", size=1), **headers)

    got = listener.received(tag(passed))[0]["headers"]
    assert (got["x-own"], "authorization" in got) == ("kept", False)


def test_a_redirect_does_not_lead_the_client_around_the_gate(listener, agents):
    with listening(agents, f"{listener.server.url}/old") as (_, url):
        response = httpx.post(url, json=request("ping"), headers=POSTED)

    assert "redirects" in response.json()["error"]["message"]


def test_a_server_that_cannot_be_reached_gives_an_error_without_its_address(agents):
    with listening(agents, f"http://127.0.0.1:{free_port()}/secret") as (_, url):
        message = httpx.post(url, json=request("ping"), headers=POSTED).json()["error"]["message"]

    assert message == "The connection to the MCP server failed (ConnectError)."


@pytest.mark.parametrize("end", [b"\n", b"\r\n", b"\r"])
@pytest.mark.parametrize("size", [1, 2, 3, 1000])
def test_events_are_found_however_the_stream_is_cut(end, size):
    stream = b"id: 1|data: {|data:}||: comment||data: 2||".replace(b"|", end)

    async def read():
        async def chunks():
            for start in range(0, len(stream), size):
                yield stream[start : start + size]

        response = httpx.Response(
            200, headers={"Content-Type": "text/event-stream"}, content=chunks()
        )
        return [event async for event in remote.events(response)]

    events = asyncio.run(read())

    assert [(it.id, it.data) for it in events if it.data] == [("1", b"{\n}"), (None, b"2")]
    assert b"".join(event.raw for event in events) == stream


def test_a_stream_that_stays_open_after_the_handshake_holds_up_nothing(start):
    gateway = start(transport="url").initialize(keepsStreamOpen=True)

    assert words(gateway.ask(call(by="rule"))) == "Done."


def test_the_gateway_names_itself_since_some_firewalls_refuse_a_nameless_client(shared):
    [handshake] = shared("url").received('"initialize"')

    assert handshake["headers"]["user-agent"] == "waypost-mcp"
