"""Moving forward: what begins when a step or a branch ends."""

from datetime import timedelta
from functools import partial
from typing import Any

from approvals import jsontext
from runs.definition.outline import Kind, Node, walk
from runs.planner import joins, unwinding
from runs.planner.checkpoints import Checkpoint, Milestone, RunStatus, StepStatus, below
from runs.planner.turn import Turn
from runs.results import as_message

LARGEST_GATHERED = 16 * 1024 * 1024


def the_whole_run() -> Checkpoint:
    """The outermost branch, which is not stored because the run itself stands for it."""
    return Checkpoint("", Kind.BRANCH, StepStatus.OPEN)


def begin(turn: Turn, node: Node, branch: Checkpoint, worked_ms: int) -> None:
    step = Checkpoint(
        below(branch.path, node.name),
        node.kind,
        StepStatus.OPEN,
        name=node.name,
        scope=branch.scope,
        iteration=branch.iteration,
        began=turn.ledger.run.sequence,
        began_at=turn.now,
        worked_ms=worked_ms,
        limit_ms=branch.limit_ms,
    )
    turn.ledger.add(step)
    set_going(turn, node, step)


def set_going(turn: Turn, node: Node, step: Checkpoint) -> None:
    if node.kind is Kind.PARALLEL:
        fan_out(turn, step, [None] * len(node.branches))
    elif node.kind is Kind.LOOP:
        next_iteration(turn, step)
    elif node.kind is Kind.SIGNAL and (signal := turn.ledger.take_signal(node.name)):
        succeed(turn, step, signal[0])
    elif node.kind in (Kind.SLEEP, Kind.SIGNAL):
        wake_at = turn.now + timedelta(milliseconds=node.wait_ms) if node.wait_ms else None
        step.release(StepStatus.WAITING, wake_at)
    else:
        step.release(StepStatus.DUE, turn.now)


def succeed(turn: Turn, step: Checkpoint, result: Any) -> None:
    turn.close(step, StepStatus.SUCCEEDED)
    step.result, step.published = result, step.ended
    if step.unapproved and (iteration := turn.nearest_iteration(step)):
        iteration.unapproved = True
    turn.agenda.append(partial(after_step, turn, step))


def fail(turn: Turn, step: Checkpoint, error: str) -> None:
    step.error = as_message(error)
    _pass_failure_up(turn, step, f"Step {step.path!r} failed: {step.error}")


def _pass_failure_up(turn: Turn, step: Checkpoint, cause: str) -> None:
    turn.close(step, StepStatus.FAILED)
    turn.agenda.append(partial(after_step, turn, step, cause))


def after_step(turn: Turn, step: Checkpoint, failure: str | None = None) -> None:
    branch = turn.ledger.get(step.parent) if step.parent else the_whole_run()
    if turn.ledger.run.outcome or branch.status != StepStatus.OPEN:
        return
    following = turn.outline.following.get(step.name)
    if following and not failure and not _leaves_early(turn, branch, following):
        begin(turn, following, branch, step.worked_ms)
    else:
        branch.result, branch.error, branch.worked_ms = step.result, failure, step.worked_ms
        _end_branch(turn, branch)


def _leaves_early(turn: Turn, iteration: Checkpoint, following: Node | None) -> bool:
    """An agent may cut its loop short, but never past a gate."""
    if not iteration.escalated or iteration.unapproved:
        return False
    while following:
        if any(node.kind is Kind.APPROVAL for node in walk([following])):
            return False
        following = turn.outline.following.get(following.name)
    return True


def _end_branch(turn: Turn, branch: Checkpoint) -> None:
    if not branch.path:
        if branch.error:
            unwinding.stop_run(turn, RunStatus.FAILED, branch.error)
        else:
            turn.ledger.run.outcome = RunStatus.COMPLETED
        return
    turn.close(branch, StepStatus.FAILED if branch.error else StepStatus.SUCCEEDED)
    group = turn.ledger.get(branch.parent)
    if group.status != StepStatus.OPEN:
        return
    group.worked_ms = max(group.worked_ms, branch.worked_ms)
    if branch.error:
        group.failed += 1
        unwinding.abandon(turn, branch.path)
    else:
        group.succeeded += 1

    if group.kind in (Kind.PARALLEL, Kind.EACH):
        _join(turn, group, branch)
    elif branch.error:
        _pass_failure_up(turn, group, branch.error)
    else:
        group.result, group.unapproved = branch.result, branch.unapproved
        if group.kind == Kind.CHOICE or (branch.escalated and not branch.unapproved):
            succeed(turn, group, branch.result)
        elif turn.node(group).has_until:
            group.began = turn.ledger.run.sequence
            group.release(StepStatus.DUE, turn.now)
        else:
            next_iteration(turn, group)


def choose(turn: Turn, choice: Checkpoint, number: int) -> None:
    choice.release(StepStatus.OPEN)
    _open(turn, choice, _add_branch(turn, choice, number), choice.worked_ms)


def next_iteration(turn: Turn, loop: Checkpoint) -> None:
    node = turn.node(loop)
    if node.has_round_after(loop.started):
        loop.release(StepStatus.OPEN)
        iteration = _add_branch(turn, loop, loop.started + 1)
        iteration.iteration = loop.started + 1
        _open(turn, loop, iteration, loop.worked_ms)
        return
    ceiling = f"It reached its ceiling of {node.max_iterations} iterations. {loop.error or ''}"
    loop.error = ceiling.strip()
    turn.milestones.append((Milestone.CEILING, loop.name))
    if node.continues_at_ceiling:
        succeed(turn, loop, loop.result)
    else:
        # Straight to the run, as a join must not swallow a loop that never got its answer.
        turn.close(loop, StepStatus.FAILED)
        unwinding.stop_run(turn, RunStatus.FAILED, f"Step {loop.path!r} failed: {loop.error}")


def fan_out(turn: Turn, group: Checkpoint, items: list[Any]) -> None:
    group.release(StepStatus.OPEN)
    group.total = len(items)
    branches = [_add_branch(turn, group, number) for number in range(1, len(items) + 1)]
    if group.kind == Kind.EACH:
        for branch, item in zip(branches, items, strict=True):
            branch.item, branch.scope = item, branch.path
    if joins.is_lost(turn.node(group), group):
        # With no branches, only this tells a group that found no items from one that never looked.
        group.result = []
        fail(turn, group, f"It has {len(items)} items, too few for join={turn.node(group).join!r}.")
    elif not items:
        succeed(turn, group, [])
    else:
        for branch in branches[: turn.node(group).width]:
            _open(turn, group, branch, group.worked_ms)


def _join(turn: Turn, group: Checkpoint, ended: Checkpoint) -> None:
    node = turn.node(group)
    if joins.is_lost(node, group):
        _pass_failure_up(turn, group, str(ended.error))
    elif joins.is_met(node, group):
        result = joins.gather(turn, group)
        if jsontext.size(result) <= LARGEST_GATHERED:
            succeed(turn, group, result)
        else:
            fail(turn, group, "Its results come to over 16 MB. Keep them as artifacts instead.")
    elif group.started < group.total:
        _open(turn, group, turn.ledger.get(below(group.path, group.started + 1)), ended.worked_ms)


def _add_branch(turn: Turn, group: Checkpoint, number: int) -> Checkpoint:
    branch = Checkpoint(
        below(group.path, number),
        Kind.BRANCH,
        StepStatus.QUEUED,
        scope=group.scope,
        iteration=group.iteration,
        limit_ms=group.limit_ms,
    )
    turn.ledger.add(branch)
    return branch


def _open(turn: Turn, group: Checkpoint, branch: Checkpoint, worked_ms: int) -> None:
    node = turn.node(group)
    group.started += 1
    branch.status, branch.began_at, branch.worked_ms = StepStatus.OPEN, turn.now, worked_ms
    if node.timeout_ms:
        own_limit = worked_ms + node.timeout_ms
        branch.limit_ms = min(own_limit, branch.limit_ms or own_limit)
    if steps := joins.steps_of(node, branch):
        begin(turn, steps[0], branch, worked_ms)
    else:
        _end_branch(turn, branch)
