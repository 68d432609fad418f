"""The background work on files: making previews, looking for lost files and deleting old ones."""

import shutil
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

from django.db.models import QuerySet

from approvals import clock
from approvals.files import presence, previews, scratch, storage
from approvals.models import Attachment, File, Preview, Status
from approvals.problems import Unavailable
from approvals.work import leases
from approvals.work.models import RETIRED
from approvals.work.queues import SERVICE, Queue
from approvals.work.wakeups import wake

# Between two looks at a file.
SHORTEST_PAUSE, LONGEST_PAUSE = timedelta(minutes=1), timedelta(hours=6)
# After a failure. Work goes on this soon after storage is back, with nothing to press.
_FIRST_RETRY, LONGEST_RETRY = timedelta(seconds=5), timedelta(minutes=5)
# By then it is likelier to be the file that kills the process than a deploy.
_MOST_CRASHES = 3
# Of the decoder, over about twenty minutes.
_MOST_FAILURES = 10
# Between two searches for the folders of previews whose process was killed.
_CLEANUP_PAUSE = timedelta(minutes=15)
_GAVE_UP = previews.Preview(problem="Each try at making the preview was cut short.")


@dataclass(frozen=True)
class Failed:
    """Storage or the machine failed, and the file is not to blame."""

    was_the_decoder: bool = False


@dataclass(frozen=True)
class Look:
    is_there: bool
    # None unless it is missing.
    has_other_bytes: bool | None = None


class Previews(Queue[Preview, previews.Preview | Failed | None]):
    """An outcome of None means that the file is missing. Finding it orders the preview again."""

    name = presence.PREVIEWS
    # Each may take a core, and hundreds of megabytes.
    capacity = 1
    line_fields = (SERVICE,)
    slack_seconds = 5

    _cleaned_at: datetime | None = None

    def on_duty(self, now: datetime) -> None:
        # The clock may have been set back.
        if not self._cleaned_at or abs(now - self._cleaned_at) >= _CLEANUP_PAUSE:
            self._cleaned_at = now
            scratch.remove_abandoned()

    def rows(self) -> QuerySet[Preview]:
        return Preview.objects.select_related("file").defer("result")

    def perform(self, row: Preview) -> previews.Preview | None:
        file = row.file
        if file.is_discarded or not (content := presence.open_original(file)):
            return None
        with content, scratch.folder() as name:
            folder = Path(name)
            with (original := folder / storage.ORIGINAL).open("wb") as copy:
                shutil.copyfileobj(content, copy)
            preview = previews.render(original, file.type, folder)
            for page in map(previews.page_name, range(1, len(preview.pages) + 1)):
                with (folder / page).open("rb") as image:
                    storage.save(file, page, image)
        if not File.objects.filter(pk=file.pk, is_discarded=False).exists():
            # Its folder may have been emptied before these images arrived.
            storage.delete(file)
        return preview

    def outcome_of_fault(self, row: Preview, error: BaseException) -> previews.Preview | Failed:
        """An outage of storage is waited out, however long it lasts."""
        if not isinstance(error, previews.DecoderFailed):
            return Failed()
        return _GAVE_UP if row.failures >= _MOST_FAILURES else Failed(was_the_decoder=True)

    def settle(self, row: Preview, outcome: previews.Preview | Failed | None) -> None:
        if isinstance(outcome, Failed):
            # An outage counts as one, so that it does not use up the decoder's tries.
            failures = row.failures + 1 if outcome.was_the_decoder else max(row.failures, 1)
            leases.held(row).update(**_retry(row), failures=failures)
        else:
            leases.held(row).update(**RETIRED, result=outcome.as_json() if outcome else None)

    def set_aside(self, row: Preview, now: datetime) -> bool:
        if row.crashes < _MOST_CRASHES:
            return False
        self.settle(row, _GAVE_UP)
        return True


class Files(Queue[File, Look | Failed]):
    """Deletes files, and looks whether storage has those that are attached.

    An upload, a registration and pruning take a row's lease away when they change its future.
    """

    name = "files"
    capacity = 4
    slack_seconds = 5

    def rows(self) -> QuerySet[File]:
        return File.objects.all()

    def paced_rows(self) -> QuerySet[File]:
        return File.objects.none()

    def perform(self, row: File) -> Look | Failed:
        try:
            if row.is_discarded:
                storage.delete(row)
            if not row.is_attached or presence.is_there(row):
                return Look(is_there=row.is_attached)
            return Look(is_there=False, has_other_bytes=storage.size_of(row) is not None)
        except Unavailable:
            return Failed()

    def outcome_of_fault(self, row: File, error: BaseException) -> Failed:
        return Failed()

    def settle(self, row: File, outcome: Look | Failed) -> None:
        now, held = clock.now(), leases.held(row)
        if isinstance(outcome, Failed):
            held.update(**_retry(row))
        elif row.is_discarded:
            held.delete()
        elif not row.is_attached:
            held.update(**expiry(row, now))
            wake(self.name)
        # Locked first, so that `_next_look` sees an approval that is being registered with it.
        elif held.select_for_update(no_key=True).first():
            later = {**RETIRED, "due_at": _next_look(row, now)}
            held.update(**later, failing_since=None, has_other_bytes=outcome.has_other_bytes)
            presence.note(row, outcome.is_there)


def expiry(file: File, now: datetime) -> dict[str, object]:
    """The changes to a file that no approval names: it is discarded now, or due when it expires."""
    due_at = max(now, file.expires_at)
    return {**RETIRED, "due_at": due_at, "is_attached": False, "is_discarded": due_at == now}


def _retry(row: File | Preview) -> dict[str, object]:
    """After as long again as it has been failing."""
    now = clock.now()
    since = row.failing_since or now
    pause = min(max(now - since, _FIRST_RETRY), LONGEST_RETRY)
    return {**RETIRED, "due_at": now + pause, "failing_since": since}


def _next_look(file: File, now: datetime) -> datetime | None:
    """Less and less often, and only while someone has yet to decide on it."""
    if not Attachment.objects.filter(file=file, approval__status=Status.PENDING).exists():
        return None
    age = now - (file.missing_since or file.uploaded_at)
    return now + min(max(age / 4, SHORTEST_PAUSE), LONGEST_PAUSE)
