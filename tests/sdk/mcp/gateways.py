"""`waypost-mcp` as a process in front of the scripted server, and a client that sends any bytes."""

import itertools
import json
import os
import subprocess
import sys
from contextlib import ExitStack, contextmanager, suppress
from threading import Thread
from uuid import uuid4

import httpx
from waypost_client import exact

from tests.sdk.mcp import scripted_server
from tests.support.waiting import until

COMMAND = [sys.executable, "-m", "waypost_client.mcp"]
TRANSPORTS = ["stdio", "url", "listen"]
MODERN = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": {},
}
POSTED = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}

_ids = itertools.count(1)


def environment(service):
    return {**os.environ, "WAYPOST_URL": service.base_url, "WAYPOST_TOKEN": service.token}


def request(method, **params):
    return {"jsonrpc": "2.0", "id": next(_ids), "method": method, "params": params}


def call(tool="echo", params=(), **arguments):
    """Its tag makes it unlike any other test's."""
    arguments = {"tag": uuid4().hex, **arguments}
    return request("tools/call", name=tool, arguments=arguments, **dict(params))


def again(call, **params):
    return request("tools/call", **{**call["params"], **params})


def cancellation(call):
    params = {"requestId": call["id"]}
    return {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": params}


def words(answer):
    return "\n".join(block["text"] for block in answer["result"]["content"])


def tag(call):
    return call["params"]["arguments"]["tag"]


def approvals_of(service, tag):
    """Oldest first."""
    found = service.get("/approvals?limit=30").json()["results"]
    return [each for each in reversed(found) if tag in json.dumps(each["draft"]["data"])]


def edit(reviewer, approval, **changes):
    data = approval["draft"]["data"]
    data = {**data, "arguments": {**data["arguments"], **changes}}
    return reviewer.vote(approval, draft={"data": data})


@contextmanager
def listening(service, url, *options):
    """The gateway's process and its address."""
    command = [*COMMAND, *options, "--url", url, "--listen", "0"]
    with subprocess.Popen(command, env=environment(service), stderr=subprocess.PIPE) as process:
        try:
            address = process.stderr.readline().decode().split()[-1]
            Thread(target=lambda: sys.stderr.writelines(map(repr, process.stderr))).start()
            yield process, address
        finally:
            process.terminate()
            process.wait()


class Gateway(ExitStack):
    def __init__(self, transport, service, folder, *options, server=None, env=()):
        super().__init__()
        self.transport, self.service, self.lines, self.headers = transport, service, [], {}
        self._log, self._messages = folder / "received.jsonl", []
        self._log.touch()
        server = server or [sys.executable, scripted_server.__file__, self._log]
        if transport != "stdio":
            self.server = self.enter_context(scripted_server.OverHttp(self._log))
        if transport == "listen":
            self.process, self.url = self.enter_context(
                listening(service, self.server.url, *options)
            )
            self.http = httpx.Client(headers=POSTED, timeout=90)
            return
        target = ["--", *server] if transport == "stdio" else ["--url", self.server.url]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        env = {**environment(service), **dict(env)}
        self.process = subprocess.Popen([*COMMAND, *options, *target], env=env, **pipes)
        self.callback(self.process.wait)
        self.callback(self.process.terminate)
        Thread(target=lambda: [*map(self._take, self.process.stdout)], daemon=True).start()

    def initialize(self, version="2025-11-25", **params):
        self.ask(request("initialize", protocolVersion=version, **params))
        self.send({"jsonrpc": "2.0", "method": "notifications/initialized"})
        return self

    def send(self, message, **headers):
        raw = message if isinstance(message, bytes) else exact.dumps(message).encode()
        if self.transport == "listen":
            Thread(target=self._post, args=[raw, headers], daemon=True).start()
        else:
            self.process.stdin.write(raw + b"\n")
            self.process.stdin.flush()
        return message

    def ask(self, message, **headers):
        return self.answer(self.send(message, **headers))

    def ask_raw(self, raw):
        """The next message that comes back with an id, which may be null."""
        before = len(self._messages)
        self.send(raw)
        return until(lambda: [each for each in self._messages[before:] if "id" in each])[0]

    def answer(self, request):
        return until(lambda: self.answers(request), 60)[0]

    def answers(self, request):
        return [each for each in self._messages if each.get("id") == request["id"]]

    def notifications(self, kind):
        method = f"notifications/{kind}"
        return [each["params"] for each in self._messages if each.get("method") == method]

    def received(self, containing=""):
        """What the server got."""
        lines = self._log.read_text().split("\n")[:-1]
        return [each for each in map(json.loads, lines) if containing in each["raw"]]

    def ran(self, call):
        """The arguments of each time that the server got it."""
        got = [exact.loads(each["raw"]) for each in self.received(tag(call))]
        return [each["params"]["arguments"] for each in got if each["method"] == "tools/call"]

    def approvals(self, call):
        return approvals_of(self.service, tag(call))

    def pending(self, call):
        return until(lambda: [it for it in self.approvals(call) if it["status"] == "pending"])[0]

    def use(self, call):
        """Of its first approval, once a result is reported."""
        until(lambda: (self.approvals(call)[0]["use"] or {}).get("result"))
        return self.approvals(call)[0]["use"]

    def _post(self, raw, headers):
        headers = {**self.headers, **headers}
        with (
            suppress(httpx.TransportError),
            self.http.stream("POST", self.url, content=raw, headers=headers) as response,
        ):
            if session := response.headers.get("Mcp-Session-Id"):
                self.headers["Mcp-Session-Id"] = session
            is_stream = response.headers.get("Content-Type") == "text/event-stream"
            for line in response.iter_lines() if is_stream else [response.read().decode()]:
                if (data := line.removeprefix("data: ")).startswith("{"):
                    self._take(data.encode())

    def _take(self, line):
        self.lines.append(line.removesuffix(b"\n"))
        self._messages.append(exact.loads(line))
