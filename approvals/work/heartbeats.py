"""Remembering when a queue went unserved."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from django.db import transaction

from approvals import clock, sql
from approvals.work import leases
from approvals.work.models import Heartbeat

OUTAGE = timedelta(minutes=5)
# Celery's scheduler, which is no queue but has a heartbeat like one.
BEAT = "beat"

# A beat never waits for its row, or one frozen process would stop the queue in all the others.
_USUAL_BEAT = sql.Statement("""
    UPDATE approvals_heartbeat SET at = $2 WHERE queue = (
        SELECT queue FROM approvals_heartbeat WHERE queue = $1 AND at BETWEEN $3 AND $2
        FOR NO KEY UPDATE SKIP LOCKED
    )
    RETURNING 1
""")


def interval() -> timedelta:
    return min(timedelta(seconds=15), leases.length() / 3)


def beat(queue: str, now: datetime) -> datetime | None:
    """If the last beat was made by a clock that was ahead, gives the time that it showed."""
    return None if beat_as_usual(queue, now) else _unusual_beat(queue, now)


def beat_as_usual(queue: str, now: datetime) -> bool:
    """It needs no transaction. False if the last beat was not a recent one: then call `beat`."""
    return bool(_USUAL_BEAT.run(queue, now, now - OUTAGE))


@transaction.atomic(savepoint=False)
def _unusual_beat(queue: str, now: datetime) -> datetime | None:
    own = Heartbeat.objects.filter(pk=queue)
    last = own.select_for_update(skip_locked=True).values_list("at", flat=True).first()
    if last is None:
        Heartbeat.objects.get_or_create(queue=queue, defaults={"at": now, "outage_until": now})
        return None
    # Another process may have beaten since `now` was read, or have a clock that differs a little.
    if last > max(now, clock.now()) + interval():
        own.update(at=now)
        # The jump forward was taken for an outage, which would last until that time came.
        own.filter(outage_until__gt=now).update(outage_until=now)
        return last
    outage = {"outage_from": last, "outage_until": now} if now - last > OUTAGE else {}
    own.update(at=max(last, now), **outage)
    return None


def down_at(queue: str, moments: Iterable[datetime], now: datetime) -> set[datetime]:
    """Those of the moments that fell in an outage of the queue, be it over or still going on."""
    last = Heartbeat.objects.filter(queue=queue).first()
    return {moment for moment in moments if last and _was_down(last, moment, now)}


def _was_down(last: Heartbeat, moment: datetime, now: datetime) -> bool:
    # A beat that is dated in the future shows nothing about the present.
    if last.at - now > OUTAGE or (now - last.at > OUTAGE and last.at <= moment):
        return True
    if last.outage_from is None or last.outage_until is None:
        return False
    return last.outage_from <= moment <= last.outage_until
