"""Approvals, deliveries and operators' fixes on the waterfall."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime
from uuid import UUID

from django.db.models import QuerySet

from approvals import forecasts
from approvals.models import Approval, Delivery, DeliveryStatus, Event, EventType, Status, Use
from approvals.pages.trail import names_in, sentence
from approvals.pages.uses import usage_of
from runs.pages.waterfall import Bar, Look, Mark, Note, Row

_MOST_EVENTS = 2000
_TONES: dict[str, str] = {
    Status.PENDING: "busy",
    Status.APPROVED: "good",
    Status.REJECTED: "bad",
    Status.CHANGES_REQUESTED: "changes_requested",
    Status.EXPIRED: "quiet",
    Status.CANCELLED: "quiet",
}
_DELIVERIES: dict[str, tuple[str, str]] = {
    DeliveryStatus.PENDING: ("busy", "Being sent"),
    DeliveryStatus.DELIVERED: ("good", "Delivered"),
    DeliveryStatus.UNCONFIRMED: ("bad", "May not have arrived"),
    DeliveryStatus.DEAD: ("bad", "Not delivered"),
    DeliveryStatus.SKIPPED: ("quiet", "Not needed"),
}
_OF_A_REVIEW = (
    *(EventType.ESCALATED, EventType.STAGE_OPENED, EventType.REASSIGNED, EventType.EXTENDED),
    *(EventType.VOTED, EventType.DECIDED),
)
_OF_A_DELIVERY: dict[str, str] = {
    EventType.FAILED: "bad",
    EventType.GAVE_UP: "bad",
    EventType.DELIVERED: "good",
    EventType.ACKNOWLEDGED: "good",
}
_FIXES: dict[str, str] = {
    EventType.RETRIED: "Sent again",
    EventType.HANDLED: "Marked as handled",
    EventType.USE_HANDLED: "Marked as handled",
    EventType.RUN_RETRIED: "Retried",
    EventType.RUN_CANCELLED: "Cancelled",
    EventType.RUN_UNDONE_BY_HAND: "Undone by hand",
    EventType.RUN_HANDLED: "Marked as handled",
}


class Reviews:
    """The approvals of one page of rows, with their events."""

    def __init__(self, approvals: QuerySet[Approval], now: datetime) -> None:
        self._now = now
        own = ("title", "status", "created_at", "decided_at", "rule")
        self.approvals = approvals.only(*own, *forecasts.FIELDS).in_bulk()
        self._forecasts = forecasts.forecasts(self.approvals.values(), now)
        shown = [*_OF_A_REVIEW, *_OF_A_DELIVERY, *_FIXES]
        events = Event.objects.filter(approval__in=list(self.approvals), type__in=shown)
        self._events: defaultdict[UUID | None, list[Event]] = defaultdict(list)
        latest = list(events.order_by("-at", "-id")[:_MOST_EVENTS])
        self._names = names_in(latest)
        for event in reversed(latest):
            event.approval = self.approvals[event.approval_id]
            self._events[event.approval_id].append(event)

    def draw_on(self, row: Row, approval: Approval) -> None:
        end = approval.decided_at or self._now
        if not approval.rule:
            row.bars.insert(1, Bar(Look.WAIT, approval.created_at, end, "With its reviewers"))
        ending = ""
        if ahead := self._forecasts.get(approval.pk):
            ending = (
                f"If nobody acts, it {ahead.phrase} at its deadline. {ahead.explanation}".strip()
            )
        for event in self._of(approval.pk, _OF_A_REVIEW):
            is_decision = event.type == EventType.DECIDED
            tone = _TONES[approval.status] if is_decision else "quiet"
            row.marks.append(Mark(tone, event.at, sentence(event, self._names)))
            ending = sentence(event, self._names) if is_decision else ending
        row.notes.append(Note(approval.shown_title, approval.get_absolute_url(), ending))

    def row_of(self, approval: Approval) -> Row:
        row = Row("Approval", *standing_of(approval), approval.created_at, approval.decided_at)
        self.draw_on(row, approval)
        return row

    def row_of_delivery(self, delivery: Delivery) -> Row:
        events = self._of(delivery.pk, _OF_A_DELIVERY)
        start = self.approvals[delivery.pk].decided_at or delivery.started_at
        tone, words = _DELIVERIES[delivery.status]
        if delivery.acknowledged_at:
            tone, words = "good", "Acknowledged"
        elif delivery.handled_at:
            tone, words = "quiet", "Handled"
        words += f", attempt {delivery.attempts}" * (delivery.attempts > 1)
        last_at = max([start, *(each.at for each in events if each.type != EventType.ACKNOWLEDGED)])
        end = None if delivery.status == DeliveryStatus.PENDING else last_at
        row = Row("Delivery", tone, words, start, end, f"to {delivery.origin}", depth=1)
        look = Look.WORK if delivery.attempts == 1 and not delivery.last_error else Look.REACHED
        row.bars = [Bar(look, start, end or self._now, "Sending")]
        row.marks = [Mark(_OF_A_DELIVERY[each.type], each.at, sentence(each)) for each in events]
        if delivery.last_error and delivery.status != DeliveryStatus.DELIVERED:
            row.notes = [Note(delivery.last_error, is_error=True)]
        return row

    def fixes(self) -> list[Event]:
        return [event for id in self.approvals for event in self._of(id, _FIXES)]

    def _of(self, approval_id: UUID, types: Iterable[str]) -> list[Event]:
        return [event for event in self._events[approval_id] if event.type in types]


def row_of_use(use: Use) -> Row:
    usage, start = usage_of(use), use.redeemed_at or use.reported_at
    assert start is not None
    row = Row("Use", usage.tone, usage.headline, start, use.reported_at, depth=1)
    if use.redeemed_at and use.reported_at:
        look = Look.FAILED if usage.tone == "bad" else Look.WORK
        row.bars = [Bar(look, start, use.reported_at, "From redeeming to the report")]
    row.marks = [Mark(usage.tone, use.reported_at or start, usage.headline)]
    row.notes = [Note(use.detail, is_error=usage.tone == "bad")] if use.detail else []
    return row


def standing_of(approval: Approval) -> tuple[str, str]:
    words = approval.status.replace("_", " ").capitalize()
    return _TONES[approval.status], "Waiting for a person" if approval.is_pending else words


def with_fixes(rows: list[Row], fixes: Iterable[Event]) -> list[Row]:
    """Each goes before the first outermost row that began no earlier."""
    rows = list(rows)
    for fix in sorted(fixes, key=lambda event: event.pk, reverse=True):
        later = (n for n, row in enumerate(rows) if not row.depth and row.began_at >= fix.at)
        rows.insert(next(later, len(rows)), _row_of_fix(fix))
    return rows


def _row_of_fix(fix: Event) -> Row:
    title = f"{_FIXES.get(fix.type, fix.type)} by {fix.actor['name']}"
    row = Row(title, "person", "Operator", fix.at, fix.at, place=fix.data.get("step", ""))
    row.marks = [Mark("person", fix.at, title)]
    row.notes = [Note(fix.data["comment"])] if fix.data.get("comment") else []
    return row
