"""Storing a file that a service uploads, once for each name and content."""

import hashlib
import os
from typing import IO, Annotated, Any

from django.db import transaction
from django.db.models import Count, QuerySet, Sum
from pydantic import AfterValidator

from approvals import clock
from approvals.file_limits import MB, check_size, read_file_name
from approvals.files import kinds, presence, storage
from approvals.models import File, Service
from approvals.problems import Invalid, TooLarge

# Of one service's files that no approval names.
LARGEST_UNATTACHED = 1024 * MB
MOST_UNATTACHED = 10_000

FileName = Annotated[str, AfterValidator(read_file_name)]


def admit(service: Service, name: str, size: int | None) -> None:
    """Refuse, before its bytes are read, what `upload` is sure to refuse. `size` may be unknown."""
    check_size(size or 0)
    # One that may turn out to be a repeat needs no room.
    alike = _kept(service, name=name, size=size) if size else _kept(service, name=name)
    if (full := _lack_of_room(service, size or 0)) and not alike.exists():
        raise full


def upload(
    service: Service, name: str, content: IO[bytes], *, is_limited: bool = True
) -> tuple[File, bool]:
    """The file with this name and content, and whether this call was the first to store it.

    A repeat also mends a file that storage has lost. `name` is from `read_file_name`. Call this
    outside any transaction.
    """
    check_size(size := content.seek(0, os.SEEK_END))
    if not size:
        raise Invalid("The file is empty. Send its bytes as the body, as `--data-binary` does.")
    content.seek(0)
    sha256 = hashlib.file_digest(content, "sha256").hexdigest()  # type: ignore[call-overload]
    content.seek(0)
    sent = File(service=service, name=name, size=size, sha256=sha256, type=kinds.type_of(content))
    file = _reserve(sent, is_limited)
    if file.missing_since or not (file.is_stored and storage.has(file)):
        storage.save(file, storage.ORIGINAL, content)
        with transaction.atomic():
            is_first = File.objects.filter(pk=file.pk, is_stored=False).update(is_stored=True)
            presence.note_found(file)
        return file, bool(is_first)
    return file, False


@transaction.atomic
def _reserve(sent: File, is_limited: bool) -> File:
    """The row, which is then kept for a day at least."""
    # Uploads take turns here, so that together they cannot pass the limit.
    Service.objects.select_for_update(no_key=True).only("pk").get(pk=sent.service_id)
    same = _kept(sent.service, sha256=sent.sha256, name=sent.name)
    file = same.select_for_update(no_key=True).first() or sent
    if file is sent and is_limited and (full := _lack_of_room(sent.service, sent.size)):
        raise full
    file.uploaded_at = clock.now()
    if not file.is_attached:
        # The queue may be about to discard it. Without its lease, it cannot.
        file.due_at, file.lease_token = file.expires_at, None
    file.save(force_insert=file is sent)
    return file


def _kept(service: Service, **lookups: Any) -> QuerySet[File]:
    return File.objects.filter(service=service, is_discarded=False, **lookups)


def _lack_of_room(service: Service, size: int) -> TooLarge | None:
    used = _kept(service, is_attached=False).aggregate(bytes=Sum("size"), count=Count("size"))
    if (used["bytes"] or 0) + size > LARGEST_UNATTACHED:
        limit = f"{LARGEST_UNATTACHED // (1024 * MB)} GB of files"
    elif used["count"] >= MOST_UNATTACHED:
        limit = f"{MOST_UNATTACHED:,} files"
    else:
        return None
    return TooLarge(
        f"A service may have {limit} that no approval names, and this one would pass that. "
        "Attach those that it has, or wait: each is deleted a day after its upload."
    )
