"""The votes that this process failed. It keeps them in memory until the database takes them."""

import logging
import threading
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import datetime
from uuid import UUID

from django.db.models import Exists, OuterRef, Q

from approvals import clock
from approvals.models import Approval, FailedVote, Status

logger = logging.getLogger(__name__)

# In an outage nobody's token can be checked, so anyone can add to these.
MOST_REMEMBERED = 10_000
_IDS_IN_A_QUERY = 500

_lock = threading.Lock()
_under_way: list[datetime] = []
# By approval, when the first of them arrived. None stands for those beyond the limit.
_unstored: dict[UUID | None, datetime] = {}
_arrived_at: ContextVar[datetime | None] = ContextVar("arrived_at", default=None)


@contextmanager
def under_way() -> Iterator[None]:
    """Around a request that may be a vote, from its arrival until it has been answered."""
    with _lock:
        _under_way.append(now := clock.now())
    token = _arrived_at.set(now)
    try:
        yield
    finally:
        _arrived_at.reset(token)
        with _lock:
            _under_way.remove(now)


def note(approval_ids: Iterable[UUID]) -> None:
    """The current request's vote on these was not recorded, or may not have been."""
    arrived_at = _arrived_at.get() or clock.now()
    for id in approval_ids:
        with _lock:
            if id in _unstored or len(_unstored) < MOST_REMEMBERED:
                _unstored[id] = min(arrived_at, _unstored.get(id, arrived_at))
            else:
                _unstored.setdefault(None, arrived_at)


def reported_until() -> datetime:
    """Every vote that arrived here before this time has been answered and, if it failed, stored."""
    with _lock:
        return min([clock.now(), *_under_way, *_unstored.values()])


def unstored() -> list[UUID | None]:
    with _lock:
        return list(_unstored)


def store() -> None:
    with _lock:
        failed = dict(_unstored)
    if not failed:
        return
    pending = Approval.objects.filter(status=Status.PENDING)
    ids = [id for id in failed if id]
    rows = [
        FailedVote(approval_id=id, arrived_at=failed[id])
        for start in range(0, len(ids), _IDS_IN_A_QUERY)
        for id in pending.filter(pk__in=ids[start : start + _IDS_IN_A_QUERY]).values_list(
            "pk", flat=True
        )
    ]
    if None in failed:
        logger.warning("Too many votes failed to remember. Nothing now pending approves by itself.")
        rows.append(FailedVote(approval_id=None, arrived_at=clock.now()))
    FailedVote.objects.bulk_create(rows)
    with _lock:
        for id, arrived_at in failed.items():
            if _unstored.get(id) == arrived_at:
                del _unstored[id]
    still_matters = Exists(pending.filter(pk=OuterRef("approval_id")))
    FailedVote.objects.filter(~still_matters, approval_id__isnull=False).delete()


def among(approvals: Collection[Approval]) -> set[UUID]:
    """The ids of those on which a vote that came before the deadline is known to have failed."""
    deadlines = {approval.id: approval.deadline_at for approval in approvals}
    with _lock:
        remembered = [(id, _unstored[id]) for id in deadlines if id in _unstored]
    stored = FailedVote.objects.filter(Q(approval_id__in=deadlines) | Q(approval_id=None))
    failed = [*remembered, *stored.values_list("approval_id", "arrived_at")]
    named = {id for id, arrived_at in failed if id and arrived_at < deadlines[id]}
    unnamed = [arrived_at for id, arrived_at in failed if id is None]
    return named | {each.id for each in approvals if any(at >= each.created_at for at in unnamed)}
