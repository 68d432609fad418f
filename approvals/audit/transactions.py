"""The transactions that are adding events just now.

On PostgreSQL an event may commit after one with a higher id. But a transaction that has taken an id
holds a lock on the ids' sequence until it ends, so the server can say who might still commit one.
SQLite has one writer at a time, so its events commit in order.
"""

import time

from django.db import connection

from approvals.connections import give_connection_back
from approvals.models import Event

_WRITERS = """
    SELECT concat(pid, ' ', virtualtransaction) FROM pg_locks
    WHERE relation = pg_get_serial_sequence(%s, 'id')::regclass AND mode = 'RowExclusiveLock'
    AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
    AND pid IS DISTINCT FROM pg_backend_pid()
"""
_BETWEEN_LOOKS_SECONDS = 0.05


def open_writers() -> set[str]:
    if connection.vendor != "postgresql":
        return set()
    with connection.cursor() as cursor:
        cursor.execute(_WRITERS, [Event._meta.db_table])
        return {name for (name,) in cursor.fetchall()}


def wait_for_writers(seconds: float) -> bool:
    """Whether all that are open now have ended in that time. None of them waits for this."""
    end, writers = time.monotonic() + seconds, open_writers()
    while writers and time.monotonic() < end:
        give_connection_back()
        time.sleep(_BETWEEN_LOOKS_SECONDS)
        writers &= open_writers()
    return not writers
