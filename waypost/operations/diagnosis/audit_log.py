"""The audit log: one that is damaged, a sealer that has stalled, and one that is catching up."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from django.db import connection

from approvals.audit.sealer import Sealing
from approvals.audit.transactions import open_writers
from approvals.models import Heartbeat
from waypost.operations.audit import log
from waypost.operations.diagnosis.background import patience, unless_writes_fail
from waypost.operations.diagnosis.causes import MOST, Cause, Finding

# Waypost's own transactions are far shorter.
LONG_TRANSACTION_SECONDS = 5
# Another role's session shows no state and no times.
_OLDEST_SESSION = """
    SELECT pid FROM pg_stat_activity
    WHERE pid::text = ANY(%s)
    AND (state IS NULL OR xact_start <= clock_timestamp() - make_interval(secs => %s))
    ORDER BY xact_start LIMIT 1
"""


@dataclass(frozen=True)
class _Lag:
    oldest: datetime
    # Since when the sealer has had work, and a worker, and has sealed nothing.
    idle_since: datetime


def _lag(now: datetime) -> _Lag | None:
    """None also if nobody serves the queue or the log is damaged, which are other causes."""
    oldest = log.unsealed_since()
    if oldest is None or now - oldest <= patience():
        return None
    heard = Heartbeat.objects.filter(queue=Sealing.name).first()
    if heard is None or abs(now - heard.at) > patience() or log.damage():
        return None
    return _Lag(oldest, max(filter(None, [oldest, heard.outage_until, log.last_sealed_at()])))


def _damaged(now: datetime) -> Iterator[Finding]:
    if damage := log.damage():
        yield _finding(damage, log.unsealed_since() or now)


def _stalled(now: datetime) -> Iterator[Finding]:
    if (lag := _lag(now)) and now - lag.idle_since > patience():
        why = "The worker's log may say why."
        if process := _long_transaction():
            why = f"PostgreSQL's process {process} has added an event, and has not committed."
        yield _finding(f"{_waiting()} {why}", lag.idle_since)


def _catching_up(now: datetime) -> Iterator[Finding]:
    if (lag := _lag(now)) and now - lag.idle_since <= patience():
        yield _finding(_waiting(), lag.oldest)


def _long_transaction() -> int | None:
    if not (processes := [writer.partition(" ")[0] for writer in open_writers()]):
        return None
    with connection.cursor() as cursor:
        cursor.execute(_OLDEST_SESSION, [processes, LONG_TRANSACTION_SECONDS])
        return next((process for (process,) in cursor.fetchall()), None)


def _waiting() -> str:
    count = log.count_unsealed(MOST)
    return f"Not sealed: {count:,}{' or more' * (count == MOST)}."


def _finding(detail: str, since: datetime) -> Finding:
    return Finding("queue", Sealing.name, "The audit log", detail, since, page="/admin/audit/")


CAUSES = [
    Cause(
        "log_damaged",
        "The audit log is damaged",
        "Waypost seals no more events, and gives no seal or evidence. Approvals go on. Run "
        "“waypost verifyaudit” to see what has changed. Then restore a backup, or begin a new log "
        "with “waypost sealaudit --restart REASON”.",
        _damaged,
    ),
    Cause(
        "sealing_stalled",
        "Sealing has stalled",
        "Events are recorded, but a change to the latest would not show. If a transaction holds "
        "the sealer up, end it, and sealing goes on without a restart.",
        unless_writes_fail(_stalled),
    ),
    Cause(
        "sealing_catching_up",
        "Sealing is catching up",
        "Waypost is sealing older events, as it does after an upgrade or an outage. Evidence for "
        "an approval is ready once its events are sealed.",
        _catching_up,
        is_stuck=False,
    ),
]
