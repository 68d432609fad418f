"""What people decided under a policy's name: not what a rule, a deadline or a cancellation ended.

One that is erased has no draft to try a rule on, and so is no evidence for or against one.

Every query is short, and no transaction or cursor stays open between two. Only erasure changes
what has ended, so the reading needs no snapshot.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import datetime
from functools import lru_cache
from itertools import islice
from typing import Any
from uuid import UUID

from django.db.models import OuterRef, Q, QuerySet, Subquery, TextField, Value
from django.db.models.functions import Cast, Left, StrIndex, Substr

from approvals import jsontext
from approvals.batches import Bytes, batches
from approvals.lifecycle.answering import needs_answers
from approvals.models import Approval, CheckStatus, Event, Status
from approvals.policy.precedents import Outcome, Precedent

# The editor's limits: on decisions, on their drafts and forms, and on the requests among which
# it looks for them, since rules may have decided nearly all.
MOST_RECENT = 2000
MOST_RECENT_BYTES = 8 * 1024 * 1024
MOST_SEARCHED = 50_000

_PAGE = 250
_SIZE = Bytes("draft") + Bytes("form")
_OUTCOMES = {
    Status.APPROVED: Outcome.APPROVED,
    Status.REJECTED: Outcome.REJECTED,
    Status.CHANGES_REQUESTED: Outcome.SENT_BACK,
}
_DECIDER = '"decided_by":{"type":'
_BY_THE_POLICY = f'{_DECIDER}"policy"'
# A decision names its decider within this many characters, and before any of the caller's JSON.
_DECISION_HEAD = 8000


def precedents(policy_name: str, since: datetime | None = None) -> Iterator[Precedent]:
    """All that were decided from `since` on, in the order of their registration."""
    for page in _pages(policy_name, newest_first=False):
        yield from _load(_sizes(page.exclude(decided_at__lt=since) if since else page))


def recent(policy_name: str) -> list[Precedent]:
    """The latest, in the order of their registration."""
    pages = islice(_pages(policy_name, newest_first=True), MOST_SEARCHED // _PAGE)
    newest = (each for page in pages for each in reversed(_sizes(page).items()))
    return _load_latest(newest)


def disputed(policy_name: str, since: datetime) -> list[Precedent]:
    """What a rule approved and a spot check disagreed with, as if people had rejected it."""
    approved = Approval.objects.filter(
        policy_name=policy_name, status=Status.APPROVED, created_at__gte=since, erased_at=None
    )
    checked = approved.filter(spot_check__status=CheckStatus.DISAGREED).order_by("-created_at")
    latest = _load_latest(checked.values_list("pk", _SIZE)[:MOST_RECENT])
    return [replace(each, outcome=Outcome.REJECTED) for each in latest]


def _load_latest(newest: Iterable[tuple[UUID, int]]) -> list[Precedent]:
    """As many as the limits allow, in the order of their registration."""
    sizes, room = {}, MOST_RECENT_BYTES
    for approval_id, size in islice(newest, MOST_RECENT):
        if (room := room - size) < 0:
            break
        sizes[approval_id] = size
    return list(_load(dict(reversed(sizes.items()))))


def _pages(policy_name: str, *, newest_first: bool) -> Iterator[QuerySet[Approval]]:
    """The policy's requests, cut at times that the index alone gives."""
    order, within, beyond = ("-", "gte", "lt") if newest_first else ("", "lte", "gt")
    requests = rest = Approval.objects.filter(policy_name=policy_name)
    while True:
        times = rest.order_by(f"{order}created_at").values_list("created_at", flat=True)
        if not (edge := list(times[_PAGE - 1 : _PAGE])):
            yield rest
            return
        yield rest.filter(**{f"created_at__{within}": edge[0]})
        rest = requests.filter(**{f"created_at__{beyond}": edge[0]})


def _sizes(requests: QuerySet[Approval]) -> dict[UUID, int]:
    """Of those that people decided, in the order of their registration."""
    head = Left("decision_text", _DECISION_HEAD, output_field=TextField())
    decider = Substr(head, StrIndex(head, Value(_DECIDER)), len(_BY_THE_POLICY))
    # As exclusions, so that no database prefers another index to the policy's.
    by_people = (
        requests.filter(rule=None, erased_at=None)
        .exclude(status__in=[each for each in Status if each not in _OUTCOMES])
        .alias(decider=decider)
        .exclude(decider=_BY_THE_POLICY)
    )
    # Times are in milliseconds, and events tell which of two came first within one.
    events = Event.objects.filter(approval=OuterRef("pk")).order_by("id").values("id")
    in_order = by_people.order_by("created_at", Subquery(events[:1]), "pk")
    return dict(in_order.values_list("pk", _SIZE))


def _load(sizes: dict[UUID, int]) -> Iterator[Precedent]:
    # Most requests share a few forms, and reading one costs more than all the rest.
    @lru_cache(16)
    def requires_answers(form: str | None) -> bool:
        return form is not None and needs_answers(jsontext.loads(form))

    for batch in batches(sizes):
        rows = {row["pk"]: row for row in _rows(batch)}
        # One may have been pruned or erased meanwhile.
        for row in filter(None, map(rows.get, batch)):
            outcome = _OUTCOMES[row["status"]]
            yield Precedent(
                row["pk"],
                row["created_at"],
                Outcome.EDITED if outcome is Outcome.APPROVED and row["is_edited"] else outcome,
                row["draft"],
                is_revision=row["revises"] is not None,
                needs_answers=requires_answers(row["form_text"]),
            )


def _rows(ids: list[UUID]) -> Any:
    return Approval.objects.filter(pk__in=ids, erased_at=None).values(
        *("pk", "created_at", "status", "draft", "revises"),
        is_edited=Q(edited_draft__isnull=False),
        form_text=Cast("form", TextField()),
    )
