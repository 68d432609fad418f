"""A checkpoint as a row of the waterfall."""

from datetime import datetime

from django.urls import reverse

from runs.definition.outline import Kind, Node, Outline
from runs.engine.attempt_log import LoggedAttempt, attempts_of, is_leased
from runs.models import Run, StoredCheckpoint
from runs.pages.waterfall import Bar, Look, Note, Row
from runs.planner.checkpoints import RunStatus, StepStatus

RUN_TONES: dict[str, str] = {
    **dict.fromkeys([RunStatus.RUNNING, RunStatus.WAITING, RunStatus.COMPENSATING], "busy"),
    **dict.fromkeys([RunStatus.REJECTED, RunStatus.FAILED, RunStatus.TIMED_OUT], "bad"),
    RunStatus.COMPLETED: "good",
    RunStatus.CANCELLED: "quiet",
}
STEP_WORDS: dict[str, tuple[str, str]] = {
    StepStatus.OPEN: ("busy", "Under way"),
    StepStatus.DUE: ("busy", "Running"),
    StepStatus.WAITING: ("busy", "Waiting"),
    StepStatus.STOPPING: ("quiet", "Stopping"),
    StepStatus.STUCK: ("bad", "Stuck"),
    StepStatus.SUCCEEDED: ("good", "Done"),
    StepStatus.FAILED: ("bad", "Failed"),
    StepStatus.CANCELLED: ("quiet", "Stopped"),
}
# Either may be megabytes long, and no row needs them.
BULKY = ("result", "item")

_GROUPS = (Kind.PARALLEL, Kind.EACH, Kind.LOOP, Kind.CHOICE)
_LOOKS: dict[str, Look] = {
    **dict.fromkeys(_GROUPS, Look.GROUP),
    **dict.fromkeys([Kind.SLEEP, Kind.SIGNAL], Look.WAIT),
}
_WAITS: dict[str, str] = {
    Kind.SIGNAL: "Waiting for its signal",
    Kind.SLEEP: "Sleeping",
    Kind.AGENT: "Waiting for its caller to retry",
}


def row_of(step: StoredCheckpoint, now: datetime, *, sees_data: bool) -> Row:
    began_at, attempts = step.began_at or now, attempts_of(step, now)
    row = Row(
        title_of(step), STEP_WORDS[step.status][0], words_of(step, now), began_at, step.ended_at
    )
    until = step.ended_at or now
    row.bars = [Bar(_LOOKS.get(step.kind, Look.REACHED), began_at, until, "In all")]
    row.bars += _bars(step, attempts, until)
    if step.kind not in _GROUPS and step.attempts > 1 and any(map(_went_wrong, attempts)):
        row.words += f", attempt {step.attempts}"
    if sees_data:
        row.details = reverse("run_step", args=[step.run_id, step.pk])
        row.details_id = f"step-{step.pk}-{step.status}-{step.attempts}"
        row.notes = [Note(step.error, is_error=True)] if step.error else []
    return row


def title_of(step: StoredCheckpoint) -> str:
    return step.name or f"Undo {step.path.split('/')[-2]}"


def title_of_call(call: Run) -> str:
    return "Erased step call" if call.erased_at else str(call.call["step"][:200])


def groups_around(step: StoredCheckpoint) -> list[tuple[str, int]]:
    """Each group's name, with the number of the branch that the step is in. Outermost first."""
    parts = step.path.split("/")[: -2 if step.kind == Kind.COMPENSATION else -1]
    return list(zip(parts[::2], map(int, parts[1::2]), strict=True))


def place_of(step: StoredCheckpoint, outline: Outline) -> str:
    return ", ".join(_place(outline.nodes[name], number) for name, number in groups_around(step))


def _place(group: Node, number: int) -> str:
    if group.kind is Kind.CHOICE:
        return f"{group.name} chose {group.branches[number - 1].label}"
    noun = {Kind.LOOP: "round", Kind.EACH: "item"}.get(group.kind, "branch")
    return f"{noun} {number} of {group.name}"


def words_of(step: StoredCheckpoint, now: datetime) -> str:
    if step.status == StepStatus.WAITING:
        return "Waiting for a person" if step.gates else _WAITS.get(step.kind, "Waiting")
    if step.status == StepStatus.DUE and not is_leased(step, now):
        return "Waiting to retry" if step.failures or step.lease_token else "Waiting for a worker"
    if step.kind == Kind.COMPENSATION and step.status == StepStatus.SUCCEEDED:
        return "Undone"
    return STEP_WORDS[step.status][1]


def _went_wrong(attempt: LoggedAttempt) -> bool:
    return attempt.is_lost or attempt.error is not None


def _bars(step: StoredCheckpoint, attempts: list[LoggedAttempt], until: datetime) -> list[Bar]:
    fine = Look.UNDO if step.kind == Kind.COMPENSATION else Look.WORK
    # Nobody saw a lost attempt end, so it is drawn up to whatever came next.
    followers = [*(each.began_at for each in attempts), step.ended_at or step.stuck_at or until][1:]
    bars = []
    for each, next_at in zip(attempts, followers, strict=True):
        look = Look.LOST if each.is_lost else Look.FAILED if each.error else fine
        label = f"Attempt {each.number}" + (f", {look}" if _went_wrong(each) else "")
        end = each.ended_at or (max(next_at, each.began_at) if each.is_lost else until)
        bars.append(Bar(look, each.began_at, end, label))
    return bars
