"""What the programs in tests/sdk/behaviours/agents share. The suite says what they must do."""

import json
import os
import sys
from pathlib import Path

FOLDER = Path(sys.argv[1])
RUN_ID = FOLDER.name
WAIT = "--wait" in sys.argv[2:]


def calls():
    """The arguments of each call that the model makes in its first turn."""
    return json.loads((FOLDER / "calls.json").read_text())


def refund(order: int, amount: int) -> str:
    """Pay money back to a customer."""
    with (FOLDER / "ran.jsonl").open("a") as ran:
        ran.write(json.dumps({"order": order, "amount": amount}) + "\n")
    return "Refunded."


def load():
    """The text that was saved last, or None in a new run."""
    state = FOLDER / "state"
    return state.read_text() if state.exists() else None


def save(text):
    partial = FOLDER / f"state.{os.getpid()}"
    partial.write_text(text)
    partial.replace(FOLDER / "state")


def say_waiting():
    print(json.dumps({"status": "waiting"}))


def say_finished(told):
    print(json.dumps({"status": "finished", "told": told}))
