"""Holding a service to its limits: its rate, what it has pending, and an operator's pause.

A request asks twice. `refusal` only reads, so a service that floods makes no other wait for a
lock. `admit` asks again under a lock, so a limit holds however many requests arrive at once.
"""

import math
from datetime import datetime
from typing import Any

from django.db.models import QuerySet

from approvals import clock
from approvals.models import Approval, Service, Status, Usage
from approvals.problems import Busy

_MINUTE_MS = 60_000
# Nobody can tell when there will be room again, so these only keep a waiting caller calm.
_RETRY_PENDING_SECONDS = 5
_RETRY_PAUSED_SECONDS = 30
# How the stored target of a flow's own gate begins.
_GATE = '{"type":"run",'

Starts = list[list[int]]


def refusal(service: Service) -> Busy | None:
    """Why the service may begin nothing new just now. Without limits, this makes no query."""
    if service.is_paused:
        detail = f"The service {service.name!r} is paused. An operator can resume it in the admin."
        return Busy(detail, limit="paused", retry_after=_RETRY_PAUSED_SECONDS)
    usage = Usage.objects.filter(pk=service.pk).first() if service.rate else None
    return _past_a_limit(service, usage.starts if usage else [], clock.now())


def admit(service: Service) -> None:
    """Count one new approval or run, or raise `Busy`. Its row must follow in this transaction."""
    if not service.has_limits:
        return
    usage, _ = Usage.objects.select_for_update().get_or_create(pk=service.pk)
    now = clock.now()
    if busy := _past_a_limit(service, usage.starts, now):
        raise busy
    if service.rate:
        usage.starts = _with_one_more(usage.starts, _milliseconds(now))
        usage.save(update_fields=["starts"])


def key_in(body: Any) -> str | None:
    """The key of a body that has not been checked, if the database could look it up."""
    key = body.get("key") if isinstance(body, dict) else None
    return key if isinstance(key, str) and "\0" not in key else None


def pending_approvals(service: Service) -> QuerySet[Approval]:
    """Without the gates of its runs, because each run already counts."""
    return service.approvals.filter(status=Status.PENDING).exclude(target__startswith=_GATE)


def pending_runs(service: Service) -> QuerySet[Any]:
    return service.runs.filter(ended_at=None)


def _past_a_limit(service: Service, starts: Starts, now: datetime) -> Busy | None:
    if service.rate and (wait := _seconds_until_room(starts, service.rate, _milliseconds(now))):
        counted = (
            "registrations and run starts" if service.rate > 1 else "registration or run start"
        )
        detail = (
            f"The service {service.name!r} has reached its limit of {service.rate:,} "
            f"{counted} a minute (--rate)."
        )
        return Busy(detail, limit="rate", retry_after=wait)
    if service.max_pending and _has_pending(service, service.max_pending):
        counted = (
            "approvals and runs that have"
            if service.max_pending > 1
            else "approval or run that has"
        )
        detail = (
            f"The service {service.name!r} has reached its limit of {service.max_pending:,} "
            f"{counted} not ended (--max-pending)."
        )
        return Busy(detail, limit="max-pending", retry_after=_RETRY_PENDING_SECONDS)
    return None


def _has_pending(service: Service, count: int) -> bool:
    def reach_it(approvals: QuerySet[Approval]) -> bool:
        # One statement, because a call to the step endpoint ends as its approval begins.
        both = pending_runs(service).values("service").union(approvals.values("service"), all=True)
        return bool(both[count - 1 : count])

    # The first needs only indexes, where telling a gate from other approvals reads its row.
    with_gates = service.approvals.filter(status=Status.PENDING)
    return reach_it(with_gates) and reach_it(pending_approvals(service))


def _seconds_until_room(starts: Starts, rate: int, now: int) -> int:
    """Zero if there is room now."""
    counted = 0
    for at, count in reversed(_in_the_last_minute(starts, now)):
        counted += count
        if counted >= rate:
            return math.ceil((at + _MINUTE_MS - now) / 1000)
    return 0


def _with_one_more(starts: Starts, now: int) -> Starts:
    recent = _in_the_last_minute(starts, now)
    if recent and recent[-1][0] // 1000 >= now // 1000:
        at, count = recent.pop()
        return [*recent, [max(at, now), count + 1]]
    return [*recent, [now, 1]]


def _in_the_last_minute(starts: Starts, now: int) -> Starts:
    # The distance either way, so that a clock that was far ahead does not block the service.
    return [each for each in starts if abs(now - each[0]) < _MINUTE_MS]


def _milliseconds(moment: datetime) -> int:
    return round(moment.timestamp() * 1000)
