"""Where a step's `ctx` reads from, and where its files go."""

from typing import IO, Any
from uuid import UUID

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import Error
from django.db.models import QuerySet

from approvals.files import uploads
from approvals.problems import Unavailable
from approvals.work.faults import is_passing
from runs import connections
from runs.attachments import StorageOutage
from runs.definition.outline import Kind
from runs.models import Run, StoredCheckpoint, StoredSession
from runs.models.sessions import artifacts_in
from runs.planner.checkpoints import Checkpoint


class StoredSource:
    def __init__(self, run_id: UUID) -> None:
        self._run_id = run_id

    @property
    def _checkpoints(self) -> QuerySet[StoredCheckpoint]:
        return StoredCheckpoint.objects.filter(run_id=self._run_id)

    def input(self) -> Any:
        run = Run.objects.filter(pk=self._run_id)
        return connections.read(run.only("input").get).input

    def checkpoint(self, path: str) -> Checkpoint:
        return connections.read(self._checkpoints.filter(path=path).get).as_planned()

    def latest(self, name: str, scope: str, as_of: int | None, markers: bool) -> Checkpoint | None:
        rows = self._checkpoints.filter(name=name, scope=scope, published__isnull=False)
        rows = rows if markers else rows.exclude(kind=Kind.MARKER)
        rows = rows if as_of is None else rows.filter(published__lte=as_of)
        found = connections.read(rows.order_by("-published").first)
        return found.as_planned() if found else None

    def save(self, name: str, content: bytes) -> str:
        # An existing file is not trusted, as a crash may have cut it short. Storage renames.
        return default_storage.save(name, ContentFile(content))

    def open(self, name: str) -> IO[bytes]:
        return default_storage.open(name)

    def saved_by(self, agent: Checkpoint) -> list[dict[str, Any]]:
        of_the_step = self._checkpoints.filter(path=agent.path)
        session = StoredSession.objects.filter(checkpoint__in=of_the_step)
        notes = connections.read(lambda: artifacts_in(session))
        return [notes[name][-1]["reference"] for name in sorted(notes)]

    def upload(self, name: str, content: IO[bytes]) -> str:
        # In the step's own thread: storage may be slow, and all steps share the database's threads.
        try:
            run = Run.objects.select_related("service").only("service").get(pk=self._run_id)
            return uploads.upload(run.service, name, content, is_limited=False)[0].id.hex
        except Unavailable as error:
            raise StorageOutage("The storage for files is unavailable") from error
        except Error as error:
            if is_passing(error):
                raise StorageOutage("Waypost's database failed under it") from error
            raise
