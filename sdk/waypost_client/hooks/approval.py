"""From an agent's event, through an approval, to the agent's answer."""

import time
from typing import Any

from waypost_client import calls, exact
from waypost_client.errors import WaypostError
from waypost_client.hooks import views
from waypost_client.hooks.agents import Agent
from waypost_client.hooks.connection import Connection
from waypost_client.hooks.options import Options
from waypost_client.records import Approval, Json
from waypost_client.tools import messages
from waypost_client.tools.calls import ToolCall
from waypost_client.tools.permits import NotRun, Permit, hold
from waypost_client.values import storable

# Enough for a restart. In a longer outage, each call would hang for the whole of `--wait`.
_PATIENCE = 10
# No agent sends a tool's schema.
_ANY_ARGUMENTS = {"type": "object"}
# A model words these anew each time, which would make it another call.
_REWORDED = ("description", "instruction")


class _ForElsewhere(Exception):
    """A person approved this call, but was shown another working directory."""


def answer(sent: bytes, options: Options, started: float) -> str:
    """What to print. Any error that it raises is a denial too."""
    agent = options.agent
    event = _event(sent, agent)
    call = ToolCall(_text(event, "tool_name"), _arguments(event), agent.name, schema=_ANY_ARGUMENTS)
    try:
        permit = _permit(call, event, options, until=started + options.hold)
    except NotRun as refusal:
        return exact.dumps(agent.deny(_reason(refusal, call)))
    if permit.note:
        return exact.dumps(agent.allow_edited(permit.call.arguments, permit.note))
    return exact.dumps(allowed) if (allowed := agent.allow()) else ""


def _permit(call: ToolCall, event: Json, options: Options, until: float) -> Permit:
    session = _text(event, options.agent.session_field)
    directory = storable(str(event.get("cwd") or ""))
    fields = {
        "policy": options.policy,
        "editable": options.editable,
        "title": views.title(call),
        "draft": views.draft(call, is_editable=options.editable),
        "context": views.context(call, event, session),
        "metadata": {"cwd": directory},
    }
    waypost = Connection(patience=min(_PATIENCE, options.limit / 2))

    def check(approval: Approval) -> None:
        """Before it is redeemed, so that the record never says that it may have run."""
        if not (decision := approval.decision) or decision.rule:
            return
        if decision.metadata.get("cwd") != directory:
            raise _ForElsewhere
        approved = decision.draft.data["arguments"]
        if decision.edited and (why := options.agent.obstacle(call.arguments, approved)):
            waypost.perform(calls.ack(approval, result="failed", detail=f"It was not run. {why}"))
            raise NotRun(messages.not_applied(why, approved), "refused", approval)

    def held(scope: object) -> Permit:
        return waypost.perform(hold(call, scope, fields, until - time.monotonic(), watch=check))

    try:
        return held(session)
    except _ForElsewhere:
        return held([session, directory])


def _event(sent: bytes, agent: Agent) -> Json:
    try:
        event = exact.loads(sent.decode("utf-8-sig"))
    except ValueError as error:
        raise WaypostError(f"waypost-hook's input is not JSON in UTF-8. {error}") from None
    if not isinstance(event, dict):
        raise WaypostError("waypost-hook's input is not a JSON object.")
    if (name := _text(event, "hook_event_name")) != agent.event:
        raise WaypostError(
            f"waypost-hook --agent {agent.name} answers only {agent.event}, "
            f"but the agent's settings run it for {name}."
        )
    return event


def _text(event: Json, field: str) -> str:
    if not isinstance(text := event.get(field), str) or not text.strip():
        raise WaypostError(f"waypost-hook's input has no text in `{field}`.")
    return text


def _arguments(event: Json) -> dict[str, Any]:
    if not isinstance(arguments := event.get("tool_input"), dict):
        raise WaypostError("waypost-hook's input has no object in `tool_input`.")
    return arguments


def _reason(refusal: NotRun, call: ToolCall) -> str:
    reworded = [name for name in _REWORDED if name in call.arguments]
    if refusal.cause == "pending" and reworded:
        return f"{refusal} Keep `{reworded[0]}` word for word too, or it is a new request."
    return str(refusal)
