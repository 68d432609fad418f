"""Attempts at steps: the only place where users' code is called.

The code runs in a new thread, and the caller's thread is its watchdog.
"""

import asyncio
import contextvars
import inspect
import logging
from collections.abc import Awaitable, Callable, Mapping, Sequence
from concurrent import futures
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import timedelta
from typing import Any

from asgiref.sync import ThreadSensitiveContext, sync_to_async

from approvals.policy.durations import spell
from approvals.problems import quoted
from approvals.work.threads import in_thread
from runs import stopwatch
from runs.attachments import StorageOutage
from runs.definition.attachments import FIELD, Attachment, CannotAttach, read_attachments
from runs.definition.context import Context
from runs.definition.flows import Flow
from runs.definition.steps import MOST_ITEMS, Agent, Approval, Choice, Each, Fatal, Loop, Step
from runs.outcomes import CANNOT_STORE, Failed, Outcome, Paused, Succeeded
from runs.planner.advancing import LARGEST_GATHERED
from runs.planner.attempts import allowance_ms
from runs.planner.checkpoints import Checkpoint
from runs.results import NotStorable, as_fields, as_message, as_result, describe, text_of
from runs.stopwatch import Stopwatch

logger = logging.getLogger(__name__)

# An approval step has one gate, which needs no name.
ONLY_GATE = ""
# Keeps a wait from spinning while the stopwatch stands just short of the limit.
_SHORTEST_WAIT_SECONDS = 0.01
# The watchdog is not told when the next attempt begins, which may have a shorter timeout.
_LONGEST_WAIT_SECONDS = 1.0


@dataclass(frozen=True)
class Attempt:
    flow: Flow
    step: Checkpoint
    ctx: Context
    # Given the step, its message and the fields for its approvals.
    run_agent: Callable[[Agent, Any, Mapping[str, Any]], Awaitable[Outcome]]
    # Stores the files for an approval, and gives their ids.
    attach: Callable[[Sequence[Attachment]], list[str]]
    # How long code that cannot be interrupted may still settle, once it has timed out.
    grace_seconds: float = 0
    # Called last, in each thread in which the code ran.
    clean_up: Callable[[], None] = lambda: None
    # Given code that has outlasted its timeout and its grace, and still holds its thread.
    abandon: Callable[[futures.Future[Any]], None] = lambda _: None
    # The code runs in this, so what it sets in context variables reaches no other attempt.
    context: contextvars.Context = field(default_factory=contextvars.copy_context)


def perform(
    first: Attempt, then: Callable[[Outcome, int], Attempt | None] = lambda *_: None
) -> tuple[Outcome, int]:
    """The outcome of the last attempt, and the milliseconds that count against timeouts.

    `then` gets both after each attempt that succeeds, and may give another for the same thread.
    """
    timed = _Timed(first)

    def one_after_another() -> tuple[Outcome, int]:
        nonlocal timed
        while True:
            outcome, took_ms = timed.run()
            if not (isinstance(outcome, Succeeded) and (following := then(outcome, took_ms))):
                return outcome, took_ms
            timed = _Timed(following)

    work = in_thread(one_after_another)
    while wait := timed.next_wait():
        if futures.wait([work], wait).done:
            return work.result()
    # A thread cannot be stopped. Waiting keeps a retry or a compensation from overtaking it.
    if futures.wait([work], timed.attempt.grace_seconds).not_done:
        timed.attempt.abandon(work)
    return timed.out_of_time()


class _Timed:
    def __init__(self, attempt: Attempt) -> None:
        self.attempt, self._watch = attempt, Stopwatch()
        self._allowed_ms = allowance_ms(attempt.flow.outline, attempt.step)
        self._seconds = self._allowed_ms / 1000

    def run(self) -> tuple[Outcome, int]:
        if self._allowed_ms <= 0:
            return self.out_of_time()
        outcome = self.attempt.context.run(_outcome_of, self.attempt, self._watch, self._seconds)
        # For good, so that this thread and the watchdog agree on whether it ended in time.
        self._watch.pause()
        took = self._watch.seconds()
        return (outcome, int(took * 1000)) if took < self._seconds else self.out_of_time()

    def next_wait(self) -> float:
        return min(_next_wait(self._watch, self._seconds), _LONGEST_WAIT_SECONDS)

    def out_of_time(self) -> tuple[Outcome, int]:
        if self._allowed_ms <= 0:
            return Failed("No time was left for it."), 0
        after = spell(timedelta(seconds=self._seconds))
        return Failed(f"It timed out after {after}.", unknown=True), self._allowed_ms


def _next_wait(watch: Stopwatch, seconds: float) -> float:
    """How long to wait before reading the stopwatch again, or 0 if the time is up."""
    left = seconds - watch.seconds()
    return max(left, _SHORTEST_WAIT_SECONDS) if left > 0 else 0


async def _cleanly(attempt: Attempt, work: Awaitable[Any]) -> Any:
    """Django's async ORM runs in a thread. This gives the step its own, and cleans up there too."""
    async with ThreadSensitiveContext():
        try:
            return await work
        finally:
            await sync_to_async(_clean_up)(attempt)


def _clean_up(attempt: Attempt) -> None:
    try:
        attempt.clean_up()
    except Exception:
        logger.exception("Cleaning up after a step failed.")


async def _in_time(work: Awaitable[Any], watch: Stopwatch, seconds: float) -> Any:
    task = asyncio.ensure_future(work)
    while not task.done() and (wait := _next_wait(watch, seconds)):
        await asyncio.wait([task], timeout=wait)
    if not task.done():
        task.cancel()
        await asyncio.wait([task])
        raise TimeoutError
    return task.result()


def _outcome_of(attempt: Attempt, watch: Stopwatch, seconds: float) -> Outcome:
    stopwatch.current.set(watch)
    try:
        outcome = _call(attempt, watch, seconds)
    except NotStorable as error:
        outcome = Failed(str(error), fatal=True, unknown=True)
    except CannotAttach as error:
        outcome = Failed(str(error), fatal=True)
    except StorageOutage as error:
        outcome = Failed(f"{CANNOT_STORE} {error}.", excused=True)
    # Also SystemExit and its like, which must end this step and nothing else.
    except BaseException as error:
        is_fatal = isinstance(error, Fatal)
        outcome = Failed(text_of(error) if is_fatal else describe(error), is_fatal)
        # Writing a traceback reads the exception's attributes, which a user's class may break.
        with suppress(BaseException):
            logger.warning("A step raised %s.", type(error).__name__, exc_info=not is_fatal)
    _clean_up(attempt)
    if isinstance(outcome, Failed):
        return replace(outcome, error=as_message(outcome.error))
    return outcome


def _call(attempt: Attempt, watch: Stopwatch, seconds: float) -> Outcome:
    def finished(value: Any) -> Any:
        is_async = inspect.isawaitable(value)
        return (
            asyncio.run(_cleanly(attempt, _in_time(value, watch, seconds))) if is_async else value
        )

    def value_of(given: Any) -> Any:
        return finished(given(attempt.ctx)) if callable(given) else given

    def values_of(fields: Mapping[str, Any]) -> dict[str, Any]:
        return as_fields({name: value_of(given) for name, given in fields.items() if name != FIELD})

    def with_files(outcome: Outcome, fields: Mapping[str, Any]) -> Outcome:
        """Last, so that an agent's gate can show what the agent has just made."""
        gates = outcome.gates if isinstance(outcome, Paused) else {}
        is_asking = any(gate not in attempt.step.approvals for gate in gates)
        if not (is_asking and (files := read_attachments(value_of(fields.get(FIELD))))):
            return outcome
        ids = attempt.attach(files)
        return Paused({gate: {**asked, FIELD: ids} for gate, asked in gates.items()})

    match attempt.flow.steps[attempt.step.step_name]:
        case Step(compensate=undo) | Agent(compensate=undo) if attempt.step.is_compensation:
            value_of(undo)
            return Succeeded(None)
        case Step(function=function):
            return Succeeded(as_result(value_of(function)))
        case Agent() as agent:
            message = attempt.ctx.input if agent.input is None else value_of(agent.input)
            outcome = finished(attempt.run_agent(agent, message, values_of(agent.fields)))
            return with_files(_storable(outcome), agent.fields)
        case Approval(name=name, fields=fields):
            return with_files(Paused({ONLY_GATE: {"title": name, **values_of(fields)}}), fields)
        case Each(items=items):
            return _items(value_of(items))
        case Choice(on=on, branches=branches):
            return _branch_number(value_of(on), list(branches))
        case Loop(until=until):
            answer = value_of(until)
            if isinstance(answer, bool):
                return Succeeded(answer)
            return Failed(f"`until` returned {quoted(repr(answer))}, not a boolean.")
    raise AssertionError(f"{attempt.step.path} has no code to run.")


def _storable(outcome: Outcome) -> Outcome:
    if isinstance(outcome, Succeeded):
        return replace(outcome, result=as_result(outcome.result))
    if isinstance(outcome, Paused):
        return Paused({gate: as_fields(fields) for gate, fields in outcome.gates.items()})
    return outcome


def _items(items: Any) -> Outcome:
    if not isinstance(items, list | tuple | range):
        return Failed(f"`items` must give a list, not a {type(items).__name__}.")
    if len(items) > MOST_ITEMS:
        return Failed(f"`items` gave {len(items):,} items, and the limit is {MOST_ITEMS:,}.")
    return Succeeded(as_result(list(items), LARGEST_GATHERED))


def _branch_number(label: Any, labels: list[Any]) -> Outcome:
    if label in labels:
        return Succeeded(labels.index(label) + 1)
    return Failed(f"`on` returned {quoted(label)}, but its branches are {labels}.")
