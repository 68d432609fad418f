"""Tool calls with real schemas, registered as the gateway registers them."""

import json
import subprocess
from datetime import date
from decimal import Decimal
from functools import cache
from tempfile import TemporaryDirectory
from typing import Literal

from pydantic import BaseModel, Field
from waypost_client.tools.calls import ToolCall

from tests.support.node import MCP_PACKAGES, node_for

_HELLO = {
    "protocolVersion": "2025-06-18",
    "capabilities": {},
    "clientInfo": {"name": "tests", "version": "1"},
}


class Line(BaseModel):
    sku: str
    quantity: int = Field(ge=1)


class Refund(BaseModel):
    """Pay money back to a customer."""

    amount: Decimal = Field(gt=0, le=500)
    lines: list[Line]
    method: Literal["card", "voucher"] = "card"
    pay_on: date | None = None
    tags: list[str] = []


def refund(**arguments):
    return ToolCall("refund", arguments, "billing", Refund.__doc__, Refund.model_json_schema())


def call_of(server, tool, /, **arguments):
    described = tools_of(server)[tool]
    return ToolCall(tool, arguments, server, described["description"], described["inputSchema"])


@cache
def tools_of(server):
    """By name, from the real `filesystem` or `everything` server."""
    program = MCP_PACKAGES / f"node_modules/@modelcontextprotocol/server-{server}/dist/index.js"
    messages = [
        {"id": 1, "method": "initialize", "params": _HELLO},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/list"},
    ]
    with TemporaryDirectory() as folder:
        command = [node_for(MCP_PACKAGES), program, folder if server == "filesystem" else "stdio"]
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        with subprocess.Popen(command, text=True, **pipes) as process:
            for message in messages:
                print(json.dumps({"jsonrpc": "2.0", **message}), file=process.stdin, flush=True)
            listed = next(each for each in map(json.loads, process.stdout) if each.get("id") == 2)
            process.kill()
    return {tool["name"]: tool for tool in listed["result"]["tools"]}
