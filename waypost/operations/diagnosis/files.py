"""Attachments that storage has lost, and storage that fails."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime

from django.conf import settings
from django.db import connection
from django.db.models import Exists, OuterRef
from django.template.defaultfilters import pluralize

from approvals.files import storage
from approvals.files.queues import LONGEST_RETRY, Files, Previews
from approvals.models import Approval, Attachment, Event, EventType, File, Preview, Status
from approvals.problems import Unavailable
from approvals.snapshots import snapshot
from approvals.work import leases
from waypost.operations.diagnosis.causes import MOST, Cause, Finding, Remedy

# By then it has been tried more than once.
_FAILING_FOR = 2 * LONGEST_RETRY


def _missing(now: datetime, among: list[Approval] | None = None) -> list[Finding]:
    # With no join, so that the search begins with the few missing files.
    links = Attachment.objects.filter(
        Exists(Approval.objects.filter(pk=OuterRef("approval"), status=Status.PENDING)),
        file__in=File.objects.filter(missing_since__isnull=False),
    )
    if among is not None:
        if not (ids := [each.pk for each in among if each.is_pending and each.attachments]):
            return []
        links = links.filter(approval__in=ids)
    with snapshot():
        if not (ids := list(links.values_list("approval", flat=True).distinct()[:MOST])):
            return []
        lost = defaultdict(list)
        for link in links.filter(approval__in=ids).select_related("file").order_by("pk"):
            lost[link.approval_id].append(link.file)
        checks = Event.objects.filter(approval__in=ids, type=EventType.FILES_CHECKED)
        checked_at = dict(checks.order_by("id").values_list("approval", "at"))
        approvals = Approval.objects.filter(pk__in=ids).select_related("service")
        findings = [
            _finding(each, lost[each.pk], checked_at.get(each.pk), now)
            for each in approvals.only("title", "key", "service__name").order_by("created_at")
        ]
    return sorted(findings, key=lambda each: each.since or now)


def _finding(
    approval: Approval, lost: list[File], checked_at: datetime | None, now: datetime
) -> Finding:
    names = ", ".join(f"“{file.name}” ({storage.path_of_original(file)})" for file in lost)
    return Finding(
        "approval",
        approval.id.hex,
        approval.title,
        " ".join(
            [f"Storage has lost {names}.", *filter(None, (_news(each, now) for each in lost))]
        ),
        min(file.missing_since for file in lost if file.missing_since),
        approval.service.name,
        approval.get_absolute_url(),
        label=approval.key,
        retried_at=checked_at,
    )


def _news(file: File, now: datetime) -> str | None:
    if file.failing_since:
        return f"Storage failed when “{file.name}” was last checked."
    if file.lease_token or (file.due_at and file.due_at <= now):
        return f"“{file.name}” is being checked: reload in a few seconds."
    if file.has_other_bytes is None:
        return None
    found = storage.ALTERED if file.has_other_bytes else storage.ABSENT
    return f"The last check found that “{file.name}” {found}."


def _failing(now: datetime) -> Iterator[Finding]:
    for queue, title, rows in (
        (Previews.name, "Making previews", Preview.objects.all()),
        (Files.name, "Deleting old files", File.objects.filter(is_discarded=True)),
        (Files.name, "Checking attachments", File.objects.filter(is_attached=True)),
    ):
        # What has failed is soon due again, so the index finds it among few others.
        soon = rows.filter(due_at__lte=now + max(LONGEST_RETRY, leases.length()))
        failing = soon.filter(failing_since__lte=now - _FAILING_FOR)
        if times := list(failing.values_list("failing_since", flat=True)[:MOST]):
            count = f"{MOST:,} or more" if len(times) == MOST else len(times)
            detail = f"This keeps failing for {count} file{pluralize(len(times))}."
            yield Finding("queue", queue, title, detail, min(filter(None, times)))


def _probed(now: datetime) -> Iterator[Finding]:
    # An installation that has no use for files need not have anywhere to write them.
    if settings.WAYPOST_FILES_URL_IS_SET or File.objects.exists():
        try:
            storage.probe()
        except Unavailable as problem:
            detail = f"{type(problem.__cause__).__name__}: {problem.__cause__}"
            yield Finding("storage", "files", "Writing, reading and deleting", detail, now)


def _unshared(now: datetime) -> Iterator[Finding]:
    if connection.vendor != "sqlite" and not settings.WAYPOST_FILES_URL_IS_SET:
        detail = f"WAYPOST_FILES_URL is not set, so they go to {storage.own_folder()}."
        yield Finding("storage", "files", "Attachments", detail, now)


CAUSES = [
    Cause(
        "storage_failing",
        "The storage for files is failing",
        "While it fails, nobody can upload, open or approve attachments. The log has the error. "
        "Mend the storage, and it all goes on without a restart.",
        _failing,
        search_here=_probed,
    ),
    Cause(
        "file_missing",
        "An attachment is missing",
        "These can be rejected, but not approved. Restore the file from a backup, or have the "
        "service upload it again.",
        _missing,
        (Remedy.CHECK_FILES, Remedy.CANCEL_APPROVAL),
        search_among=_missing,
    ),
    Cause(
        "files_unshared",
        "Files are kept on this machine only",
        "Other machines would not find them, and Cloud Run would lose them. Set WAYPOST_FILES_URL "
        "to a bucket, or to a folder that lasts and that every server and worker shares.",
        lambda now: (),
        is_stuck=False,
        search_here=_unshared,
    ),
]
