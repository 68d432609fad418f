"""Going through a selection, group by group: judging each, and erasing those that are finished.

An erasure that is cut short can be run again. So whatever a selection is found by goes last, and
the copies outside the database are found without the selection.
"""

import re
import time
from collections.abc import Collection, Iterable, Iterator
from copy import deepcopy
from dataclasses import replace
from datetime import timedelta
from itertools import islice
from unicodedata import normalize
from uuid import UUID

from django.db import DatabaseError, transaction

from approvals import clock
from approvals.audit import sealer
from approvals.audit.tree import BrokenLog
from approvals.models import (
    Actor,
    Approval,
    ApprovalSubject,
    Attachment,
    Delivery,
    File,
    Service,
    SpotCheck,
)
from approvals.models.pruned import erased_forms_of
from approvals.problems import Invalid
from approvals.subjects import spelling_of
from approvals.work.faults import is_conflict
from runs.models import Run, RunSubject
from waypost.operations import obstacles
from waypost.operations.erasure import contents, copies, sqlite
from waypost.operations.erasure.reports import FileItem, Item, Report
from waypost.operations.erasure.selections import (
    Group,
    Selection,
    groups_of,
    in_batches,
    is_storable,
)
from waypost.operations.metrics import counting

LONGEST_REASON = 1000
# From an approval's redemption.
REPORT_AWAITED_FOR = timedelta(days=1)

_PATIENCE_SECONDS, _BETWEEN_LOOKS_SECONDS = 10, 0.05
_TRIES = 3
# A bounded preview looks at this many groups for each that it may list, since some are unfinished.
_JUDGED_FOR_EACH = 5
_IN_PLACE_OF_A_NAME = "[erased]"
_BUSY = "It is changing just now, or is yet to be sealed or counted. Try again in a minute."
_LEADS_TO_THE_REST = "The run is found through it, so it is erased after the rest of the run."


def preview(selection: Selection, *, most: int | None = None) -> Report:
    """What `erase` would do now. It changes nothing.

    With `most`, it ends before it comes to more than that to erase, though never inside a group.
    """
    report, doomed, groups = Report(), set[UUID](), groups_of(selection)
    for group, items in _finished(islice(groups, most and most * _JUDGED_FOR_EACH), report):
        if most and doomed and len(doomed) + len(items) > most:
            report.has_more = True
            break
        report.groups.append(group)
        for item in items:
            report.erased.add(item)
            doomed.add(item.id)
    report.has_more = report.has_more or next(groups, None) is not None
    named = (Attachment.objects.filter(approval__in=ids) for ids in in_batches(doomed))
    files = {id: name for links in named for id, name in links.values_list("file", "file__name")}
    for id, name in files.items():
        # If more than these name it, one of them is not to be erased.
        users = Attachment.objects.filter(file=id).values_list("approval", flat=True)
        is_spared = not doomed.issuperset(users[: len(doomed) + 1])
        (report.files_spared if is_spared else report.files_deleted).add(FileItem(id, name))
    return report


def erase(
    selection: Selection,
    by: Actor,
    reason: str,
    *,
    vacuum: bool = False,
    previewed: Report | None = None,
) -> Report:
    """Call it outside any transaction. Like `preview`, it may raise a `Problem` at its start.

    `vacuum` rebuilds a SQLite database however large it is. With the selection's preview, it
    erases nothing that the preview would not have.
    """
    if not (reason := reason.strip()):
        raise Invalid("Give a reason, which the audit trail keeps.")
    if len(reason) > LONGEST_REASON or not is_storable(reason):
        raise Invalid(f"The reason must be text of at most {LONGEST_REASON:,} characters.")
    report = _Erasure(selection, by, reason).run(previewed)
    sqlite.remove_old_copies(report, at_any_size=vacuum)
    return report


def _finished(groups: Iterable[Group], report: Report) -> Iterator[tuple[Group, list[Item]]]:
    """Each group that can be erased now, with its unerased members. It reports the others."""
    for group in groups:
        items, found = list[Item](), dict[UUID, str]()
        for batch in group.batches():
            runs, approvals = _read(batch)
            for each in _both(runs, approvals):
                if each.erased_at:
                    report.already_erased.add(_item_of(each))
                else:
                    items.append(_item_of(each))
            found |= _obstacles_of(*_unerased(runs, approvals))
        if not found and group.leads_to_the_rest and report.left:
            found = {item.id: _LEADS_TO_THE_REST for item in items}
        if not found:
            yield group, items
            continue
        first = next(item for item in items if item.id in found)
        tie = f"It is erased together with the {first.kind} {first.id.hex}, which is not finished."
        for item in items:
            report.left.add(replace(item, reason=found.get(item.id, tie)))


def _read(batch: Group) -> tuple[list[Run], list[Approval]]:
    shared = ("erased_at", "subjects")
    runs = Run.objects.select_related("flow").only("flow__name", *shared, *obstacles.RUN_FIELDS)
    approvals = Approval.objects.only("title", "key", *shared, *obstacles.APPROVAL_FIELDS)
    return list(runs.filter(pk__in=batch.runs)), list(approvals.filter(pk__in=batch.approvals))


def _both(runs: list[Run], approvals: list[Approval]) -> list[Run | Approval]:
    return [*runs, *approvals]


def _unerased(runs: list[Run], approvals: list[Approval]) -> tuple[list[Run], list[Approval]]:
    return [run for run in runs if not run.erased_at], [a for a in approvals if not a.erased_at]


def _obstacles_of(runs: list[Run], approvals: list[Approval]) -> dict[UUID, str]:
    since = clock.now() - REPORT_AWAITED_FOR
    return obstacles.of_runs(runs) | obstacles.of_approvals(approvals, reports_awaited_since=since)


def _item_of(row: Run | Approval) -> Item:
    if isinstance(row, Run):
        return Item("run", row.id, row.flow.name)
    return Item("approval", row.id, row.title)


class _Erasure:
    def __init__(self, selection: Selection, by: Actor, reason: str) -> None:
        self._selection, self._by, self._reason = selection, by, reason
        self._report = Report()
        self._files: dict[UUID, File] = {}
        # Once it has waited for the queues in vain, why. It does not wait again.
        self._delay: str | None = None

    def run(self, previewed: Report | None) -> Report:
        report = self._report
        if previewed:
            report.left, report.has_more = deepcopy(previewed.left), previewed.has_more
        groups = previewed.groups if previewed else groups_of(self._selection)
        for group, items in _finished(groups, report):
            self._erase(group, items)
        for file in self._files.values():
            listing = report.files_deleted if file.is_discarded else report.files_spared
            listing.add(FileItem(file.id, file.name))
        if warning := copies.delete_files():
            report.warnings.append(warning)
        if note := copies.still_in_slack():
            report.notes.append(note)
        copies.drop_typed_text(self._selection.subject)
        return report

    def _erase(self, group: Group, items: list[Item]) -> None:
        if not items:
            # An interrupted erasure may have cut it off from the rest of its group.
            _unlink_subjects(group)
            return
        why_not, unerased = None, {item.id: item for item in items}
        reason = self._reason_for(group)
        for batch in group.batches():
            due = [unerased.pop(id) for id in batch.ids if id in unerased]
            if due and not why_not:
                why_not = self._erase_batch(batch, reason, completes=None if unerased else group)
            for item in due:
                if why_not:
                    self._report.left.add(replace(item, reason=why_not))
                else:
                    self._report.erased.add(item if item.kind == "run" else replace(item, title=""))

    def _reason_for(self, group: Group) -> str:
        names = [self._selection.subject or ""]
        for runs, approvals in map(_read, group.batches()):
            names += [name for each in _both(runs, approvals) for name in each.subjects or ()]
        return _without_subjects(names, self._reason)

    def _erase_batch(self, batch: Group, reason: str, completes: Group | None) -> str | None:
        """If it could not, it says why. `completes` is the group whose last batch this is."""
        runs, approvals = _unerased(*_read(batch))
        # Well before the keys go, since a registration reads this before it stores its key.
        owners = {each.service_id for each in approvals if erased_forms_of(each.key)}
        Service.objects.filter(pk__in=owners, has_been_pruned=False).update(has_been_pruned=True)
        for _ in range(_TRIES):
            if delay := self._catch_up([each.id for each in approvals], [run.id for run in runs]):
                return delay
            try:
                files = self._try(batch, reason, completes)
            except OSError as error:
                return f"Its run's artifacts cannot be deleted ({error.strerror})."
            except DatabaseError as error:
                if not is_conflict(error):
                    raise
            else:
                if files is not None:
                    self._files |= {file.id: file for file in files}
                    return None
        return _BUSY

    def _catch_up(self, approvals: list[UUID], runs: list[UUID]) -> str | None:
        """Do what these await of the queues, for which no server may be running."""
        until = time.monotonic() + _PATIENCE_SECONDS
        while obstacles.awaiting_queues(approvals, runs):
            if self._delay:
                return self._delay
            try:
                sealer.catch_up()
            except BrokenLog as error:
                self._delay = f"Its events cannot be sealed. {error} Run `waypost verifyaudit`."
            if counting.count_a_batch():
                until = time.monotonic() + _PATIENCE_SECONDS
            else:
                time.sleep(_BETWEEN_LOOKS_SECONDS)
            if time.monotonic() > until:
                self._delay = self._delay or _BUSY
        return None

    @transaction.atomic
    def _try(self, batch: Group, reason: str, completes: Group | None) -> list[File] | None:
        """None if it has changed since it was judged."""
        _lock(batch)
        runs, approvals = _unerased(*_read(batch))
        ids, now = [each.id for each in approvals], clock.now()
        if _obstacles_of(runs, approvals) or obstacles.awaiting_queues(
            ids, [run.id for run in runs]
        ):
            return None
        for run in runs:
            contents.erase_run(run, self._by, reason, now)
        files = contents.erase_approvals(ids, self._by, reason, now)
        if completes:
            _unlink_subjects(completes)
        # Before the commit, after which a run's name no longer leads to them.
        for run in runs:
            copies.delete_artifacts(run.id)
        return files


def _lock(batch: Group) -> None:
    of_approvals = ((model, batch.approvals) for model in (Approval, Delivery, SpotCheck))
    for model, ids in [(Run, batch.runs), *of_approvals]:
        list(model.objects.filter(pk__in=ids).order_by("pk").select_for_update().values_list("pk"))


def _unlink_subjects(group: Group) -> None:
    RunSubject.objects.filter(run__in=group.runs).delete()
    for ids in in_batches(group.approvals):
        ApprovalSubject.objects.filter(approval__in=ids).delete()


def _without_subjects(subjects: Collection[str], reason: str) -> str:
    """The reason is kept for good, so it must not name them."""
    for name in sorted(set(map(spelling_of, subjects)) - {""}, key=len, reverse=True):
        if name in spelling_of(reason):
            pattern = r"\s+".join(map(re.escape, name.split()))
            reason = re.sub(pattern, "\0", normalize("NFKC", reason), flags=re.IGNORECASE)
        if name in spelling_of(reason):
            reason = spelling_of(reason).replace(name, "\0")
    return reason.replace("\0", _IN_PLACE_OF_A_NAME)
