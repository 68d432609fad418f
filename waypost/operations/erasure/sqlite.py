"""Removing the old copies of rows that SQLite keeps in its files.

`secure_delete` overwrites a row that changes. But a row that SQLite has moved to another page may
have left a copy behind, which only `VACUUM` removes. Earlier versions of whole pages are in the
write-ahead log, and in the database until a checkpoint.
"""

import time

from django.db import OperationalError, connection

from approvals.file_limits import MB
from waypost.operations.erasure.reports import Report

# Rebuilding this much makes other writers wait for about a second.
LARGEST_REBUILT = 100 * MB
# Every writer waits during a try, so each is short.
_TRIES, _TRY_MS, _BETWEEN_TRIES_SECONDS = 10, 500, 0.2


def remove_old_copies(report: Report, *, at_any_size: bool) -> None:
    """It adds what it could not do to the report."""
    if connection.vendor != "sqlite" or connection.in_atomic_block:
        return
    if at_any_size or _pragma("page_count") * _pragma("page_size") <= LARGEST_REBUILT:
        try:
            with connection.cursor() as cursor:
                cursor.execute("VACUUM")
        except OperationalError as error:
            report.warnings.append(
                f"The SQLite database could not be rebuilt ({error}), so its file may still hold "
                "old copies of what was erased. Mend that, and erase again."
            )
    elif report.erased:
        report.notes.append(
            f"The SQLite database is over {LARGEST_REBUILT // MB} MB, so it was not rebuilt, and "
            "its file's unused space may still hold old copies of what was erased. At a quiet "
            "time, repeat this with `waypost erase --vacuum`."
        )
    if not _empty_the_log():
        report.warnings.append(
            "SQLite's files still hold old copies of what was erased, because something is reading "
            "the database, such as a backup. Erase again when that has ended."
        )


def _empty_the_log() -> bool:
    patience = _pragma("busy_timeout")
    _pragma(f"busy_timeout={_TRY_MS}")
    try:
        for _ in range(_TRIES):
            # It gives 1 if a reader or a writer was in its way.
            if _pragma("wal_checkpoint(TRUNCATE)") == 0:
                return True
            time.sleep(_BETWEEN_TRIES_SECONDS)
        return False
    finally:
        _pragma(f"busy_timeout={patience}")


def _pragma(text: str) -> int:
    with connection.cursor() as cursor:
        cursor.execute(f"PRAGMA {text}")
        return int(cursor.fetchone()[0])
