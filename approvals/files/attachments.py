"""Tying files to an approval, and letting them go. Files are always locked in the order of ids."""

from collections.abc import Collection, Sequence
from uuid import UUID

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet

from approvals import audit, clock
from approvals.access.eligibility import confirm_access
from approvals.audit import Entry
from approvals.files import presence, queues
from approvals.models import Approval, Attachment, EventType, File, Person, Preview, Service
from approvals.models.files import FileBody
from approvals.problems import Fault, FileMissing, Invalid, NotFound, quoted
from approvals.work.models import RETIRED
from approvals.work.wakeups import wake


def describe(service: Service, ids: Sequence[UUID]) -> list[FileBody]:
    """For a new approval, in the order given. An id that is given twice counts once."""
    found = _attachable(service, ids, File.objects.all())
    return [found[id].as_json() for id in dict.fromkeys(ids)]


def attach(approval: Approval) -> None:
    """In the transaction that stores the approval."""
    files = _attachable(approval.service, ids := _ids(approval), _locked())
    Attachment.objects.bulk_create(Attachment(approval=approval, file_id=id) for id in ids)
    soon = approval.created_at + queues.SHORTEST_PAUSE
    # No look is put off, or a file that is attached all the time would never get one.
    unwatched = File.objects.filter(pk__in=files).exclude(is_attached=True, due_at__lte=soon)
    unwatched.update(**{**RETIRED, "due_at": soon}, is_attached=True)


def detach(approval_ids: Collection[UUID]) -> None:
    """In the transaction that deletes these approvals. A file that another still names is kept."""
    links = Attachment.objects.filter(approval__in=approval_ids)
    if not (files := list(_locked().filter(pk__in=links.values("file")))):
        return
    links.delete()
    now, is_named = clock.now(), Exists(Attachment.objects.filter(file=OuterRef("pk")))
    for file in files:
        File.objects.filter(~is_named, pk=file.pk).update(**queues.expiry(file, now))


def erase(approval_ids: Collection[UUID]) -> list[File]:
    """Like `detach`, but a file that no other approval names is discarded at once, with its name.

    It gives all their files, as they now are. The caller may delete the bytes of the discarded.
    """
    links = Attachment.objects.filter(approval__in=approval_ids)
    ids = [file.pk for file in _locked().filter(pk__in=links.values("file")).only("pk")]
    links.delete()
    unnamed = File.objects.filter(
        ~Exists(Attachment.objects.filter(file=OuterRef("pk"))), pk__in=ids
    )
    discarded = {**RETIRED, "due_at": clock.now(), "is_attached": False, "is_discarded": True}
    unnamed.update(**discarded, name="", sha256="", missing_since=None)
    Preview.objects.filter(file__in=unnamed).delete()
    return list(File.objects.filter(pk__in=ids))


def files_of(approval: Approval) -> list[File]:
    """In the approval's order. It takes no query if there are none."""
    found = File.objects.in_bulk(ids := _ids(approval))
    # Pruning may have taken some since the approval was read.
    return [found[id] for id in ids if id in found]


def find(approval: Approval, file_id: UUID) -> File:
    if file_id in _ids(approval) and (file := File.objects.filter(pk=file_id).first()):
        return file
    raise NotFound(f"This approval has no attachment {file_id.hex}.")


def refuse_if_missing(approval: Approval) -> None:
    """Nobody approves what they cannot see. This asks storage, so hold no lock."""
    if missing := [file for file in files_of(approval) if not presence.look_for(file)]:
        names = ", ".join(quoted(file.name) for file in missing)
        raise FileMissing(
            f"Storage has lost {names}, so this cannot be approved until an operator or the "
            "service puts that back. It can still be rejected."
        )


@transaction.atomic
def check_again(operator: Person, approval_id: UUID, reason: str) -> None:
    """Have the queue look now for an approval's missing files, as after a restore."""
    confirm_access(operator)
    now, named = clock.now(), Attachment.objects.filter(approval=approval_id).values("file")
    # A look that is under way may have come too early, so it loses its lease.
    missing = [file.pk for file in _locked().filter(pk__in=named, missing_since__isnull=False)]
    File.objects.filter(pk__in=missing).update(**{**RETIRED, "due_at": now})
    said = {"comment": reason}
    audit.record(Entry(EventType.FILES_CHECKED, operator.actor, now, said, approval_id))
    wake(queues.Files.name)


def _ids(approval: Approval) -> list[UUID]:
    return [UUID(each["id"]) for each in approval.attachments or []]


def _locked() -> QuerySet[File]:
    return File.objects.select_for_update(no_key=True).order_by("pk")


def _attachable(service: Service, ids: Sequence[UUID], among: QuerySet[File]) -> dict[UUID, File]:
    kept = among.filter(pk__in=ids, service=service, is_stored=True, is_discarded=False)
    found = {file.pk: file for file in kept}
    if faults := [
        Fault(f"/attachments/{index}", _why_not(id, found.get(id)))
        for index, id in enumerate(ids)
        if id not in found or found[id].missing_since
    ]:
        raise Invalid.of(faults)
    return found


def _why_not(id: UUID, file: File | None) -> str:
    if file:
        return f"Storage has lost {quoted(file.name)}. Upload it again."
    return f"This service has no file {id.hex}. One that no approval names is deleted after a day."
