"""The approval's lock. Whoever takes it first applies whatever time has made due."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from uuid import UUID

from django.db import transaction

from approvals import clock, jsontext, sql
from approvals.access import eligibility, visibility
from approvals.delivery import reports
from approvals.lifecycle.deadlines import catch_up
from approvals.models import Approval, Person, Service
from approvals.models.fields import unparsed
from approvals.models.services import ServiceWithGrants
from approvals.problems import Problem
from approvals.telemetry.subjects import turns_out_to_be

# `NO KEY` lets others add events meanwhile, which would otherwise risk a deadlock.
_LOCK = sql.Select(
    [sql.Instance(Approval), ServiceWithGrants()],
    """
    FROM approvals_approval JOIN approvals_service ON approvals_service.id = service_id
    WHERE approvals_approval.id IN ($1) ORDER BY approvals_approval.id
    FOR NO KEY UPDATE OF approvals_approval
    """,
)
_LARGE = 100_000


def lock_up_to_date(approval_id: UUID, of: Service | None = None) -> tuple[Approval, datetime]:
    """Lock an approval for this transaction, and apply whatever is due by the time returned.

    The clock is read under the lock, so a late caller loses even if no timer has run. With `of`,
    any other service's approval is not found.
    """
    approval = lock(approval_id)
    if approval is None or (of and approval.service_id != of.pk):
        raise visibility.not_found(approval_id)
    now = clock.now()
    catch_up(approval, now)
    return approval, now


@contextmanager
def acting_on(approval_id: UUID, of: Service | None = None) -> Iterator[tuple[Approval, datetime]]:
    """`lock_up_to_date` in a transaction, for a block that refuses before it writes, if at all.

    The refusal is raised after the commit, which keeps a deadline that this was first to notice.
    """
    with transaction.atomic():
        locked = lock_up_to_date(approval_id, of)
        turns_out_to_be(reports.subject_of(locked[0]))
        try:
            yield locked
        except Problem as problem:
            refusal = problem
        else:
            return
    raise refusal


@contextmanager
def acting_as(person: Person, approval_id: UUID) -> Iterator[tuple[Approval, datetime]]:
    """`acting_on` for a person who has a role or was asked, judged after the wait for its lock."""
    with acting_on(approval_id) as (approval, now):
        if not person.role:
            eligibility.confirm_asked(person, approval, now)
        eligibility.confirm_access(person)
        yield approval, now


def lock(approval_id: UUID) -> Approval | None:
    """For this transaction, as it is stored. Nearly every caller wants `lock_up_to_date`."""
    return next(lock_all([approval_id]), None)


def lock_all(ids: list[UUID]) -> Iterator[Approval]:
    """In the order of their ids, with one statement. All are in memory at once."""
    for approval, service in _LOCK.rows(ids):
        approval.service = service
        _make_room_for(approval)
        yield approval


def _make_room_for(approval: Approval) -> None:
    """Free the large approvals that were locked before, as in a bulk decision.

    An approval, its votes and its delivery refer to each other, so only the collector frees
    them. The collector goes by the number of objects, and takes no account of their size.
    """
    drafts = (jsontext.dumps(unparsed(approval, name)) for name in ("draft", "edited_draft"))
    if sum(map(len, drafts)) + len(approval.context or "") > _LARGE:
        gc.collect()
