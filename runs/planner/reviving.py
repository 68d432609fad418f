"""Letting a failed run go on from the step that failed, provided that nothing of it was undone.

Whatever the failure stopped in other branches goes on too. No step that finished runs again.
"""

from collections.abc import Iterator
from functools import partial

from runs.definition.outline import Kind
from runs.planner import advancing, joins
from runs.planner.checkpoints import Checkpoint, RunStatus, StepStatus, below, enclosing_branches
from runs.planner.turn import Turn

_STOPPED = (StepStatus.FAILED, StepStatus.CANCELLED)
_GROUPS = (Kind.PARALLEL, Kind.EACH, Kind.LOOP, Kind.CHOICE)


class CannotRevive(Exception):
    """Raised before anything has changed."""


def plan(turn: Turn) -> list[Checkpoint]:
    """What would go on, or `CannotRevive`. It changes nothing."""
    run = turn.ledger.run
    if run.status != RunStatus.FAILED:
        raise CannotRevive(f"It is {run.status.replace('_', ' ')}, not failed.")
    if turn.ledger.has_undone_a_step():
        raise CannotRevive("Some of its steps have been undone. Start a new run instead.")
    return list(_interrupted_in(turn, advancing.the_whole_run()))


def revive(turn: Turn) -> None:
    run, interrupted = turn.ledger.run, plan(turn)
    run.status, run.outcome, run.error, run.ended_at = RunStatus.RUNNING, None, None, None
    for checkpoint in interrupted:
        _reopen(turn, checkpoint)
    if not any(_was_abandoned(turn, step) for step in turn.ledger.with_effects("")):
        run.not_undone = None


def _interrupted_in(turn: Turn, branch: Checkpoint) -> Iterator[Checkpoint]:
    """The step that the branch had reached, and all that is to go on inside it."""
    nodes = joins.steps_of(turn.node(branch), branch) if branch.path else turn.outline.steps
    step = turn.ledger.get_many([below(branch.path, node.name) for node in nodes])[-1]
    if step.status == StepStatus.CANCELLED and step.approvals:
        raise CannotRevive(f"It withdrew the approval of {step.path!r}. Start a new run instead.")
    if step.status == StepStatus.FAILED and step.limit_ms and step.worked_ms >= step.limit_ms:
        raise CannotRevive(f"The branch of {step.path!r} has used up its timeout.")
    yield step
    if step.status in _STOPPED and _has_branched(step):
        for inner in _branches_to_reopen(turn, step):
            yield inner
            if inner.began_at:
                yield from _interrupted_in(turn, inner)


def _has_branched(step: Checkpoint) -> bool:
    return step.kind in _GROUPS and bool(step.started or step.total or step.result == [])


def _branches_to_reopen(turn: Turn, group: Checkpoint) -> list[Checkpoint]:
    stopped = [
        each
        for each in turn.ledger.having(_STOPPED, group.path)
        if each.parent == group.path and each.kind == Kind.BRANCH
    ]
    cancelled = [each for each in stopped if each.status == StepStatus.CANCELLED]
    if group.status == StepStatus.CANCELLED:
        return cancelled
    failed = [each for each in stopped if each.status == StepStatus.FAILED]
    is_join = group.kind in (Kind.PARALLEL, Kind.EACH)
    if not failed or (is_join and not joins.is_lost(turn.node(group), group)):
        # Such as a loop at its ceiling, which must not get a round more than the flow allows.
        raise CannotRevive(f"Trying {group.path!r} again would change nothing. {group.error}")
    # Only the failure that lost the join: the others have given their room to later branches.
    return [max(failed, key=lambda each: each.ended or 0), *cancelled]


def _reopen(turn: Turn, checkpoint: Checkpoint) -> None:
    checkpoint.unwinding = None
    if checkpoint.status == StepStatus.SUCCEEDED:
        # It finished after the run had failed, so what follows it never began.
        turn.agenda.append(partial(advancing.after_step, turn, checkpoint))
        return
    if checkpoint.kind == Kind.BRANCH and checkpoint.status == StepStatus.FAILED:
        turn.ledger.get(checkpoint.parent).failed -= 1
    checkpoint.ended = checkpoint.ended_at = checkpoint.error = None
    checkpoint.failures = 0
    if checkpoint.kind == Kind.BRANCH:
        checkpoint.release(StepStatus.OPEN if checkpoint.began_at else StepStatus.QUEUED)
    elif not _has_branched(checkpoint):
        advancing.set_going(turn, turn.node(checkpoint), checkpoint)
    elif checkpoint.kind == Kind.LOOP and _is_between_rounds(turn, checkpoint):
        checkpoint.release(StepStatus.DUE, turn.now)
    else:
        checkpoint.release(StepStatus.OPEN)


def _is_between_rounds(turn: Turn, loop: Checkpoint) -> bool:
    return turn.ledger.get(below(loop.path, loop.started)).status == StepStatus.SUCCEEDED


def _was_abandoned(turn: Turn, step: Checkpoint) -> bool:
    around = turn.ledger.get_many(enclosing_branches(step.path)[:-1])
    return any(branch.status in _STOPPED for branch in around)
