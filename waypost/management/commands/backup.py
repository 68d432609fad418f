"""`waypost backup`"""

import sqlite3
from argparse import ArgumentParser
from contextlib import closing
from pathlib import Path
from typing import Any
from uuid import UUID

from django.conf import settings
from django.core.management.base import BaseCommand, CommandError
from django.db import connection

from approvals.files import presence, storage
from approvals.models import File


class Command(BaseCommand):
    help = (
        "Copy the SQLite database to a new file, and any attachments to the folder FILE.files, "
        "safely while Waypost is running."
    )
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument(
            "--skip",
            type=UUID,
            action="append",
            default=[],
            metavar="ID",
            help="Leave out an attachment that is lost for good. May be repeated.",
        )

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
        # Not copied, because whoever had the backup could then sign receipts and seals.
        if key_file := _signing_secret_on_disk():
            self.stdout.write(f"Keep a copy of {key_file} elsewhere. It signs seals and receipts.")
        if ids:
            self._copy_files(set(ids) - set(options["skip"]), Path(f"{file}.files"))

    def _copy_files(self, ids: set[UUID], target: Path) -> None:
        if not (source := storage.own_folder()):
            self.stdout.write("The attachments are in a bucket, which this does not copy.")
            return
        folders = storage.Folder(source), storage.Folder(target)
        kept = File.objects.filter(is_discarded=False).only(
            "name", "size", "sha256", "uploaded_at", "missing_since"
        )
        copied = lacking = 0
        for id in sorted(ids):
            # One that expires or is pruned meanwhile is not lost, and goes again after a restore.
            if not (file := kept.filter(pk=id).first()):
                continue
            try:
                fault, is_copied = storage.copy(file, *folders)
            except OSError as error:
                raise CommandError(f"Cannot copy the attachments to {target}: {error}.") from None
            copied += is_copied
            if fault and kept.filter(pk=id).exists():
                lacking += not is_copied
                self._report(file, source, fault, is_copied)
        self.stdout.write(f"Attachments in {target}: {copied:,}.")
        if lacking:
            raise CommandError(
                f"Attachments that the backup lacks: {lacking:,}. The rest of it is complete. "
                "Restore them, or give --skip ID for each that is lost for good."
            )

    def _report(self, file: File, source: Path, fault: str, is_copied: bool) -> None:
        verdict = "Kept the earlier, good copy of" if is_copied else "Not backed up:"
        path = source / storage.path_of_original(file)
        self.stderr.write(f"{verdict} {file.name!r}, id {file.id.hex}. {path} {fault}.")
        # A vote would not notice this. It does notice an absence, which may also be no more than
        # a wrong WAYPOST_FILES_URL in a cron job.
        if fault == storage.ALTERED:
            presence.note(file, is_there=False)


def _signing_secret_on_disk() -> Path | None:
    """The generated one, if it is in use. Nobody chose it, so nobody may know that it matters."""
    file = Path(connection.settings_dict["NAME"]).with_name("secret-key")
    secrets = settings.WAYPOST_SIGNING_KEYS or [settings.SECRET_KEY]
    return file if file.is_file() and file.read_text().strip() == secrets[0] else None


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
