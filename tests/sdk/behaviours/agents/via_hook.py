"""An agent that treats `waypost-hook` as Claude Code does. It makes a waiting call again."""

import json
import subprocess
import sys
from pathlib import Path
from uuid import uuid4

from tests.support import scripted_agents as scripted

HOOK = [Path(sys.executable).with_name("waypost-hook"), "--agent", "claude-code", "--editable"]


def attempt(arguments):
    """What the model is told, or None if the call is to be made again."""
    event = {
        "hook_event_name": "PreToolUse",
        "session_id": scripted.RUN_ID,
        "tool_use_id": uuid4().hex,
        "tool_name": "refund",
        "tool_input": arguments,
    }
    command = [*HOOK, "--wait", "100" if scripted.WAIT else "0"]
    printed = subprocess.check_output(command, input=json.dumps(event), text=True)
    answer = json.loads(printed)["hookSpecificOutput"]
    if answer["permissionDecision"] == "allow":
        result = scripted.refund(**answer.get("updatedInput", arguments))
        return f"{result} {answer.get('additionalContext', '')}"
    reason = answer["permissionDecisionReason"]
    return None if "call again with exactly the same arguments" in reason else reason


calls = scripted.calls()
told = json.loads(scripted.load() or "null") or [None] * len(calls)
told = [earlier or attempt(arguments) for earlier, arguments in zip(told, calls, strict=True)]
scripted.save(json.dumps(told))
if all(told):
    scripted.say_finished("\n".join(told))
else:
    scripted.say_waiting()
