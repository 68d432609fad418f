"""The coding agents: what each sends to a hook, the answers that it obeys, and its settings."""

from abc import ABC, abstractmethod
from decimal import Decimal
from typing import Any

from waypost_client.records import Json


class Agent(ABC):
    # As `--agent` has it, and the draft's `server`.
    name: str
    # The event before a tool runs.
    event: str
    settings_file: str
    # Below the time limit that the agent gives a hook whose settings name none.
    default_wait: float
    session_field = "session_id"

    @abstractmethod
    def deny(self, reason: str) -> Json: ...

    @abstractmethod
    def allow(self) -> Json | None:
        """None is to print nothing."""

    @abstractmethod
    def allow_edited(self, arguments: Json, note: str) -> Json: ...

    @abstractmethod
    def settings(self, command: str, seconds: int) -> Json: ...

    def obstacle(self, asked: Json, approved: Json) -> str:
        """Why it would not run exactly what a reviewer has edited. Empty if it would."""
        if rounded := _rounded_in(approved):
            return f"The agent would round the number {rounded[0]}."
        return ""

    def _for_every_tool(self, hook: Json) -> Json:
        return {"hooks": {self.event: [{"matcher": "*", "hooks": [{"type": "command", **hook}]}]}}


class ClaudeCode(Agent):
    name = "claude-code"
    event = "PreToolUse"
    settings_file = "~/.claude/settings.json"
    default_wait = 540

    def deny(self, reason: str) -> Json:
        return self._answer("deny", permissionDecisionReason=reason)

    def allow(self) -> Json | None:
        return self._answer("allow")

    def allow_edited(self, arguments: Json, note: str) -> Json:
        return self._answer("allow", updatedInput=arguments, additionalContext=note)

    def settings(self, command: str, seconds: int) -> Json:
        return self._for_every_tool({"command": command, "timeout": seconds, "onFailure": "block"})

    def _answer(self, decision: str, **fields: Any) -> Json:
        output = {"hookEventName": self.event, "permissionDecision": decision, **fields}
        return {"hookSpecificOutput": output}


class Codex(ClaudeCode):
    """It takes Claude Code's answers, but runs the call if one has a field that it lacks."""

    name = "codex"
    settings_file = "~/.codex/hooks.json"

    def allow(self) -> None:
        """An "allow" without an edit is an error."""

    def settings(self, command: str, seconds: int) -> Json:
        return self._for_every_tool({"command": command, "timeout": seconds})

    def obstacle(self, asked: Json, approved: Json) -> str:
        # It shows its shell and patch tools as a `command` alone, and takes only that back.
        if list(asked) == ["command"] and list(approved) != ["command"]:
            return "Codex can change only the text of `command`."
        return super().obstacle(asked, approved)


class Gemini(Agent):
    name = "gemini"
    event = "BeforeTool"
    settings_file = "~/.gemini/settings.json"
    default_wait = 50

    def deny(self, reason: str) -> Json:
        return {"decision": "deny", "reason": reason}

    def allow(self) -> Json:
        return {"decision": "allow"}

    def allow_edited(self, arguments: Json, note: str) -> Json:
        output = {"hookEventName": self.event, "tool_input": arguments}
        return {**self.allow(), "systemMessage": note, "hookSpecificOutput": output}

    def settings(self, command: str, seconds: int) -> Json:
        hook = {"name": "waypost", "command": command, "timeout": seconds * 1000}
        return self._for_every_tool(hook)

    def obstacle(self, asked: Json, approved: Json) -> str:
        if removed := _removed_from(asked, approved):
            return f"Gemini CLI merges an edit into the call, so it cannot remove `{removed[0]}`."
        return super().obstacle(asked, approved)


class Cursor(Agent):
    name = "cursor"
    event = "preToolUse"
    settings_file = "~/.cursor/hooks.json"
    # Cursor does not publish its limit.
    default_wait = 25
    session_field = "conversation_id"

    def deny(self, reason: str) -> Json:
        return {"permission": "deny", "agent_message": reason, "user_message": reason}

    def allow(self) -> Json:
        return {"permission": "allow"}

    def allow_edited(self, arguments: Json, note: str) -> Json:
        return {**self.allow(), "updated_input": arguments, "agent_message": note}

    def settings(self, command: str, seconds: int) -> Json:
        hook = {"command": command, "timeout": seconds, "failClosed": True}
        return {"version": 1, "hooks": {self.event: [hook]}}


AGENTS = {agent.name: agent for agent in (ClaudeCode(), Codex(), Gemini(), Cursor())}


def sender_of(event: object, named: Agent | None) -> Agent | None:
    """Who will read the answer. The event's name knows better than a mistaken `--agent`."""
    senders = (agent for agent in (named, *AGENTS.values()) if agent and agent.event == event)
    return next(senders, named)


def _removed_from(asked: Any, approved: Any) -> list[str]:
    if not (isinstance(asked, dict) and isinstance(approved, dict)):
        return []
    kept = [name for name in asked if name in approved]
    inside = [each for name in kept for each in _removed_from(asked[name], approved[name])]
    return [name for name in asked if name not in approved] + inside


def _rounded_in(value: Any) -> list[int | Decimal]:
    """The numbers that change when they are read as doubles, as JavaScript reads them."""
    if isinstance(value, dict | list):
        members = value.values() if isinstance(value, dict) else value
        return [number for member in members for number in _rounded_in(member)]
    if isinstance(value, int | Decimal) and Decimal(repr(float(Decimal(value)))) != value:
        return [value]
    return []
