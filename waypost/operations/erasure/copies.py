"""Removing the copies of erased content that lie outside its rows. Each is safe to do again."""

import re
import shutil
from pathlib import Path
from uuid import UUID

from django.conf import settings
from django.contrib.auth import HASH_SESSION_KEY
from django.contrib.sessions.backends.db import SessionStore
from django.contrib.sessions.models import Session

from approvals.access import kept_forms
from approvals.files import queues, storage
from approvals.models import Approval, File, SlackMessage
from approvals.problems import Unavailable
from approvals.subjects import spelling_of
from approvals.work.wakeups import wake
from runs.models import Run
from waypost.operations.erasure.selections import in_batches

_ID = re.compile("[0-9a-f]{32}")


def delete_files() -> str | None:
    """Those that any erasure has discarded. It gives a warning if it could not."""
    try:
        for file in File.objects.filter(due_at__isnull=False, is_discarded=True, sha256=""):
            storage.delete(file)
            File.objects.filter(pk=file.pk).delete()
    except Unavailable:
        wake(queues.Files.name)
        return (
            "The storage for files is unavailable, so it still holds attachments. Nobody can open "
            "them through Waypost, and a running server deletes them once storage is back."
        )
    return None


def still_in_slack() -> str | None:
    """Only a server's queue talks to Slack."""
    if not SlackMessage.objects.filter(due_at__isnull=False, shown="").exists():
        return None
    return (
        "Messages in Slack may still show what was erased. A running server empties them as soon "
        "as Slack answers. Until it can, the stuck page and `waypost doctor` say so."
    )


def delete_artifacts(run_id: UUID) -> None:
    if (folder := Path(settings.MEDIA_ROOT) / run_id.hex).exists():
        shutil.rmtree(folder)


def drop_typed_text(subject: str | None) -> None:
    """From the forms that are kept for after a sign-in, and from the results of bulk decisions."""

    def is_unwanted(form: kept_forms.KeptForm) -> bool:
        typed = {spelling_of(value) for _, value in form.fields}
        return _names_what_is_erased(form) or bool(subject and spelling_of(subject) in typed)

    kept_forms.drop_everyones(is_unwanted)
    store, changes = SessionStore(), []
    for key, stored in Session.objects.values_list("pk", "session_data").iterator():
        data = store.decode(stored)
        # Every session has a hash that looks like two ids, and would cost queries.
        unwanted = [n for n in data if n != HASH_SESSION_KEY and _names_what_is_erased(data[n])]
        if unwanted:
            left = {name: each for name, each in data.items() if name not in unwanted}
            changes.append((key, stored, store.encode(left)))
    for key, stored, encoded in changes:
        Session.objects.filter(pk=key, session_data=stored).update(session_data=encoded)


def _names_what_is_erased(value: object) -> bool:
    return any(
        kind.objects.filter(pk__in=ids, erased_at__isnull=False).exists()
        for ids in in_batches(set(_ID.findall(repr(value))))
        for kind in (Approval, Run)
    )
