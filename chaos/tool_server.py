"""`python -m chaos.tool_server`: an MCP server on stdio, whose one tool reports to the witness."""

import json
import os
import sys
import threading
from typing import Any
from uuid import uuid4

from chaos.outlines import TOOL
from chaos.reporter import TOOLS_PATH, report

_SCHEMA = {
    "type": "object",
    "properties": {"ticket": {"type": "string"}, "amount": {"type": "integer"}},
    "required": ["ticket", "amount"],
}


def _result_of(method: str, params: dict[str, Any]) -> dict[str, Any]:
    match method:
        case "initialize":
            return {
                "protocolVersion": params["protocolVersion"],
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "credits", "version": "1"},
            }
        case "tools/list":
            return {"tools": [{"name": TOOL, "inputSchema": _SCHEMA}]}
        case "tools/call":
            # The gateway gives no idempotency key, so each call is an effect of its own.
            report(TOOLS_PATH, {"arguments": params["arguments"], "key": uuid4().hex})
            return {"content": [{"type": "text", "text": "Credited."}]}
    return {}


def _answer(request: dict[str, Any]) -> None:
    result = _result_of(request["method"], request.get("params", {}))
    line = json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}) + "\n"
    # One short write to a pipe is never mixed with another thread's.
    os.write(sys.stdout.fileno(), line.encode())


if __name__ == "__main__":
    for message in map(json.loads, sys.stdin):
        if "id" in message:
            threading.Thread(target=_answer, args=[message]).start()
