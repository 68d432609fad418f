"""Everything that can happen to a run. Each takes a turn, after which `conclude` is called."""

from collections.abc import Callable, Mapping
from typing import Any

from runs.definition.outline import Kind
from runs.outcomes import Failed, Outcome, Paused, Refused, Succeeded
from runs.planner import advancing, attempts, unwinding
from runs.planner.checkpoints import Checkpoint, Milestone, RunStatus, StepStatus
from runs.planner.turn import Turn
from runs.results import as_message


class CannotAsk(Exception):
    """An approval could not be registered."""


# Registers an approval for a step's gate, and gives its id.
Ask = Callable[[Checkpoint, str, Mapping[str, Any]], str]


def start(turn: Turn) -> None:
    advancing.begin(turn, turn.outline.steps[0], advancing.the_whole_run(), 0)


def attempted(turn: Turn, step: Checkpoint, outcome: Outcome, took_ms: int, ask: Ask) -> None:
    step.worked_ms += took_ms
    _weigh_effect(turn, step, outcome)
    if step.status == StepStatus.STOPPING:
        _record_unwanted(turn, step, outcome)
        return
    match outcome:
        case Succeeded():
            _succeeded(turn, step, outcome)
        case Failed():
            attempts.after_failure(turn, step, outcome)
        case Paused():
            _paused(turn, step, outcome, ask)
        case Refused():
            _reject(turn, step, outcome.reason)


def _weigh_effect(turn: Turn, step: Checkpoint, outcome: Outcome) -> None:
    # An agent that fails may have used its tools first.
    only_raised = isinstance(outcome, Failed) and not outcome.unknown and step.kind != Kind.AGENT
    if step.crashes or not only_raised:
        turn.note_effect(step)
    # `Fatal` is the step's own word, under the same key, on an attempt that was lost. Otherwise a
    # crash alone would turn a shipment that is refused into one that blocks its refund.
    if (
        only_raised
        and isinstance(outcome, Failed)
        and outcome.fatal
        and turn.node(step).irreversible
    ):
        step.has_effect = False


def _succeeded(turn: Turn, step: Checkpoint, outcome: Succeeded) -> None:
    if step.kind != Kind.LOOP:
        step.error = None
    if step.is_compensation:
        turn.close(step, StepStatus.SUCCEEDED)
    elif step.kind == Kind.EACH:
        advancing.fan_out(turn, step, outcome.result)
    elif step.kind == Kind.CHOICE:
        advancing.choose(turn, step, outcome.result)
    elif step.kind == Kind.LOOP and not outcome.result:
        advancing.next_iteration(turn, step)
    elif step.kind == Kind.LOOP:
        advancing.succeed(turn, step, step.result)
    else:
        if outcome.escalated and (iteration := turn.nearest_iteration(step)):
            iteration.escalated = True
        advancing.succeed(turn, step, outcome.result)


def _paused(turn: Turn, step: Checkpoint, pause: Paused, ask: Ask) -> None:
    node = turn.node(step)
    new = {gate: fields for gate, fields in pause.gates.items() if gate not in step.approvals}
    if node.caller_retries:
        advancing.fail(turn, step, "The agent paused for a person, which an endpoint cannot do.")
    elif node.kind is Kind.AGENT and len(step.approvals) + len(new) > node.max_approvals:
        ceiling = (
            f"The agent reached its ceiling of {node.max_approvals} approvals (max_approvals)."
        )
        advancing.fail(turn, step, ceiling)
    else:
        # A gate that was decided while the agent ran is no longer among `step.gates`.
        has_news = any(gate not in step.gates and gate not in new for gate in pause.gates)
        try:
            for gate, fields in new.items():
                step.approvals = {**step.approvals, gate: ask(step, gate, fields)}
                step.gates = [*step.gates, gate]
        except CannotAsk as error:
            advancing.fail(turn, step, f"Its approval could not be registered. {error}")
            return
        step.failures, step.error = 0, None
        step.release(*((StepStatus.DUE, turn.now) if has_news else (StepStatus.WAITING, None)))


def _record_unwanted(turn: Turn, step: Checkpoint, outcome: Outcome) -> None:
    if isinstance(outcome, Succeeded) and step.kind in (Kind.STEP, Kind.AGENT):
        turn.close(step, StepStatus.SUCCEEDED)
        step.result = outcome.result
        # In a run that goes on, a marker has taken its place in state.
        step.published = step.ended if step.unwinding == "" else None
    else:
        turn.close(step, StepStatus.CANCELLED)


def decided(turn: Turn, step: Checkpoint, gate: str, decision: Mapping[str, Any]) -> None:
    if gate not in step.gates:
        return
    step.gates = [each for each in step.gates if each != gate]
    if step.kind == Kind.AGENT:
        if step.status == StepStatus.WAITING:
            step.release(StepStatus.DUE, turn.now)
    elif decision["approved"] or turn.node(step).goes_on_after(decision["outcome"]):
        step.unapproved = not decision["approved"]
        advancing.succeed(turn, step, decision)
    else:
        _reject(turn, step, _in_words(decision))
        step.result, step.published = decision, step.ended


def _in_words(decision: Mapping[str, Any]) -> str:
    outcome, rule = decision["outcome"].replace("_", " ").capitalize(), decision.get("rule")
    by = f"the rule {rule!r}" if rule else decision["decided_by"]["id"]
    reason = f" Reason: {decision['reason']}." if decision.get("reason") else ""
    return f"{outcome} by {by}.{reason} {decision['comment']}".strip()


def _reject(turn: Turn, step: Checkpoint, reason: str) -> None:
    """Straight to the run, so that no loop or join can swallow it."""
    turn.close(step, StepStatus.FAILED)
    step.error = as_message(reason)
    cause = f"Step {step.path!r} was not approved: {step.error}"
    unwinding.stop_run(turn, RunStatus.REJECTED, cause)


def timer_fired(turn: Turn, step: Checkpoint) -> None:
    if step.status == StepStatus.STOPPING:
        # Its lease lapsed, so how the attempt ended will never be known.
        turn.note_effect(step)
        turn.close(step, StepStatus.CANCELLED)
    elif step.kind == Kind.SLEEP:
        advancing.succeed(turn, step, None)
    elif step.kind == Kind.SIGNAL:
        advancing.fail(turn, step, "No signal came before its deadline.")
    else:
        advancing.fail(turn, step, f"Its caller did not try again in time. {step.error}")


def signalled(turn: Turn, name: str) -> None:
    if (step := turn.ledger.first_waiting(name)) and (signal := turn.ledger.take_signal(name)):
        advancing.succeed(turn, step, signal[0])


def cancel(turn: Turn, by: str) -> None:
    unwinding.stop_run(turn, RunStatus.CANCELLED, f"Cancelled by {by}.")


def called_again(turn: Turn, step: Checkpoint) -> None:
    """An endpoint's caller has come back after a transient error."""
    if step.status == StepStatus.WAITING:
        step.release(StepStatus.DUE, turn.now)


def retry(turn: Turn, step: Checkpoint) -> None:
    """Try again a step that is stuck."""
    if step.crashes:
        turn.note_effect(step)
    step.failures = 0
    step.release(StepStatus.DUE, turn.now)


def undone_by_hand(turn: Turn, compensation: Checkpoint) -> None:
    compensation.result, compensation.error = {"by_hand": True}, None
    turn.close(compensation, StepStatus.SUCCEEDED)


def conclude(turn: Turn) -> None:
    """Follow the event through, and work out the run's status."""
    while turn.agenda:
        turn.agenda.popleft()()
    run = turn.ledger.run
    if run.ended_at:
        return
    run.is_unwinding = run.is_unwinding and unwinding.carry_on(turn)
    if run.outcome and not run.is_unwinding:
        run.status, run.ended_at = run.outcome, turn.now
        turn.milestones.append((Milestone.ENDED, run.outcome))
    elif run.outcome:
        run.status = RunStatus.COMPENSATING
    else:
        run.status = RunStatus.RUNNING if turn.ledger.any_due() else RunStatus.WAITING
