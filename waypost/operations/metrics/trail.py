"""Reading each event of the audit trail once, without writing to it.

On PostgreSQL an event may commit after one with a higher id. So the bookmark keeps, beside the
highest id read, the `gaps` below it in which an event may still arrive.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import Case, Exists, F, OuterRef, QuerySet, When

from approvals import clock
from approvals.models import Event, EventType
from runs.models import Bookmark, Run
from runs.planner.checkpoints import RunStatus
from waypost.operations.metrics import details, gaps, measures
from waypost.operations.metrics.gaps import Gap, Look
from waypost.operations.metrics.measures import Observation

# For `Gap.awaited_until`.
_LONGEST_TRANSACTION = timedelta(hours=1)


class _Facts(NamedTuple):
    """An event and its approval. A fact is None where the event's type has no use for it."""

    id: int
    type: str
    at: datetime
    actor: dict[str, str]
    policy: str | None
    outcome: str
    rule: str | None
    registered_at: datetime
    decided_at: datetime
    delivered_before: bool | None


@dataclass(frozen=True)
class Reading:
    observations: list[Observation]
    last_event: int
    gaps: list[Gap]
    last_detailed: int
    look: Look
    is_complete: bool


def uncounted_among(approval_ids: Iterable[UUID]) -> set[UUID]:
    """The approvals that may have an event which is yet to be read."""
    bookmark = Bookmark.objects.first() or Bookmark()
    unread = _after(bookmark.last_detailed).filter(approval__in=approval_ids)
    return set(unread.order_by().values_list("approval_id", flat=True))


def read(bookmark: Bookmark, look: Look, most: int) -> Reading:
    """`look` is that of the last reading which this process stored."""
    # The new ones first, so that no approval is seen to end before it is seen to begin.
    new = _facts_of(_after(bookmark.last_event), most)
    missing, last = [Gap(*gap) for gap in bookmark.gaps], bookmark.last_event
    for event in new:
        if event.id > last + 1:
            until = (event.at + _LONGEST_TRANSACTION).timestamp()
            missing.append(Gap(last + 1, event.id - 1, until))
        last = event.id
    if look.last_event > bookmark.last_event:
        # The database was restored from a backup.
        look = Look()
    found = gaps.search(missing, last, look, most)
    late = _facts_of(Event.objects.filter(id__in=found.arrived), most) if found.arrived else []
    observations = [seen for event in (*late, *new) for seen in _observe(event)]
    observations += _revivals([*late, *new])
    gapless = min((gap.first - 1 for gap in found.still_open), default=last)
    more, detailed = details.read(bookmark.last_detailed, gapless, most, clock.now())
    is_complete = max(len(found.arrived), len(new)) < most and detailed >= gapless
    return Reading(observations + more, last, found.still_open, detailed, found.look, is_complete)


def _after(event_id: int) -> QuerySet[Event]:
    return Event.objects.filter(id__gt=event_id)


def _facts_of(events: QuerySet[Event], most: int) -> list[_Facts]:
    delivered = Event.objects.filter(approval=OuterRef("approval"), type=EventType.DELIVERED)
    # The sum keeps PostgreSQL off the index of ids, where each event would cost the whole trail.
    earlier = delivered.alias(number=F("id") + 0).filter(number__lt=OuterRef("id"))
    facts: dict[str, Any] = {
        "policy": F("approval__policy_name"),
        "outcome": F("approval__status"),
        "rule": F("approval__rule"),
        "registered_at": F("approval__created_at"),
        "decided_at": F("approval__decided_at"),
        "delivered_before": Case(When(type=EventType.DELIVERED, then=Exists(earlier))),
    }
    rows = events.annotate(**facts).order_by("id").values_list(*_Facts._fields)[:most]
    return [_Facts(*row) for row in rows]


def _observe(event: _Facts) -> Iterator[Observation]:
    at, policy = event.at, event.policy or measures.INLINE
    match event.type:
        case EventType.REGISTERED:
            yield Observation(measures.REGISTERED, at, policy)
        case EventType.ESCALATED:
            yield Observation(measures.ESCALATIONS, at, policy)
        case EventType.DECIDED:
            yield Observation(measures.ENDED, at, policy, event.outcome)
            if event.rule:
                yield Observation(measures.RULINGS, at, policy, event.outcome)
            elif event.actor["type"] == "policy":
                yield Observation(measures.EXPIRIES, at, policy)
            elif event.outcome in measures.VERDICTS:
                took = (at - event.registered_at).total_seconds()
                yield Observation(measures.DECISIONS, at, policy, event.outcome, took)
        case EventType.DELIVERED if not event.delivered_before:
            lag = (at - event.decided_at).total_seconds()
            yield Observation(measures.DELIVERIES, at, seconds=lag)


def _revivals(events: list[_Facts]) -> Iterator[Observation]:
    """Each is dated as the failure that it takes back, so that it falls in the same tallies."""
    ids = [event.id for event in events if event.type == EventType.RUN_RETRIED]
    retries = [each for each in Event.objects.filter(id__in=ids) if "failed_at" in each.data]
    runs = Run.objects.select_related("flow").only("created_at", "flow__name")
    by_id = runs.in_bulk([retry.run_id for retry in retries])
    for retry in retries:
        if run := by_id.get(retry.run_id):
            at = datetime.fromisoformat(retry.data["failed_at"])
            took = (at - run.created_at).total_seconds()
            yield Observation(measures.REVIVED, at, run.flow.name, RunStatus.FAILED, took)
