"""The folder in which this process keeps files, and the queues that work on them."""

from pathlib import Path

from django.core.files.storage import storages

from approvals.files.queues import Files, Previews
from approvals.work.drainer import Drainer
from approvals.work.models import RETIRED


def folder_of(file):
    return Path(storages["files"].path(f"{file['id'][:2]}/{file['id']}"))


def original_of(file):
    return folder_of(file) / "original"


def drain_files():
    """Make the previews, and do whatever else is due."""
    Drainer(Previews()).drain()
    Drainer(Files()).drain()


def make_previews():
    """In this thread, which unlike a drainer's can see what the test's transaction holds."""
    queue = Previews()
    for row in queue.rows().filter(due_at__isnull=False):
        queue.rows().filter(pk=row.pk).update(**RETIRED, result=queue.perform(row).as_json())
