"""When an approval's deadline falls, and who is asked at which time before it."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from approvals.policy.definition import OnDeadline, Policy
from approvals.policy.durations import LONGEST, spell
from approvals.policy.names import Reviewer
from approvals.problems import Invalid

# For one approval, so that a short interval cannot flood its reviewers or its audit trail.
MOST_REMINDERS = 100


@dataclass(frozen=True)
class Level:
    """Reviewers who may vote from `at` on. Level 0 is the stage's own; the rest are escalations."""

    stage: int
    number: int
    at: datetime
    reviewers: tuple[Reviewer, ...]


def levels(policy: Policy, start: datetime, deadline: datetime, stage: int = 1) -> list[Level]:
    """The levels of a stage that starts at `start`, in order, that open before the deadline."""
    rules = policy.stage(stage)
    planned = [Level(stage, 0, start, rules.reviewers)] + [
        Level(stage, number, policy.after(start, escalation.after), escalation.to)
        for number, escalation in enumerate(rules.escalation, start=1)
    ]
    return [level for level in planned if level.at < deadline]


def choose_deadline(
    policy: Policy,
    now: datetime,
    *,
    requested: timedelta | datetime | None,
    await_timeout: timedelta | None,
) -> tuple[datetime, list[str]]:
    """The deadline, and warnings about whatever it changes or cuts off."""
    length = full = policy.after(now, policy.deadline) - now
    warnings = []
    if requested is not None:
        length = requested - now if isinstance(requested, datetime) else requested
        _check_requested(length, await_timeout)
        _check_not_shortened(policy, full, length, "/deadline")
    if await_timeout is not None and length > (latest := leaving_time_to_deliver(await_timeout)):
        _check_not_shortened(policy, full, latest, "/target/await_timeout")
        warnings.append(
            f"The deadline was brought forward from {spell(length)} to {spell(latest)}, because "
            f"the workflow listens for {spell(await_timeout)} (target.await_timeout)."
        )
        length = latest
    if length > LONGEST:
        detail = f"The policy's deadline, {policy.spell(policy.deadline)}, is over a year away."
        raise Invalid.at("/policy", detail)
    every = policy.remind_every
    if every and policy.after(now, every * (MOST_REMINDERS + 1)) < now + length:
        warnings.append(f"Reminders stop after the first {MOST_REMINDERS}.")
    waits = {escalation.after for stage in policy.stages for escalation in stage.escalation}
    if late := sorted(wait for wait in waits if policy.after(now, wait) >= now + length):
        first = policy.spell(late[0])
        which = f"escalations after {first} or more" if late[1:] else f"escalation after {first}"
        warnings.append(f"The {which} will not happen: the deadline is after {spell(length)}.")
    return (now + length).astimezone(UTC), warnings


def leaving_time_to_deliver(await_timeout: timedelta) -> timedelta:
    """A decision sent after the workflow has stopped listening is accepted and never read."""
    margin = min(timedelta(minutes=1), await_timeout / 10)
    return await_timeout - timedelta(milliseconds=margin // timedelta(milliseconds=1))


def _check_requested(length: timedelta, await_timeout: timedelta | None) -> None:
    if length <= timedelta(0):
        raise Invalid.at("/deadline", "This time has already passed.")
    if length > LONGEST:
        raise Invalid.at("/deadline", "Must be at most one year (365d) away.")
    if await_timeout is not None and length > await_timeout:
        raise Invalid.at(
            "/deadline",
            f"The workflow listens for {spell(await_timeout)}, but the deadline is "
            f"{spell(length)} away. Wait longer in the workflow, and say so in "
            "target.await_timeout.",
        )


def _check_not_shortened(policy: Policy, full: timedelta, length: timedelta, pointer: str) -> None:
    """Otherwise a service could approve its own request by leaving reviewers no time."""
    if policy.on_deadline is OnDeadline.APPROVE and length < full:
        raise Invalid.at(
            pointer,
            f"The policy approves at its deadline, so reviewers must get its full "
            f"{policy.spell(policy.deadline)}. This would leave them {spell(length)}.",
        )
