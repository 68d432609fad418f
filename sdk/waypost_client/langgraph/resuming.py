"""The resume rule: take a thread as far as it can go, from wherever it stopped.

It does no I/O, so that the sync and async graphs share it. It yields a `Run` and is sent the
thread's state afterwards, or yields one of the client's calls and is sent its result.

LangGraph gives a repeated answer to a node's first interrupt to that node's next one. So no answer
is sent to a node that may have it already.
"""

from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from langgraph.types import Command, StateSnapshot

from waypost_client import parking
from waypost_client.exchanging import Call
from waypost_client.langgraph import local_times
from waypost_client.langgraph.keys import approvals_for
from waypost_client.langgraph.local_times import LocalTime
from waypost_client.langgraph.pauses import Pause, pauses_in
from waypost_client.langgraph.questions import CannotResume, NoAnswer
from waypost_client.progress import Progress
from waypost_client.records import Approval, Json

# In a checkpoint's metadata: the keys of the decisions that led to it.
_ACTED_ON = "waypost_acted_on"


@dataclass
class Run:
    # None goes on with no new answer.
    command: Command[Any] | None
    metadata: dict[str, Any]
    # A node's refusal of its answer, of a kind that can be mended.
    refusal: Exception | None = None

    @contextmanager
    def noting_refusal(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if not local_times.refuses_a_zone(error):
                raise
            self.refusal = error


Steps = Generator[Run | Call[Any], Any, Progress]


def advance(state: StateSnapshot, thread: str, fields: Json) -> Steps:
    if state.created_at is None:
        raise ValueError(f"The thread {thread!r} has not begun: invoke the graph first.")
    acted_on: set[str] = set()
    progress = yield from _go_on(state, {"run": thread, **fields}, acted_on)
    # The process that wrote the checkpoint may have died before it came this far.
    acted_on.update(str((state.metadata or {}).get(_ACTED_ON, "")).split())
    # Last, because it ends a webhook's retries, which may be all that wakes the thread again.
    yield parking.acknowledge(sorted(acted_on))
    return progress


def _go_on(state: StateSnapshot, fields: Json, acted_on: set[str]) -> Steps:
    """Adds to `acted_on` the key of each decision that has had its effect."""
    has_run = False
    local: set[LocalTime] = set()
    while state.tasks:
        pauses = pauses_in(state)
        if has_run and not pauses:
            raise CannotResume(f"The graph paused at {state.next} without calling interrupt().")
        asked: list[list[Approval]] = []
        for pause in pauses:
            asked.append((yield approvals_for(pause, fields)))
        approvals = [approval for group in asked for approval in group]
        # All are answered together, since any run makes every paused node run again.
        if pending := [each for each in approvals if each.decision is None]:
            acted_on.difference_update(each.key for each in approvals)
            return Progress("waiting", pending=pending)

        acted_on.update(each.key for each in approvals)
        answers, refusals = _answers(pauses, asked)
        if refusals and not answers:
            return Progress("stopped", reason=refusals[0].reason)

        for time in local:
            if time.interrupt_id in answers:
                answers[time.interrupt_id] = time.put_in(answers[time.interrupt_id])
        if not has_run and any(pause.may_be_answered for pause in pauses):
            # A run with no answers brings the state up to date with what the nodes already have.
            answers = {}
        command: Command[Any] | None = Command(resume=answers) if answers else None
        run = Run(command, {_ACTED_ON: " ".join(sorted(acted_on))})
        state, has_run = (yield run), True
        if run.refusal:
            if (wanted := local_times.wanted_by(run.refusal, state)) <= local:
                raise run.refusal
            # As after any failure, other nodes may have taken their answers.
            local, has_run = local | wanted, False
        elif any(pause.interrupt_id in answers for pause in pauses_in(state)):
            raise CannotResume("The graph asked again for an answer that it had been given.")
    return Progress("finished", result=state.values)


def _answers(
    pauses: Sequence[Pause], asked: Sequence[Sequence[Approval]]
) -> tuple[dict[str, Any], list[NoAnswer]]:
    answers, refusals = {}, []
    for pause, approvals in zip(pauses, asked, strict=True):
        decisions = [each.decision for each in approvals if each.decision is not None]
        answer = pause.question.answer(decisions)
        if isinstance(answer, NoAnswer):
            refusals.append(answer)
        else:
            answers[pause.interrupt_id] = answer
    return answers, refusals
