"""Counting who decided what, and why, for Insights.

This follows the reading of the trail from a place of its own in the bookmark. That place begins at
the trail's start, and an older Waypost leaves it alone. So what an older one has counted, before or
during an upgrade, is still counted here.
"""

from collections.abc import Collection, Iterator
from datetime import datetime
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import Case, F, OuterRef, Q, QuerySet, Subquery, When

from approvals.audit import edited_fields
from approvals.models import CheckStatus, Event, EventType, Status, Vote
from runs.models import Bookmark
from waypost.operations.metrics import measures
from waypost.operations.metrics.measures import Observation
from waypost.operations.metrics.tallies import DAY


class _Facts(NamedTuple):
    """The event of a decision or of its spot check, and the approval."""

    approval_id: UUID
    type: str
    actor: dict[str, str]
    policy: str | None
    outcome: str
    rule: str | None
    registered_at: datetime
    decided_at: datetime
    is_edited: bool
    reason: str | None
    check: str | None


def read(after: int, up_to: int, most: int, now: datetime) -> tuple[list[Observation], int]:
    """Gives the id that it got to. No event may yet arrive with an id of `up_to` or less."""
    if after >= up_to:
        return [], after
    unread = Event.objects.filter(id__gt=after)
    last = min([up_to, *unread.values_list("id", flat=True)[most - 1 : most]])
    is_kept = Q(at__gte=DAY.latest(DAY.kept, now)[0])
    events = _facts_of(unread.filter(is_kept, id__lte=last))
    fields = edited_fields.names_by_approval([e.approval_id for e in events if e.is_edited])
    return [seen for e in events for seen in _observe(e, fields.get(e.approval_id, set()))], last


def words_of(approval_ids: Collection[UUID]) -> list[Observation]:
    """What was counted of these approvals under a draft's field, or a reason for rejecting it."""
    events = _facts_of(Event.objects.filter(approval__in=approval_ids).order_by())
    fields = edited_fields.names_by_approval([e.approval_id for e in events if e.is_edited])
    seen = (seen for e in events for seen in _observe(e, fields.get(e.approval_id, set())))
    return [
        each for each in seen if each.detail and each.measure in (measures.FIELDS, measures.REASONS)
    ]


def first_uncounted() -> datetime | None:
    """When the first event happened that has yet to be read."""
    place = Bookmark.objects.values_list("last_detailed", flat=True).first() or 0
    return Event.objects.filter(id__gt=place).values_list("at", flat=True).first()


def _facts_of(events: QuerySet[Event]) -> list[_Facts]:
    reasons = Vote.objects.filter(approval=OuterRef("approval"), action="reject").values("reason")
    facts: dict[str, Any] = {
        "policy": F("approval__policy_name"),
        "outcome": F("approval__status"),
        "rule": F("approval__rule"),
        "registered_at": F("approval__created_at"),
        "decided_at": F("approval__decided_at"),
        "is_edited": Q(approval__edited_draft__isnull=False),
        "reason": Case(When(approval__status=Status.REJECTED, then=Subquery(reasons[:1]))),
        "check": F("approval__spot_check__status"),
    }
    wanted = events.filter(type__in=(EventType.DECIDED, EventType.CHECKED)).annotate(**facts)
    return [_Facts(*row) for row in wanted.values_list(*_Facts._fields)]


def _observe(event: _Facts, fields: set[str]) -> Iterator[Observation]:
    """All are dated as the decision, by which the inbox lists them."""

    def seen(measure: measures.Measure, detail: str | None) -> Observation:
        took = (event.decided_at - event.registered_at).total_seconds()
        # Not `INLINE`, which a policy with owners may have as its name.
        return Observation(measure, event.decided_at, event.policy or "", detail or "", took)

    if event.type == EventType.CHECKED:
        agrees = event.check == CheckStatus.AGREED
        yield seen(measures.AGREEMENTS if agrees else measures.DISAGREEMENTS, event.rule)
    elif event.rule:
        yield seen(measures.DECIDERS, "by_rules")
        yield seen(measures.RULES, event.rule)
    elif event.actor["type"] == "policy":
        yield seen(measures.DECIDERS, "by_deadline")
    elif event.outcome in measures.VERDICTS:
        yield seen(measures.DECIDERS, "by_people")
        yield seen(measures.REVIEWERS, event.actor["id"])
        is_an_edit = event.is_edited and event.outcome == Status.APPROVED
        yield seen(measures.ANSWERS, "edited" if is_an_edit else event.outcome)
        if event.outcome == Status.REJECTED:
            yield seen(measures.REASONS, event.reason)
        yield from (seen(measures.FIELDS, name) for name in sorted(fields))
