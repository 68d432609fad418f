"""Transactions that overlap, which only PostgreSQL allows."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from django.db import connection, transaction


@contextmanager
def committing_late(write):
    """Calls `write` before the block, on another connection, and commits after the block."""
    written, may_commit = threading.Event(), threading.Event()

    def write_slowly():
        with transaction.atomic():
            write()
            written.set()
            may_commit.wait(30)
        connection.close()

    with ThreadPoolExecutor() as pool:
        slow = pool.submit(write_slowly)
        assert written.wait(30)
        yield
        may_commit.set()
        slow.result()


def someone_waits_for_a_lock():
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_stat_clear_snapshot()")
        cursor.execute(
            "SELECT 1 FROM pg_stat_activity"
            " WHERE datname = current_database() AND wait_event_type = 'Lock'"
        )
        return cursor.fetchone()
