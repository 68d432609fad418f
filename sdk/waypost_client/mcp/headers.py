"""The HTTP headers that repeat parts of a request's body, from protocol version 2026-07-28."""

import re
from base64 import b64decode, b64encode
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from typing import Any

import httpx

from waypost_client.mcp.jsonrpc import CALL, Message, folded, member
from waypost_client.records import Json

SESSION, VERSION, LAST_EVENT = "mcp-session-id", "mcp-protocol-version", "last-event-id"
METHOD, NAME, PARAM = "mcp-method", "mcp-name", "mcp-param-"

_NAMED_BY = {CALL: "name", "prompts/get": "name", "resources/read": "uri"}
_ENCODED = re.compile(r"=\?base64\?(.*)\?=")
_LONGEST_NUMBER = 100
TOKEN = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)


def mirrored(message: Message) -> dict[str, str]:
    """All but a call's arguments."""
    method = message.method or ""
    name = message.params.get(
        "taskId" if method.startswith("tasks/") else _NAMED_BY.get(method, "")
    )
    values = {VERSION: message.version, METHOD: message.method, NAME: name}
    return {header: _encoded(it) for header, it in values.items() if isinstance(it, str)}


def of_arguments(call: Message, tool: Json) -> dict[str, str]:
    return dict(_marked(member(tool, "inputSchema"), member(call.params, "arguments")))


def mismatch(message: Message, headers: httpx.Headers) -> str | None:
    """A server that goes by the headers must not run another tool than the one in the body."""
    methods = [folded(_decoded(each)) for each in headers.get_list(METHOD, split_commas=True)]
    if message.method != CALL:
        return "Mcp-Method" if CALL in methods else None
    if headers.get(METHOD, CALL) != CALL:
        return "Mcp-Method"
    is_other = NAME in headers and _decoded(headers[NAME]) != message.params["name"]
    return "Mcp-Name" if is_other else None


def _marked(schema: Json, arguments: Json) -> Iterator[tuple[str, str]]:
    properties = member(schema, "properties")
    for name, value in arguments.items():
        own = member(properties, name)
        header = own.get("x-mcp-header")
        if isinstance(value, dict):
            yield from _marked(own, value)
        elif isinstance(header, str) and TOKEN.fullmatch(header) and _is_scalar(value):
            yield PARAM + header, _encoded(_as_text(value))


def _is_scalar(value: Any) -> bool:
    return isinstance(value, str | int | Decimal)


def _as_text(value: str | int | Decimal) -> str:
    if isinstance(value, Decimal) and value.adjusted() < _LONGEST_NUMBER:
        return str(int(value) if value == value.to_integral_value() else value)
    return str(value).lower() if isinstance(value, bool) else str(value)


def _encoded(text: str) -> str:
    is_plain = text.isascii() and text.isprintable() and text == text.strip()
    if is_plain and not _ENCODED.fullmatch(text):
        return text
    return f"=?base64?{b64encode(text.encode(errors='replace')).decode()}?="


def _decoded(value: str) -> str:
    with suppress(ValueError):
        if found := _ENCODED.fullmatch(value):
            return b64decode(found[1], validate=True).decode()
    return value
