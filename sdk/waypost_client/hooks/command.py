"""`waypost-hook`: exactly one answer, in time.

Every agent runs the call if its hook crashes or is late. So the work is done in other threads,
while this one waits for the first of their result, a signal and the clock. Nothing that is imported
here needs another package, so even a broken installation can deny.
"""

import json
import os
import signal
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Thread
from typing import Any, NoReturn, TextIO, TypeVar

from waypost_client.errors import WaypostError
from waypost_client.hooks import options
from waypost_client.hooks.agents import Agent, sender_of

T = TypeVar("T")

_LONGEST_INPUT = 16 * 1024 * 1024
_SIGNALS = ("SIGTERM", "SIGINT", "SIGHUP")
_HELP = {"-h", "--help"}
# For when there can be no answer in JSON. All four agents block on this status.
_BLOCK = 2


class _Watch:
    def __init__(self) -> None:
        self.started = time.monotonic()
        # Its `put` is safe in a signal's handler.
        self._outcomes: SimpleQueue[Any] = SimpleQueue()
        for each in signal.Signals:
            if each.name in _SIGNALS:
                signal.signal(each, self._stop)

    def run(self, work: Callable[[], T], seconds: float, if_late: str) -> T:
        """Raises if the work does, on a signal, and `seconds` after the hook started."""
        Thread(target=self._perform, args=[work], daemon=True).start()
        left = max(0, self.started + seconds - time.monotonic())
        try:
            outcome: T = self._outcomes.get(timeout=left)
        except Empty:
            raise WaypostError(f"{if_late} within {seconds:g} seconds.") from None
        if isinstance(outcome, BaseException):
            raise outcome
        return outcome

    def _perform(self, work: Callable[[], object]) -> None:
        try:
            self._outcomes.put(work())
        except BaseException as error:
            self._outcomes.put(error)

    def _stop(self, number: int, _: object) -> None:
        name = signal.Signals(number).name
        self._outcomes.put(WaypostError(f"waypost-hook was stopped by {name}."))


def main() -> NoReturn:
    watch, arguments = _Watch(), sys.argv[1:]
    agent, event = options.agent_in(arguments), None
    try:
        if for_a_person := {*_HELP, "--print-config"}.intersection(arguments):
            if (event := _event_if_any(watch)) is None:
                _exit(*_explain(arguments))
            raise WaypostError(f"Take {min(for_a_person)} out of the command in the settings.")
        sent = watch.run(_read_input, options.SHORTEST_LIMIT, "waypost-hook's input did not end")
        event = _event_in(sent)
        given = options.parse(arguments)
        _exit(watch.run(lambda: _ask(sent, given, watch), given.limit, "Waypost did not answer"))
    except BaseException as error:
        _exit(*_denial(sender_of(event, agent), event, error))


def _read_input() -> bytes:
    if os.isatty(0):
        return b""
    sent = sys.stdin.buffer.read(_LONGEST_INPUT + 1)
    if len(sent) > _LONGEST_INPUT:
        raise WaypostError("The call is over 16 MB, which is too large to review.")
    return sent


def _event_in(sent: bytes) -> object:
    with suppress(ValueError, RecursionError, AttributeError):
        return json.loads(sent).get("hook_event_name")
    return None


def _event_if_any(watch: _Watch) -> object:
    """An agent sends its event at once. A script's stdin may stay open, with nothing on it."""
    with suppress(WaypostError, OSError, AttributeError):
        return _event_in(watch.run(_read_input, 1, "No input"))
    return None


def _ask(sent: bytes, given: options.Options, watch: _Watch) -> str:
    from waypost_client.hooks.approval import answer

    return answer(sent, given, watch.started)


def _denial(agent: Agent | None, event: object, error: BaseException) -> tuple[str, str, int]:
    cause = str(error) if isinstance(error, WaypostError) else f"{type(error).__name__}: {error}"
    # The words of `tools.messages`, whose import may be what has failed.
    reason = (
        f"This call was not run, because it could not be approved. {cause}\n"
        "Tell the user. Do not reach the same effect in another way."
    )
    if agent is None:
        return json.dumps({"decision": "block", "reason": reason}), reason, _BLOCK
    # After Gemini CLI's last turn, a denial would make the model try again without end.
    denial = {"systemMessage": cause} if event == "AfterAgent" else agent.deny(reason)
    return json.dumps(denial), "", 0


def _explain(arguments: Sequence[str]) -> tuple[str, str, int]:
    if _HELP.intersection(arguments):
        return options.usage().rstrip(), "", 0
    try:
        given = options.parse(arguments)
    except WaypostError as error:
        return "", str(error), _BLOCK
    settings = given.settings(str(Path(sys.argv[0]).absolute()))
    where = (
        f"Add this to {given.agent.settings_file}. "
        "Start the agent with WAYPOST_URL and WAYPOST_TOKEN set."
    )
    return json.dumps(settings, indent=2), where, 0


def _exit(output: str, remark: str = "", status: int = 0) -> NoReturn:
    """At once, since a thread may still be waiting for stdin or for Waypost."""
    if not _print(output, sys.stdout):
        # An agent takes no answer, or half of one, as leave to run the call as it was asked.
        remark, status = "This call was not run. waypost-hook could not print its answer.", _BLOCK
    _print(remark, sys.stderr)
    os._exit(status)


def _print(text: str, stream: TextIO | None) -> bool:
    """In UTF-8, whatever Python's settings say. Gives whether all of it was written."""
    if not text:
        return True
    if stream is None:
        return False
    try:
        with open(stream.fileno(), "wb", closefd=False) as file:
            file.write(f"{text}\n".encode(errors="replace"))
    except OSError:
        return False
    return True
