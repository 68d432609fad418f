"""Removing the copies of erased content that lie outside its rows. Each is safe to do again."""

import re
import shutil
from collections.abc import Iterable, Set
from pathlib import Path
from uuid import UUID

from django.conf import settings
from django.contrib.sessions.backends.db import SessionStore
from django.contrib.sessions.models import Session

from approvals.access import kept_forms
from approvals.files import queues, storage
from approvals.models import File
from approvals.problems import Unavailable
from approvals.subjects import spelling_of
from approvals.work.wakeups import wake

_ID = re.compile("[0-9a-f]{32}")


def delete_files(discarded: Iterable[File]) -> str | None:
    """Like the others, it gives a warning if it could not."""
    try:
        for file in discarded:
            storage.delete(file)
            File.objects.filter(pk=file.pk).delete()
    except Unavailable:
        wake(queues.Files.name)
        return (
            "The storage for files is unavailable, so it still holds attachments. Nobody can open "
            "them through Waypost, and a running server deletes them once storage is back."
        )
    return None


def delete_artifacts(run_id: UUID) -> str | None:
    folder = Path(settings.MEDIA_ROOT) / run_id.hex
    try:
        if folder.exists():
            shutil.rmtree(folder)
    except OSError as error:
        return f"{folder} cannot be deleted ({error.strerror}). Mend that, and erase again."
    return None


def drop_typed_text(ids: Set[UUID], subject: str | None) -> None:
    """From the forms that are kept for after a sign-in, and from the results of bulk decisions."""
    erased = {id.hex for id in ids}

    def names_one(value: object) -> bool:
        return not erased.isdisjoint(_ID.findall(repr(value)))

    def is_about_them(form: kept_forms.KeptForm) -> bool:
        typed = {spelling_of(value) for _, value in form.fields}
        return names_one(form) or (subject is not None and spelling_of(subject) in typed)

    kept_forms.drop_everyones(is_about_them)
    store, changes = SessionStore(), []
    for key, stored in Session.objects.values_list("pk", "session_data").iterator():
        data = store.decode(stored)
        if (left := {name: each for name, each in data.items() if not names_one(each)}) != data:
            changes.append((key, stored, store.encode(left)))
    for key, stored, encoded in changes:
        Session.objects.filter(pk=key, session_data=stored).update(session_data=encoded)
