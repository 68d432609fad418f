"""What an operator asks to erase, and the approvals and runs that this comes to."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import TypeVar
from uuid import UUID

from django.db.models import Q

from approvals.delivery.kinds import is_own
from approvals.documents import fold
from approvals.models import Approval, ApprovalSubject, Service, Tombstone
from approvals.problems import Invalid, NotFound, Pruned, quoted
from approvals.search import id_in
from approvals.subjects import read_subject, spelling_of
from runs.models import Run, RunSubject
from runs.models.runs import execution_name

# Small, because on SQLite every vote waits while a batch is erased.
BATCH = 25

_T = TypeVar("_T")
_WRAPPING = " \t\r\n\ufeff\u200b\u00a0\"'`<>.,"


@dataclass(frozen=True)
class Selection:
    """One of the first three, as it was typed or pasted. Making a bad one raises `Invalid`."""

    subject: str | None = None
    # An id, or a link to its page.
    approval: str | None = None
    # The same for a local run, or a service's own name for a run.
    run: str | None = None
    # The name of that service. It is needed only if several use the run's name.
    service: str | None = None

    def __post_init__(self) -> None:
        given = [each for each in (self.subject, self.approval, self.run) if each is not None]
        if len(given) != 1 or not given[0].strip():
            raise Invalid("Give a subject, an approval or a run, and only one of them.")
        if not is_storable(given[0]) or not is_storable(self.service or ""):
            raise Invalid("That holds a character which is not valid text.")
        if self.service is not None and self.run is None:
            raise Invalid("A service goes only with the name of a run.")
        if self.approval is not None and pasted_id(self.approval) is None:
            raise Invalid(
                f"{quoted(self.approval)} is not an approval's id, or a link to its page."
            )
        if self.subject is not None:
            try:
                read_subject(self.subject)
            except ValueError as error:
                raise Invalid(f"That is not a subject. {error}") from None


@dataclass(frozen=True)
class Group:
    """Runs and approvals that hold copies of each other's content, and so are erased together.

    They are a local run and its approvals, a call of the step endpoint and its approval, or the
    rounds of one request.
    """

    runs: list[UUID]
    approvals: list[UUID]
    # The selection names a service's run by the id of one of these.
    leads_to_the_rest: bool = False

    @property
    def ids(self) -> list[UUID]:
        return [*self.runs, *self.approvals]

    def batches(self) -> Iterator["Group"]:
        """The runs are in the first: once erased, they cannot be retried and ask for more."""
        yield Group(self.runs, self.approvals[:BATCH])
        yield from (Group([], ids) for ids in in_batches(self.approvals[BATCH:]))


def is_storable(text: str) -> bool:
    return "\0" not in text and text == text.encode(errors="ignore").decode()


def in_batches(items: Iterable[_T]) -> Iterator[list[_T]]:
    rest = iter(items)
    while batch := list(islice(rest, BATCH)):
        yield batch


def groups_of(selection: Selection) -> Iterator[Group]:
    """Nothing is in two of them. It raises a `Problem` for an id that is unknown or was pruned."""
    named, seen = _named_by(selection), set[UUID]()
    firsts = [*(Group([id], []) for id in named.runs), *(Group([], [id]) for id in named.approvals)]
    # It comes last, because once it is erased it no longer says which run it was part of.
    linked = pasted_id(selection.run or "")
    last = [_grown(first, seen) for first in firsts if linked in first.ids]
    yield from (_grown(first, seen) for first in firsts if seen.isdisjoint(first.ids))
    yield from (replace(group, leads_to_the_rest=True) for group in last)


def pasted_id(typed: str) -> UUID | None:
    return id_in(typed.strip(_WRAPPING))


def _named_by(selection: Selection) -> Group:
    if selection.subject is not None:
        subject = spelling_of(selection.subject)
        runs = RunSubject.objects.filter(subject=subject).values_list("run", flat=True)
        approvals = ApprovalSubject.objects.filter(subject=subject).values_list(
            "approval", flat=True
        )
        return Group(list(runs.order_by("pk")), list(approvals.order_by("pk")))
    if selection.run is not None:
        return _named_as_a_run(selection.run, selection.service)
    id = pasted_id(selection.approval or "")
    assert id is not None
    if not Approval.objects.filter(pk=id).exists():
        _refuse_if_pruned(id)
        hint = " That is the id of a run." if Run.objects.filter(pk=id).exists() else ""
        raise NotFound(f"There is no approval {id.hex}.{hint}")
    return Group([], [id])


def _named_as_a_run(typed: str, service: str | None) -> Group:
    id = pasted_id(typed)
    if id and Run.objects.filter(pk=id, execution=None).exists():
        return Group([id], [])
    names = {typed, typed.strip(), execution_name(typed), *([id.hex, str(id)] if id else [])}
    services = Service.objects.all()
    if service is not None and not (services := services.filter(name=fold(service))):
        raise NotFound(f"There is no service {quoted(service)}.")
    # The page of a service's run has the id of one of its approvals or step calls.
    if id and (part := Approval.objects.filter(pk=id).only("service_id", "run").first()):
        if not part.run:
            return Group([], [id])
        names, services = {part.run}, services.filter(pk=part.service_id)
    elif id and (call := Run.objects.filter(pk=id).only("service_id", "execution").first()):
        names, services = {str(call.execution)}, services.filter(pk=call.service_id)
    owners = dict(services.values_list("pk", "name"))
    found = [
        [(id, owner) for id, owner in rows.values_list("pk", "service") if owner in owners]
        for rows in (
            Run.objects.filter(execution__in=names),
            Approval.objects.filter(run__in=names),
        )
    ]
    if len(users := sorted({owners[owner] for rows in found for _, owner in rows})) > 1:
        raise Invalid(
            f"Several services have a run of that name: {', '.join(users)}. Give a link to the "
            "run's page, or name the service."
        )
    if id and not users:
        _refuse_if_pruned(id)
    calls, approvals = ([id for id, _ in rows] for rows in found)
    return Group(calls, approvals)


def _refuse_if_pruned(id: UUID) -> None:
    if pruned := Tombstone.objects.filter(pk=id).first():
        raise Pruned(f"{id.hex} was pruned on {pruned.pruned_at:%Y-%m-%d}, with all its content.")


def _grown(first: Group, seen: set[UUID]) -> Group:
    """It adds the members to `seen`."""
    group, runs, approvals = Group([], []), set(first.runs), set(first.approvals)
    while runs or approvals:
        seen |= runs | approvals
        group.runs.extend(sorted(runs))
        group.approvals.extend(sorted(approvals))
        tied = [_tied_to_runs(runs), *map(_tied_to_approvals, in_batches(approvals))]
        runs = {id for each in tied for id in each.runs} - seen
        approvals = {id for each in tied for id in each.approvals} - seen
    return group


def _tied_to_runs(ids: Collection[UUID]) -> Group:
    approvals = []
    for run in Run.objects.filter(pk__in=ids).only("service_id", "approval_id"):
        asked = Approval.objects.filter(run=run.id.hex).values_list("pk", "service")
        approvals += [id for id, service in asked if service == run.service_id]
        approvals += [run.approval_id] if run.approval_id else []
    return Group([], approvals)


def _tied_to_approvals(ids: Collection[UUID]) -> Group:
    rounds = Approval.objects.filter(Q(pk__in=ids) | Q(revises__in=ids))
    found = list(rounds.only("revises_id", "run", "target"))
    askers = {each.run for each in found if is_own(each)}
    runs = Run.objects.filter(Q(pk__in=askers) | Q(approval__in=ids)).values_list("pk", flat=True)
    return Group(list(runs), [id for each in found for id in (each.id, each.revises_id) if id])
