"""Finding runs and executions from whatever an operator has pasted."""

import re
from functools import reduce
from operator import or_
from typing import Any
from urllib.parse import unquote
from uuid import UUID

from django.db.models import Q, QuerySet

from approvals.delivery.kinds import is_own
from approvals.models import Approval, Service, Tombstone
from approvals.models.pruned import APPROVAL_KEYS
from runs.models import Run
from waypost.operations import hits
from waypost.operations.hits import Hit

# No index ignores letter case, so only this many of the latest rows are compared in that way.
RECENT = 10_000

_ID = re.compile(r"(?<![0-9a-f])[0-9a-f]{8}(?:-?[0-9a-f]{4}){3}-?[0-9a-f]{12}(?![0-9a-f])", re.I)
_EXECUTION = re.compile(r"/executions?/([^/?#;\s]+)")
_MOST_IDS = 10
_WRAPPING = " \"'`<>“”‘’,."  # noqa: RUF001
_DASHES = re.compile("[\u2010-\u2015\u2212]")
_UNSEEN = re.compile("[\0\u00ad\u200b-\u200f\u2060\ufeff]")


def search(typed: str) -> list[Hit]:
    """What is spelled exactly so, or else what was probably meant."""
    names, ids = _meant(typed)
    spellings = {*names, *(name.lower() for name in names), *(id.hex for id in ids), *map(str, ids)}
    return (
        _exactly({typed.replace("\0", "").strip()}, [])
        or _exactly(spellings, ids)
        or _hits(*in_any_case(typed))
    )


def in_any_case(typed: str) -> tuple[QuerySet[Run], QuerySet[Approval]]:
    names, _ = _meant(typed)

    def among(model: type[Run] | type[Approval], *columns: str) -> QuerySet[Any]:
        latest = model.objects.order_by("-created_at").values_list("pk", flat=True)[:RECENT]
        tests = (Q(**{f"{column}__iexact": name}) for column in columns for name in names)
        return model.objects.filter(reduce(or_, tests), pk__in=latest)

    return among(Run, "key", "execution"), among(Approval, "key", "run")


def pruned(typed: str) -> Tombstone | None:
    names, ids = _meant(typed)
    digests = [
        Tombstone.digest(keys, name) for name in names for keys in (APPROVAL_KEYS, Run().keys)
    ]
    return Tombstone.objects.filter(Q(pk__in=ids) | Q(key_digest__in=digests)).first()


def _meant(typed: str) -> tuple[set[str], list[UUID]]:
    """The names and the ids in a text, without what pasting adds to them."""
    tidy = _DASHES.sub("-", " ".join(_UNSEEN.sub("", typed).split())).strip(_WRAPPING)
    ids = [UUID(each) for each in _ID.findall(tidy.replace(" ", "")) + _ID.findall(tidy)]
    names = {tidy, *(_UNSEEN.sub("", unquote(each)) for each in _EXECUTION.findall(tidy)[:1])}
    return names, ids[:_MOST_IDS]


def _exactly(names: set[str], ids: list[UUID]) -> list[Hit]:
    # A key's index begins with its service.
    keyed = Q(service__in=list(Service.objects.values_list("pk", flat=True)), key__in=names)
    runs = _any_of(Run, Q(pk__in=ids), keyed & Q(endpoint=""), Q(execution__in=names))
    return _hits(runs, _any_of(Approval, Q(pk__in=ids), keyed, Q(run__in=names)))


def _any_of(model: type[Run] | type[Approval], *conditions: Q) -> QuerySet[Any]:
    """A query for each, so that each uses its own index."""
    found = (model.objects.filter(each).values_list("pk", flat=True)[:1000] for each in conditions)
    return model.objects.filter(pk__in=[id for ids in found for id in ids])


def _hits(runs: QuerySet[Run], approvals: QuerySet[Approval]) -> list[Hit]:
    approvals_read = _latest(hits.lean_approvals(approvals))
    asking = Run.objects.filter(pk__in={each.run for each in approvals_read if is_own(each)})
    runs_read = [*_latest(hits.lean_runs(runs)), *_latest(hits.lean_runs(asking))]
    return hits.of([*runs_read, *(each for each in approvals_read if not is_own(each))])


def _latest(rows: QuerySet[Any]) -> list[Any]:
    return list(rows.order_by("-created_at")[: 4 * hits.MOST])
