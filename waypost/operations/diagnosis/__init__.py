"""What is stuck, and why. The panel and `waypost doctor` both ask here. It mends nothing."""

from datetime import datetime
from uuid import UUID

from django.db.models import Q, QuerySet

from approvals.models import Approval, Status
from waypost.operations.diagnosis import (
    audit_log,
    background,
    deliveries,
    files,
    reviews,
    runs,
    slack,
    uses,
)
from waypost.operations.diagnosis.causes import MOST

# In the order in which to mend them: nothing else moves while the workers are silent.
CAUSES = {
    cause.code: cause
    for area in (background, slack, audit_log, uses, files, deliveries, reviews, runs)
    for cause in area.CAUSES
}


def of_approvals(approvals: QuerySet[Approval], now: datetime) -> dict[UUID, str]:
    """For each of these that is listed as stuck, the first heading that it is listed under."""
    # Asked by itself, or SQLite would begin each search with everybody's approvals or deliveries.
    open_ended = approvals.filter(
        Q(status=Status.PENDING) | deliveries.MAY_BE_FOUND | uses.MAY_BE_FOUND
    )
    lean = open_ended.only("status", "seating", "created_at", "deadline_at", "attachments")
    suspects = list(lean[: 2 * MOST])
    reasons: dict[UUID, str] = {}
    for cause in CAUSES.values():
        for each in cause.search_among(now, suspects) if cause.search_among else ():
            reasons.setdefault(UUID(each.id), f"{cause.heading}: “{each.title}”.")
    return reasons
