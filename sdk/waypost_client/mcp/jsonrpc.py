"""MCP's messages. A client's is read strictly, so that the server cannot read it in another way."""

import json
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from waypost_client import exact
from waypost_client.records import Json

CALL = "tools/call"
CANCELLED = "notifications/cancelled"
VERSION = "io.modelcontextprotocol/protocolVersion"
PARSE_ERROR, INVALID_REQUEST, INTERNAL_ERROR, HEADER_MISMATCH = -32700, -32600, -32603, -32020

LONGEST_MESSAGE = 64 * 2**20
TOO_LONG = f"A message is longer than {LONGEST_MESSAGE // 2**20} MB, the most that is relayed."
BOM = b"\xef\xbb\xbf"

_ENVELOPE = ("jsonrpc", "id", "method", "params")
_CALL_PARAMS = ("name", "arguments", "task", "requestState", "inputResponses")
_ID, _JSONRPC = rb'"id"\s*:\s*(-?\d{1,30}|"[^"\\]*")', rb'"jsonrpc"\s*:\s*"2\.0"'
_ID_FIRST = re.compile(rb"\A\s*\{\s*(?:%b\s*,\s*)?%b" % (_JSONRPC, _ID))
_ID_LAST = re.compile(rb",\s*%b\s*(?:,\s*%b\s*)?\}\s*\Z" % (_ID, _JSONRPC))

Id = str | int | Decimal


class Malformed(Exception):
    """A message of the client's that is not relayed."""

    def __init__(self, why: str, id: Id | None = None, code: int = INVALID_REQUEST) -> None:
        super().__init__(f"waypost-mcp did not relay this message, and nothing ran. {why}")
        self.answer = error(id, str(self), code)


class NoAnswer(Exception):
    """The server cannot be reached, or has ended. `error` is its own JSON-RPC error, if any."""

    def __init__(self, why: str, error: Json | None = None) -> None:
        super().__init__(why)
        self.error = error


@dataclass(frozen=True)
class Message:
    """One on its way to the server."""

    raw: bytes
    body: Json
    # Whether the gateway asks for itself, and whether a reviewer changed the arguments.
    is_own: bool = False
    is_edited: bool = False

    @property
    def method(self) -> str | None:
        return self.body.get("method")

    @property
    def id(self) -> Id | None:
        """A request's. Notifications and answers wait for nothing, so they have none."""
        return self.body.get("id") if self.method is not None else None

    @property
    def params(self) -> Json:
        return member(self.body, "params")

    @property
    def meta(self) -> Json:
        return member(self.params, "_meta")

    @property
    def version(self) -> str | None:
        """From 2026-07-28, each request names its protocol version."""
        version = self.meta.get(VERSION)
        return version if isinstance(version, str) else None


def read(raw: bytes) -> Message:
    """Raises `Malformed`."""
    raw = raw.removeprefix(BOM)
    try:
        body = exact.loads(raw.decode())
    except ValueError as cause:
        raise Malformed(f"It is not valid JSON. {cause}", id_in(raw), PARSE_ERROR) from None
    if not isinstance(body, dict):
        raise Malformed("Send one JSON object at a time. Batches are not supported.")
    if fault := _fault_in(body):
        raise Malformed(fault, as_id(body.get("id")) if "method" in body else None)
    return Message(raw, body)


def _fault_in(body: Json) -> str | None:
    if fault := _misspelt(body, _ENVELOPE):
        return fault
    if "method" not in body:
        return None if "result" in body or "error" in body else "It has no method."
    if not isinstance(method := body["method"], str):
        return "Its method must be text."
    if "id" in body and as_id(body["id"]) is None:
        return "Its id must be text or a number."
    if method != CALL:
        return _misspelt([method], [CALL])
    params = member(body, "params")
    if "id" not in body:
        return "A tool call must have an id."
    if not isinstance(params.get("name"), str):
        return "A tool call must have the tool's name, as text."
    if not isinstance(params.get("arguments"), dict | None):
        return "A tool call's arguments must be an object."
    return _misspelt(params, _CALL_PARAMS)


def _misspelt(names: Iterable[str], known: Collection[str]) -> str | None:
    """Words about the first name that is nearly a known one."""
    spellings = {folded(each): each for each in known}
    for name in names:
        if name not in known and (meant := spellings.get(folded(name))):
            return f"It has {name!r}, which a server could take for {meant!r}."
    return None


def folded(name: str) -> str:
    """As a lenient server reads it. Go ignores the case of a key, and C stops at a NUL."""
    return name.partition("\0")[0].strip().casefold()


def ambiguous(arguments: Json, schema: Json | None) -> str | None:
    """Words about a key that a server could take for another. A rule on `to` does not see `To`.

    Servers are lenient about the names of fields. Any other key inside an argument is data, such
    as a variable's name. Only the tool's schema tells which is which.
    """
    fields = {name for each in _objects_in(schema) for name in member(each, "properties")}
    like_fields = set(map(folded, fields))
    for each in _objects_in(arguments):
        seen: dict[str, str] = {}
        for name in each:
            if (first := seen.setdefault(folded(name), name)) == name or {first, name} <= fields:
                continue
            if schema is None or each is arguments or folded(name) in like_fields:
                return f"A server could take its keys {first!r} and {name!r} for one."
    return _misspelt(arguments, member(schema or {}, "properties"))


def _objects_in(value: Any) -> Iterator[Json]:
    unread = [value]
    while unread:
        if isinstance(value := unread.pop(), list):
            unread += value
        elif isinstance(value, dict):
            yield value
            unread += value.values()


def skim(raw: bytes) -> Json:
    """A server's message, read quickly: fractions lose digits. Empty if it is not one."""
    text, body = raw.decode("utf-8-sig", "replace"), None
    with suppress(ValueError, RecursionError):
        try:
            body = json.loads(text, strict=False)
        except ValueError:
            # Perhaps it has an integer that is too long for `int`.
            body = json.loads(text, strict=False, parse_int=Decimal)
    return body if isinstance(body, dict) else {}


def id_in(raw: bytes) -> Id | None:
    """The id of a message that cannot be read whole, if it stands first or last."""
    found = _ID_FIRST.search(raw[:1000]) or _ID_LAST.search(raw[-1000:])
    return as_id(skim(b'{"id":%b}' % found[1]).get("id")) if found else None


def as_id(value: Any) -> Id | None:
    if isinstance(value, float):
        return Decimal(repr(value))
    return value if isinstance(value, Id) and not isinstance(value, bool) else None


def member(value: Json, name: str) -> Json:
    """The object of that name, or an empty one."""
    found = value.get(name)
    return found if isinstance(found, dict) else {}


def written(**fields: Any) -> bytes:
    """In ASCII, so it has nothing that could be taken for the end of a line."""
    return exact.dumps({"jsonrpc": "2.0", **fields}).encode()


def error(id: Id | None, text: str, code: int = INTERNAL_ERROR) -> bytes:
    return written(id=id, error={"code": code, "message": text})


def tool_error(call: Message, text: str) -> dict[str, Any]:
    """A result that the model reads. Without `isError`, clients want structured content too."""
    kind = {"resultType": "complete"} if call.version else {}
    return {"content": [{"type": "text", "text": text}], "isError": True, **kind}
