"""Counting the database's own work, which does not vary as its time does."""

from django.db import connection, transaction


def effort_of(action, model):
    """SQLite's instructions in tens, or the model's rows and index entries that PostgreSQL read."""
    if connection.vendor == "sqlite":
        ticks = []
        connection.connection.set_progress_handler(lambda: ticks.append(1), 10)
        try:
            action()
        finally:
            connection.connection.set_progress_handler(None, 0)
        return len(ticks)
    with transaction.atomic():
        before = _entries_read(model)
        action()
        return _entries_read(model) - before


def _entries_read(model):
    with connection.cursor() as cursor:
        cursor.execute(
            """
            SELECT sum(pg_stat_get_xact_tuples_returned(oid)) FROM pg_class
            WHERE oid = %(table)s::regclass
            OR oid IN (SELECT indexrelid FROM pg_index WHERE indrelid = %(table)s::regclass)
            """,
            {"table": model._meta.db_table},
        )
        return cursor.fetchone()[0]
