"""An MCP client over stdio, which takes little of the machine from what it measures."""

import json
from collections.abc import Mapping, Sequence
from itertools import count
from subprocess import PIPE, Popen
from typing import Any

from benchmarks.client import PATIENCE_SECONDS

_HELLO = {
    "protocolVersion": "2025-11-25",
    "capabilities": {},
    "clientInfo": {"name": "bench", "version": "1"},
}


class McpClient:
    def __init__(self, command: Sequence[str], environment: Mapping[str, str]) -> None:
        self._process = Popen(command, stdin=PIPE, stdout=PIPE, env=environment, bufsize=1 << 16)
        assert self._process.stdin is not None
        assert self._process.stdout is not None
        self._requests, self._answers = self._process.stdin, self._process.stdout
        self._ids, self._early = count(1), dict[int, Any]()
        self._result(self._request("initialize", _HELLO))
        self._write({"method": "notifications/initialized"})
        self._result(self._request("tools/list", {}))

    def begin(self, tool: str, number: int) -> int:
        return self._request("tools/call", {"name": tool, "arguments": {"number": number}})

    def text(self, id: int) -> str:
        """Of a call that has run."""
        if (result := self._result(id)).get("isError"):
            raise RuntimeError(f"The call did not run: {result}")
        return str(result["content"][0]["text"])

    def close(self) -> None:
        self._requests.close()
        self._process.wait(PATIENCE_SECONDS)

    def _request(self, method: str, params: Any) -> int:
        self._write({"id": (id := next(self._ids)), "method": method, "params": params})
        return id

    def _write(self, message: dict[str, Any]) -> None:
        self._requests.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self._requests.flush()

    def _result(self, id: int) -> Any:
        while id not in self._early:
            if "method" not in (message := json.loads(self._answers.readline())):
                self._early[message["id"]] = message
        return self._early.pop(id)["result"]
