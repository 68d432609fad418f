"""`waypost backup`"""

import sqlite3
from argparse import ArgumentParser
from contextlib import closing
from pathlib import Path
from typing import Any
from uuid import UUID

from django.core.management.base import BaseCommand, CommandError
from django.db import connection

from approvals.files import storage
from approvals.models import File


class Command(BaseCommand):
    help = (
        "Copy the SQLite database to a new file, and any attachments to the folder FILE.files, "
        "safely while Waypost is running."
    )
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)

    def handle(self, *args: Any, **options: Any) -> None:
        if connection.vendor != "sqlite":
            raise CommandError(
                'Back PostgreSQL up with: pg_dump -Fc -f FILE "$DATABASE_URL"\n'
                "Then copy the attachments, from the folder or bucket in WAYPOST_FILES_URL."
            )
        file = options["file"]
        # The database goes first, because a file's bytes are there before it is marked as stored.
        ids = _copy_database(file)
        self.stdout.write(f"Backed up to {file}.")
        if ids:
            self._copy_files(ids, Path(f"{file}.files"))

    def _copy_files(self, ids: list[UUID], target: Path) -> None:
        if not (source := storage.own_folder()):
            self.stdout.write("The attachments are in a bucket, which this does not copy.")
            return
        try:
            lacking = storage.copy(ids, storage.Folder(source), storage.Folder(target))
        except OSError as error:
            raise CommandError(f"Cannot copy the attachments to {target}: {error}.") from None
        self.stdout.write(f"Attachments in {target}: {len(ids) - len(lacking):,}.")
        for id in lacking:
            # Otherwise it has expired or been pruned meanwhile, and will be again after a restore.
            if lost := File.objects.filter(pk=id, is_discarded=False).only("pk").first():
                self.stderr.write(f"Missing from {source}: {storage.path_of_original(lost)}")


def _copy_database(file: Path) -> list[UUID]:
    """Gives the ids of the files that the copy counts on."""
    connection.ensure_connection()
    try:
        # It holds drafts and webhook secrets.
        file.touch(mode=0o600, exist_ok=False)
    except OSError as error:
        raise CommandError(f"Cannot create {file}: {error.strerror}.") from None
    try:
        with closing(sqlite3.connect(file)) as copy:
            connection.connection.backup(copy)
            # A backup that is taken before an upgrade finds the old tables.
            if not copy.execute("PRAGMA table_info(approvals_file)").fetchall():
                return []
            kept = copy.execute(
                "SELECT id FROM approvals_file WHERE is_stored AND NOT is_discarded"
            )
            return [UUID(id) for [id] in kept]
    except sqlite3.Error as error:
        file.unlink()
        raise CommandError(f"Cannot write {file}: {error}.") from None
