"""Running `waypost-hook` as a coding agent does, and reading its answer as that agent would."""

import json
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from uuid import uuid4

from tests.support.printed import as_a_service
from tests.support.waiting import until

PROGRAM = Path(sys.executable).with_name("waypost-hook")
EVENTS = {
    "claude-code": "PreToolUse",
    "codex": "PreToolUse",
    "gemini": "BeforeTool",
    "cursor": "preToolUse",
}
_OPTIONAL_FIELDS = {"permissionDecisionReason", "updatedInput", "additionalContext"}


@dataclass
class Answer:
    is_allowed: bool
    # The reason for a denial, or what is said about an edit.
    words: str = ""
    edit: Any = None


def read(agent, printed):
    """It fails on an answer that the agent would ignore."""
    if agent == "codex" and not printed:
        return Answer(True)
    said = json.loads(printed)
    if agent == "gemini":
        verdict, words = said["decision"], said.get("reason") or said.get("systemMessage")
        edit = said.get("hookSpecificOutput", {}).get("tool_input")
    elif agent == "cursor":
        verdict, words = said["permission"], said.get("agent_message")
        edit = said.get("updated_input")
    else:
        own = said.pop("hookSpecificOutput")
        assert (said, own.pop("hookEventName")) == ({}, "PreToolUse")
        verdict, edit = own.pop("permissionDecision"), own.get("updatedInput")
        words = own.get("permissionDecisionReason") or own.get("additionalContext")
        assert set(own) <= _OPTIONAL_FIELDS
        assert agent != "codex" or verdict == "deny" or edit is not None
    assert verdict == "allow" or (verdict == "deny" and words.strip())
    return Answer(verdict == "allow", words or "", edit)


@dataclass
class Session:
    """Of one agent. Its calls do not wait for a person unless they are given a `--wait`."""

    site: Any
    agent: str
    id: str = field(default_factory=lambda: uuid4().hex)
    variables: dict = field(default_factory=dict)

    @property
    def command(self):
        return [PROGRAM, "--agent", self.agent, "--wait", "0"]

    def event(self, tool="Bash", arguments=None, **fields):
        return {
            "hook_event_name": EVENTS[self.agent],
            "conversation_id" if self.agent == "cursor" else "session_id": self.id,
            "tool_use_id": uuid4().hex,
            "cwd": "/srv/shop",
            "tool_name": tool,
            "tool_input": {"command": "make deploy"} if arguments is None else arguments,
            **fields,
        }

    def start(self, *options, command=None):
        """With its stdin still open."""
        return subprocess.Popen(
            [*(command or self.command), *options],
            env={**as_a_service(self.site), **self.variables},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )

    def begin(self, *options, event=None):
        process = self.start(*options)
        with process.stdin:
            process.stdin.write(json.dumps(event or self.event()).encode())
        return process

    def answer_of(self, process):
        with process:
            printed = process.stdout.read()
        assert process.returncode == 0
        return read(self.agent, printed)

    def call(self, *options, event=None, command=None):
        event = self.event() if event is None else event
        sent = event if isinstance(event, bytes) else json.dumps(event).encode()
        with self.start(*options, command=command) as process:
            printed, _ = process.communicate(sent, timeout=120)
        assert process.returncode == 0
        return read(self.agent, printed)

    @property
    def asked(self):
        """Oldest first."""
        found = self.site.shop.get("/approvals?limit=50").json()["results"]
        return [each for each in reversed(found) if self.id in (each["context"] or "")]

    def decide(self, action="approve", edit=None, **fields):
        """The approval that is pending, once there is one. `edit` replaces its arguments."""
        [approval] = until(lambda: [each for each in self.asked if each["status"] == "pending"])
        if edit is not None:
            draft = approval["draft"]
            fields["draft"] = {**draft, "data": {**draft["data"], "arguments": edit}}
        assert self.site.reviewer.vote(approval, action, **fields).status_code == 200
