"""The files that services upload, the approvals that name them, and their previews."""

from datetime import datetime, timedelta
from uuid import uuid4

from django.db import models
from typing_extensions import TypedDict

from approvals.file_limits import LONGEST_FILE_NAME
from approvals.models.fields import JSONTextField
from approvals.models.services import Service
from approvals.work.models import Leased

UNATTACHED_FOR = timedelta(days=1)

_IS_DUE = models.Q(due_at__isnull=False)
_IS_KEPT = models.Q(is_discarded=False)


class FileBody(TypedDict):
    id: str
    name: str
    size: int
    sha256: str
    type: str


class File(Leased):
    """The row is stored before the bytes and deleted after them, so no crash strands any bytes.

    It is due when it expires, when it has been discarded, and now and then while a pending approval
    names it, to see that storage still has it.
    """

    id = models.UUIDField(primary_key=True, default=uuid4)
    service = models.ForeignKey(Service, models.PROTECT, related_name="files", db_index=False)
    name = models.CharField(max_length=LONGEST_FILE_NAME)
    size = models.PositiveIntegerField()
    sha256 = models.CharField(max_length=64)
    type = models.CharField(max_length=100)
    # The last time. Whoever uploads it again has another day in which to attach it.
    uploaded_at = models.DateTimeField()
    is_stored = models.BooleanField(default=False)
    is_attached = models.BooleanField(default=False)
    # Only the deletion of its bytes remains. Uploading them again makes a new file.
    is_discarded = models.BooleanField(default=False)
    # Since when storage has been known to lack these bytes.
    missing_since = models.DateTimeField(null=True)
    # What the queue's last check of a missing file found: other bytes, or nothing at all.
    has_other_bytes = models.BooleanField(null=True)
    # Since when each try to check or delete it has failed.
    failing_since = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["service", "sha256", "name"], condition=_IS_KEPT, name="a_file_is_kept_once"
            ),
            models.CheckConstraint(
                condition=models.Q(is_attached=False) | (_IS_KEPT & models.Q(is_stored=True)),
                name="an_attached_file_is_kept",
            ),
        ]
        indexes = [
            models.Index(fields=["due_at"], condition=_IS_DUE, name="file_due"),
            models.Index(
                fields=["service", "size"],
                condition=_IS_KEPT & models.Q(is_attached=False),
                name="file_unattached",
            ),
            models.Index(
                fields=["missing_since"],
                condition=models.Q(missing_since__isnull=False),
                name="file_missing",
            ),
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def expires_at(self) -> datetime:
        """If no approval names it by then."""
        return self.uploaded_at + UNATTACHED_FOR

    def as_json(self) -> FileBody:
        return FileBody(
            id=self.id.hex, name=self.name, size=self.size, sha256=self.sha256, type=self.type
        )


class Attachment(models.Model):
    """An approval names a file. The approval has its own list of them, which spares a query."""

    approval = models.ForeignKey("Approval", models.PROTECT, related_name="+", db_index=False)
    file = models.ForeignKey(File, models.PROTECT, related_name="attachments")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["approval", "file"], name="attached_once")]

    def __str__(self) -> str:
        return f"{self.file_id.hex} of {self.approval_id.hex}"


class Preview(Leased):
    """For a file of a type that can be shown. It is due until it has been made."""

    file = models.OneToOneField(File, models.CASCADE, primary_key=True)
    # The file's, so that services can take turns.
    service = models.ForeignKey(Service, models.PROTECT, related_name="+", db_index=False)
    # `approvals.files.previews.Preview`. Its images are in storage, beside the file.
    result = JSONTextField(null=True)
    failures = models.PositiveIntegerField(default=0)
    failing_since = models.DateTimeField(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["due_at"], condition=_IS_DUE, name="preview_due"),
            models.Index(fields=["service", "due_at"], condition=_IS_DUE, name="preview_in_line"),
        ]

    def __str__(self) -> str:
        return f"Preview of {self.file_id.hex}"
