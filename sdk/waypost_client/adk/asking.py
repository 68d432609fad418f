"""A pause as the fields of an approval."""

import json
from collections.abc import Mapping
from typing import Any

from jsonschema import Draft202012Validator

from waypost_client.adk import internals
from waypost_client.adk.pauses import INPUT_CALL, Asks, Pause
from waypost_client.forms import JSON_BOXES, form_for, needs_wrapping
from waypost_client.tool_calls import call_draft, editable_pointers
from waypost_client.values import storable

_LONGEST_TITLE = 120
_METASCHEMA = Draft202012Validator(Draft202012Validator.META_SCHEMA)


def registration(pause: Pause, fields: Mapping[str, Any]) -> dict[str, Any]:
    """`fields` are the author's. They never replace the draft: it must show what will run."""
    given = {name: value for name, value in fields.items() if value is not None}
    given.pop("draft", None)
    editable = given.pop("editable", False)
    if pause.asks is Asks.INPUT:
        return {**_question(pause), **given, "form": form_of(pause) | JSON_BOXES}

    call = pause.gated_call
    arguments = call.args or {}
    own: dict[str, Any] = {
        "title": f"Allow {pause.event.author} to run {call.name}?",
        "draft": call_draft(call.name, arguments),
    }
    if context := _context(pause):
        own["context"] = context
    # ADK runs a confirmed node with its first arguments, whatever the answer holds.
    pointers = editable_pointers(editable, arguments)
    if pause.asks is Asks.TOOL_CONFIRMATION and pointers:
        own["editable"] = pointers
    return {**own, **given}


def form_of(pause: Pause) -> dict[str, Any]:
    return form_for(_schema(pause))


def is_wrapped(pause: Pause) -> bool:
    return needs_wrapping(_schema(pause))


def _schema(pause: Pause) -> dict[str, Any]:
    schema = pause.arguments.get("response_schema") if pause.call.name == INPUT_CALL else None
    if not (isinstance(schema, dict) and schema):
        return {"type": "string"}
    # ADK holds a node's answer to its schema, so a fault in that is left for registration to name.
    # A model's may be no schema at all, and the person can still answer in words.
    is_usable = pause.is_from_node or _METASCHEMA.is_valid(schema)
    return dict(schema) if is_usable else {"type": "string"}


def _question(pause: Pause) -> dict[str, Any]:
    if pause.call.name == INPUT_CALL:
        message, shown = str(pause.arguments.get("message") or ""), pause.arguments.get("payload")
    else:
        message, shown = "", {"tool": pause.call.name, "arguments": pause.arguments}
    line = storable(" ".join(message.split()))
    fits = 0 < len(line) <= _LONGEST_TITLE
    own: dict[str, Any] = {"title": line if fits else f"{pause.event.author} needs an answer"}
    if context := _paragraphs(pause.words, "" if fits else message):
        own["context"] = context
    if shown is not None:
        own["draft"] = {"text": shown} if isinstance(shown, str) else {"data": shown}
    return own


def _context(pause: Pause) -> str:
    request = pause.arguments.get("toolConfirmation") or {}
    hint = request.get("hint") or pause.arguments.get("message") or ""
    details = ""
    if request.get("payload") is not None:
        written = json.dumps(request["payload"], indent=2, ensure_ascii=False, default=str)
        details = f"```json\n{written}\n```"
    # ADK's own hint is addressed to a programmer, and would only puzzle a reviewer.
    return _paragraphs("" if hint.startswith(internals.STOCK_HINT) else hint, pause.words, details)


def _paragraphs(*texts: str) -> str:
    return storable("\n\n".join(text.strip() for text in texts if text.strip()))
