"""Whether storage still has a file. Whoever finds out records it, for the pages and operators."""

from typing import IO

from django.db import transaction

from approvals import clock
from approvals.files import kinds, storage
from approvals.models import File, Preview
from approvals.work.models import RETIRED
from approvals.work.wakeups import wake

PREVIEWS = "previews"


def is_there(file: File) -> bool:
    """Records nothing. One that was missing is read whole, as its bytes may have been altered."""
    if not file.missing_since:
        return storage.has(file)
    if content := storage.open_part(file, storage.ORIGINAL):
        content.close()
    return content is not None


def look_for(file: File) -> bool:
    note(file, found := is_there(file))
    return found


def open_original(file: File) -> IO[bytes] | None:
    content = storage.open_part(file, storage.ORIGINAL)
    note(file, content is not None)
    return content


def note(file: File, is_there: bool) -> None:
    if is_there and file.missing_since:
        note_found(file)
    elif not (is_there or file.missing_since):
        file.missing_since = clock.now()
        # It may have been uploaded again since it was looked for.
        as_seen = File.objects.filter(pk=file.pk, uploaded_at=file.uploaded_at, missing_since=None)
        as_seen.update(missing_since=file.missing_since)


@transaction.atomic
def note_found(file: File) -> None:
    """Its preview is made anew, because whatever lost the original may have lost that too."""
    file.missing_since = None
    if File.objects.filter(pk=file.pk).update(missing_since=None, has_other_bytes=None):
        order_preview(file)


def order_preview(file: File) -> None:
    if kinds.has_preview(file.type):
        anew = {**RETIRED, "result": None, "failures": 0, "failing_since": None}
        order = {**anew, "service_id": file.service_id, "due_at": clock.now()}
        Preview.objects.update_or_create(file=file, defaults=order)
        wake(PREVIEWS)
