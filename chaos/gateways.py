"""The `waypost-mcp` processes of a trial, driven over stdio as an agent's MCP client would."""

import json
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO
from uuid import uuid4

from waypost_client.tools.calls import ToolCall
from waypost_client.tools.permits import name_of

from chaos.api import Api
from chaos.cast import SERVICE
from chaos.evidence import Evidence, Json, Moment
from chaos.installation import Installation
from chaos.outlines import TOOL
from chaos.policies import TOOL_POLICY, URGENT_TOOL_POLICY
from chaos.waiting import Stalled
from chaos.witness import Witness
from waypost.demo.loopback import LoopbackServer, Received, Reply

_SERVER_NAME, _SCOPE = "credits", "support"
_OPTIONS = ("--name", _SERVER_NAME, "--scope", _SCOPE, "--hold", "1", "--editable")
_GREETING = {
    "protocolVersion": "2025-11-25",
    "capabilities": {},
    "clientInfo": {"name": "chaos", "version": "1"},
}
# The gateway's answer, or None if it died first.
Call = Future[Json | None]


def run_of(arguments: Json) -> str:
    """The `run` that all approvals of this call have."""
    return name_of(ToolCall(TOOL, arguments, _SERVER_NAME), _SCOPE)


class Gateway:
    """It starts at its first call, and again at the first after it was killed."""

    def __init__(self, options: Sequence[str], environment: Mapping[str, str], log: Path) -> None:
        server = (sys.executable, "-m", "chaos.tool_server")
        self._command = [sys.executable, "-m", "waypost_client.mcp", *options, "--", *server]
        self._environment, self._log = environment, log
        self._process: subprocess.Popen[bytes] | None = None
        self._open: dict[str, Call] = {}
        self._is_closed, self._lock = False, threading.Lock()

    def call(self, arguments: Json) -> Call:
        with self._lock:
            if self._is_closed:
                raise Stalled("The trial is over.")
            if self._process is None:
                self._start()
            elif (status := self._process.poll()) is not None:
                raise Stalled(f"A gateway exited by itself with {status}. See {self._log.name}.")
            return self._request("tools/call", {"name": TOOL, "arguments": arguments})

    def kill(self) -> None:
        """Only the gateway. Its own watchdog has to end the MCP server."""
        with self._lock:
            if process := self._process:
                process.kill()
                process.wait()
                assert process.stdin
                process.stdin.close()
            self._process = None

    def close(self) -> None:
        self._is_closed = True
        self.kill()

    def _start(self) -> None:
        with self._log.open("ab") as log:
            self._process = subprocess.Popen(
                self._command,
                bufsize=0,
                env=self._environment,
                cwd=self._log.parent,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
            )
        self._open = {}
        reading = (self._process.stdout, self._open)
        threading.Thread(target=self._read_answers, args=reading, daemon=True).start()
        self._request("initialize", _GREETING)
        self._send({"method": "notifications/initialized"})

    def _request(self, method: str, params: Json) -> Call:
        id, call = uuid4().hex, Call()
        self._open[id] = call
        self._send({"id": id, "method": method, "params": params})
        return call

    def _send(self, message: Json) -> None:
        assert self._process
        assert self._process.stdin
        # If it has exited, the next call says so.
        with suppress(BrokenPipeError):
            self._process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")

    def _read_answers(self, stdout: IO[bytes], open_calls: dict[str, Call]) -> None:
        with stdout, open(stdout.fileno(), "rb", closefd=False) as lines:
            for line in lines:
                if line.endswith(b"\n"):
                    answer = json.loads(line)
                    open_calls.pop(answer["id"]).set_result(answer)
        with self._lock:
            for call in open_calls.values():
                call.set_result(None)


class Gateways(LoopbackServer):
    """Three gateways with one scope. As a server, it stands between the victim and Waypost.

    Only there can a trial see that an approval has been redeemed, before the gateway does.
    """

    def __init__(
        self,
        installation: Installation,
        api: Api,
        witness: Witness,
        evidence: Evidence,
        cleanup: ExitStack,
    ) -> None:
        super().__init__()
        cleanup.enter_context(self)
        self._api, self._evidence = api, evidence
        self._kills: dict[str, Moment] = {}
        witness.on_tool = lambda ticket: self.reach(Moment.RUNNING, ticket)

        def gateway(name: str, policy: str, url: str) -> Gateway:
            wanted = ("PATH", "PYTHONPATH", "LOOPBACK_GUARD_LOG", "CHAOS_WITNESS")
            known = installation.environment
            environment = {name: known[name] for name in wanted if name in known}
            environment |= {"WAYPOST_URL": url, "WAYPOST_TOKEN": installation.tokens[SERVICE]}
            log = installation.folder / f"gateway-{name}.log"
            made = Gateway([*_OPTIONS, "--policy", policy], environment, log)
            cleanup.callback(made.close)
            return made

        first, last = (f"http://127.0.0.1:{installation.ports[n]}" for n in (0, -1))
        self.steady = gateway("steady", TOOL_POLICY, first)
        self.urgent = gateway("urgent", URGENT_TOOL_POLICY, last)
        self.victim = gateway("victim", TOOL_POLICY, self.origin)

    def kill_at(self, moment: Moment, ticket: str) -> None:
        self._kills[ticket] = moment

    def reach(self, moment: Moment, ticket: str) -> None:
        if self._kills.get(ticket) is moment:
            del self._kills[ticket]
            self.victim.kill()
            self._evidence.gateway_kills.append(moment)

    def answer(self, request: Received) -> Reply | None:
        path = request.path.removeprefix("/api/v1")
        is_whole = len(request.body) == int(request.headers.get("content-length", 0))
        with suppress(Stalled):
            if is_whole and (got := self._api.attempt(request.method, path, request.body or None)):
                if got.status == 200 and path.endswith("/redeem"):
                    self.reach(Moment.REDEEMED, got.body["draft"]["data"]["arguments"]["ticket"])
                kind = "application/problem+json" if got.status >= 400 else "application/json"
                return Reply(got.status, got.content.decode(), {"Content-Type": kind})
        return None
