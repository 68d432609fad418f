"""What is counted, and the arithmetic of counting it."""

from collections import Counter
from dataclasses import dataclass, field, replace
from datetime import datetime
from math import inf
from typing import NamedTuple, Self

from approvals.models import Status
from runs.planner.checkpoints import RunStatus

# The name under which all policies that came with their request are counted.
INLINE = "inline"
VERDICTS = (Status.APPROVED, Status.REJECTED, Status.CHANGES_REQUESTED)
APPROVAL_OUTCOMES = (*VERDICTS, Status.EXPIRED, Status.CANCELLED)
RULE_OUTCOMES = (Status.APPROVED, Status.REJECTED)
RUN_OUTCOMES = (
    *(RunStatus.COMPLETED, RunStatus.FAILED, RunStatus.TIMED_OUT),
    *(RunStatus.REJECTED, RunStatus.CANCELLED),
)

_MINUTE, _HOUR, _DAY = 60, 3600, 86_400
_LONG = (_MINUTE, 5 * _MINUTE, 15 * _MINUTE, _HOUR, 4 * _HOUR, 12 * _HOUR, _DAY, 3 * _DAY, 7 * _DAY)


@dataclass(frozen=True)
class Measure:
    # What it is stored as.
    code: str
    # Without one it is only for Insights, and no total is kept for ever.
    metric: str = ""
    help: str = ""
    labels: tuple[str, ...] = ()
    # In seconds. With these it is a histogram, and without them a counter.
    bounds: tuple[float, ...] = ()
    # For one subject in one period. Any further ones are counted together, with an empty detail.
    most_details: float = inf


REGISTERED = Measure(
    "registered", "waypost_approvals_registered_total", "Approvals registered.", ("policy",)
)
ENDED = Measure(
    "ended", "waypost_approvals_ended_total", "Approvals that ended.", ("policy", "outcome")
)
DECISIONS = Measure(
    "decisions",
    "waypost_time_to_decision_seconds",
    "From registration to the vote that ended the approval.",
    ("policy", "outcome"),
    _LONG,
)
RULINGS = Measure(
    "rulings",
    "waypost_rule_decisions_total",
    "Approvals that a rule of their policy decided, without asking anyone.",
    ("policy", "outcome"),
)
ESCALATIONS = Measure(
    "escalations", "waypost_escalations_total", "Levels of escalation opened.", ("policy",)
)
EXPIRIES = Measure(
    "expiries",
    "waypost_expiries_total",
    "Approvals that their deadline ended, with whatever outcome the policy gives.",
    ("policy",),
)
DELIVERIES = Measure(
    "deliveries",
    "waypost_delivery_lag_seconds",
    "From a decision to its target first accepting it.",
    (),
    (0.1, 0.5, 1, 5, 30, _MINUTE, 10 * _MINUTE, _HOUR, _DAY),
)
RUNS = Measure(
    "runs",
    "waypost_run_duration_seconds",
    "From a local run's start to its end, waits included. A revived run counts at each end.",
    ("flow", "outcome"),
    (1, 5, 15, *_LONG),
)
# The failures among `RUNS` that an operator's retry took back. Only the overview reads it, since
# a count that Prometheus reads must never fall.
REVIVED = replace(RUNS, code="revived")
CEILINGS = Measure(
    "ceilings", "waypost_loop_ceilings_total", "Loops that used up their rounds.", ("flow", "step")
)
COMPENSATIONS = Measure(
    "compensations",
    "waypost_compensations_total",
    "Steps undone, by their compensation or by hand.",
    ("flow", "step"),
)
CALLS = Measure(
    "calls",
    "waypost_endpoint_duration_seconds",
    "From the first call of a step at an endpoint to its end.",
    ("endpoint", "outcome"),
    (1, 2, 5, 15, 30, _MINUTE, 2 * _MINUTE, 5 * _MINUTE, 15 * _MINUTE, 30 * _MINUTE),
)
MEASURES = (
    *(REGISTERED, ENDED, DECISIONS, RULINGS, ESCALATIONS, EXPIRIES, DELIVERIES),
    *(RUNS, CEILINGS, COMPENSATIONS, CALLS),
)

# For Insights. The subject of each is a policy, and its detail is what the comment names.
# "by_rules", "by_people" or "by_deadline".
DECIDERS = Measure("deciders")
# What people decided: one of `VERDICTS`, or "edited" for an approval of an edited draft.
ANSWERS = Measure("answers")
# The person whose vote ended it. Only the sum of the times is used, so one bound will do.
REVIEWERS = Measure("reviewers", bounds=(inf,))
# Why a person rejected it, if they said.
REASONS = Measure("reasons")
# A field that people changed. A model chooses the names, so there may be any number.
FIELDS = Measure("fields", most_details=100)
# The rule that decided it.
RULES = Measure("rules")
AGREEMENTS = Measure("agreements")
DISAGREEMENTS = Measure("disagreements")


class Observation(NamedTuple):
    measure: Measure
    at: datetime
    subject: str = ""
    detail: str = ""
    seconds: float = 0


@dataclass
class Amount:
    count: int = 0
    seconds: float = 0
    # How many fell under each upper bound and over the one before.
    buckets: Counter[float] = field(default_factory=Counter)

    def observe(self, seen: Observation) -> None:
        self.count += 1
        if bounds := seen.measure.bounds:
            # Two machines' clocks may disagree, and a sum must never fall.
            self.seconds += max(0, seen.seconds)
            self.buckets[next((bound for bound in bounds if seen.seconds <= bound), inf)] += 1

    def __iadd__(self, other: "Amount") -> Self:
        self.count += other.count
        self.seconds += other.seconds
        self.buckets.update(other.buckets)
        return self

    def __isub__(self, other: "Amount") -> Self:
        self.count = max(0, self.count - other.count)
        self.seconds = max(0, self.seconds - other.seconds)
        self.buckets -= other.buckets
        return self

    def within(self, bound: float) -> int:
        return sum(count for upper, count in self.buckets.items() if upper <= bound)

    def bound_of(self, share: float) -> float:
        """The lowest bound that at least this share of them kept within."""
        reached = (bound for bound in self.buckets if self.within(bound) >= share * self.count)
        return min(reached)
