"""How things stand at this moment. No query here reads further as more is waiting."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db.models import QuerySet

from approvals.audit.sealer import Sealing
from approvals.delivery.outbox import Outbox
from approvals.files.queues import Files, Previews
from approvals.lifecycle.orphans import Probes
from approvals.lifecycle.timers import Timers
from approvals.models import Approval, Delivery, Status
from approvals.notices.announcing import Occasions
from approvals.notices.chat import Chat
from approvals.notices.mail import Mail
from approvals.slack.queues import SLACK_QUEUES
from runs.engine import abandoned
from runs.engine.queues import Steps, Waits
from runs.models import Run, StoredCheckpoint
from runs.planner.checkpoints import RunStatus, StepStatus
from waypost.operations.audit import log
from waypost.operations.diagnosis import CAUSES
from waypost.operations.metrics import measures
from waypost.operations.metrics.tallies import Counts

# Rows are counted no further than this.
DEEPEST = 10_000


@dataclass(frozen=True)
class Backlog:
    queue: str
    depth: int
    lag: timedelta


@dataclass(frozen=True)
class Wait:
    length: timedelta
    page: str


def backlogs(now: datetime) -> list[Backlog]:
    """What is due and has not been taken up."""
    others = (Waits, Timers, Outbox, Occasions, Probes, Mail, Chat, Previews, Files)
    queues: dict[str, QuerySet[Any]] = {
        # Of every flow, and not only of those whose code this process has.
        Steps.name: StoredCheckpoint.objects.filter(status=StepStatus.DUE),
        **{kind.name: kind().rows() for kind in others},
    }
    if settings.WAYPOST_SLACK_BOT_TOKEN:
        queues |= {kind.name: kind().rows() for kind in SLACK_QUEUES}
    due = [_backlog(name, rows.filter(due_at__lte=now), now) for name, rows in queues.items()]
    # The sealer's work is events, and not the rows of its queue.
    return [*due, Backlog(Sealing.name, log.count_unsealed(DEEPEST), log.lag(now))]


def _backlog(queue: str, due: QuerySet[Any], now: datetime) -> Backlog:
    times = due.values_list("due_at", flat=True)
    if depth := times[:DEEPEST].count():
        return Backlog(queue, depth, now - (times.order_by("due_at").first() or now))
    return Backlog(queue, 0, timedelta())


def undelivered() -> int:
    """Unlike the queue's depth, this includes those that wait to be tried again."""
    return Delivery.objects.filter(due_at__isnull=False).values("due_at")[:DEEPEST].count()


def longest_wait(now: datetime) -> Wait | None:
    """A run in another engine is known by its approval, and so is as old as that."""
    waiting: list[QuerySet[Approval] | QuerySet[Run]] = [
        Run.objects.filter(status=RunStatus.WAITING),
        Approval.objects.filter(status=Status.PENDING),
    ]
    waits = [
        Wait(max(now - oldest.created_at, timedelta()), oldest.get_absolute_url())
        for rows in waiting
        for oldest in rows.only("created_at").order_by("created_at")[:1]
    ]
    return max(waits, key=lambda wait: wait.length, default=None)


def pending(ever: Counts) -> dict[str, int]:
    """By policy. A difference of two totals, where a count would read every pending row."""
    ended = ever.by(measures.ENDED, "subject")
    registered = ever.by(measures.REGISTERED, "subject")
    return {key[0]: each.count - ended[key].count for key, each in registered.items()}


def abandoned_threads(now: datetime) -> dict[str, int]:
    """By flow, in all processes."""
    counts = Counter[str]()
    for each in abandoned.reported(now):
        counts[each.flow.name] += each.count
    return counts


def stuck(now: datetime) -> dict[str, int]:
    return {code: len(cause.find(now)) for code, cause in CAUSES.items() if cause.is_stuck}
