"""What keeps an approval or a run from being finished. Pruning and erasure both leave those alone.

Each obstacle is a sentence for an operator.
"""

from collections.abc import Collection, Iterator
from datetime import datetime
from uuid import UUID

from django.db.models import Exists, OuterRef, Q, QuerySet

from approvals import clock
from approvals.audit import removals
from approvals.delivery.kinds import is_own
from approvals.lifecycle.spot_checks import LAPSES_AFTER
from approvals.models import Approval, CheckStatus, Delivery, DeliveryStatus, SpotCheck, Use
from approvals.models.deliveries import GIVEN_UP, UNSETTLED
from runs.models import Run
from waypost.operations.metrics import trail

# What a narrow query must load.
RUN_FIELDS = ("service_id", "endpoint", "approval_id", "execution", "ended_at", "not_undone")
APPROVAL_FIELDS = ("service_id", "run", "target", "status", "decided_at", "valid_for", "rule")

_UNFINISHED = Q(status=DeliveryStatus.PENDING) | (
    UNSETTLED
    & (
        ~Q(status__in=[DeliveryStatus.DELIVERED, DeliveryStatus.SKIPPED])
        | Q(expects_ack=True, approval__service__acknowledges=True)
    )
)
_UNDER_WAY = (
    "Its service's run still waits for another approval or step, and may ask for this again."
)

_Found = Iterator[tuple[UUID, str]]


def of_runs(runs: Collection[Run]) -> dict[UUID, str]:
    asked = Approval.objects.filter(
        Q(run__in=[run.id.hex for run in runs]) | Q(pk__in=[run.approval_id for run in runs])
    )
    held = {name for names in _busy(asked).values_list("id", "run") for name in names} - {None}
    under_way, found = _under_way({run.execution for run in runs}), {}
    for run in runs:
        if not run.ended_at:
            found[run.id] = "It has not ended. Wait for that, or cancel it."
        elif run.not_undone:
            found[run.id] = "It left steps that are not undone. Mark it as handled first."
        elif run.id.hex in held or run.approval_id in held:
            found[run.id] = (
                "An approval of its is pending, or has a decision that has yet to arrive."
            )
        elif (run.service_id, run.execution) in under_way:
            found[run.id] = _UNDER_WAY
    return found


def of_approvals(
    approvals: Collection[Approval], *, reports_awaited_since: datetime
) -> dict[UUID, str]:
    """The first of each. A report is not awaited for one that was redeemed before that time."""
    now, under_way = clock.now(), _under_way({each.run for each in approvals})
    pending = "It is pending. Wait for its decision, or cancel it."
    found = [
        *((each.id, pending) for each in approvals if each.is_pending),
        *_of_deliveries(approvals),
        *_of_uses(approvals, reports_awaited_since, now),
        *_of_checks(approvals, now),
        *((each.id, _UNDER_WAY) for each in approvals if (each.service_id, each.run) in under_way),
    ]
    return dict(reversed(found))


def awaiting_queues(approvals: Collection[UUID] = (), runs: Collection[UUID] = ()) -> set[UUID]:
    """Those that the metrics have yet to count, or the log to seal. That takes only seconds."""
    uncounted = Run.objects.filter(pk__in=runs).values_list("pk", "uncounted")
    waiting = {id for id, milestones in uncounted if milestones is not None}
    return waiting | trail.uncounted_among(approvals) | removals.unsealed_among(approvals, runs)


def _of_deliveries(approvals: Collection[Approval]) -> _Found:
    unfinished = Delivery.objects.filter(_UNFINISHED, pk__in=[each.id for each in approvals])
    for id, status in unfinished.values_list("pk", "status"):
        if status == DeliveryStatus.PENDING:
            yield id, "Its decision is still being delivered."
        elif status in GIVEN_UP:
            yield id, "Its delivery was given up. Retry it, or mark it as handled."
        else:
            yield id, "Its service has yet to acknowledge the decision."


def _of_uses(approvals: Collection[Approval], awaited_since: datetime, now: datetime) -> _Found:
    used = Use.objects.only("result", "redeemed_at", "unapproved_at", "handled_at")
    uses = used.in_bulk([each.id for each in approvals])
    for each in approvals:
        if (use := uses.get(each.id)) is None:
            if (until := each.valid_until) and now <= until and not is_own(each):
                yield each.id, f"It can still be redeemed, until {clock.stamp(until)}."
        elif use.unapproved_at and not use.handled_at:
            yield each.id, "Its service did what nobody approved. Mark that as handled first."
        elif use.result is None and use.redeemed_at and use.redeemed_at >= awaited_since:
            yield each.id, "It was redeemed, and its service has yet to report the result."


def _of_checks(approvals: Collection[Approval], now: datetime) -> _Found:
    """Those whose spot check waits, and those that a service could take for one of them."""
    if not (ids := [each.id for each in approvals if each.rule]):
        return
    checks = SpotCheck.objects.only("status", "lapses_at").in_bulk(ids)
    for each in Approval.objects.filter(pk__in=ids).only("rule", "rules", "decided_at"):
        assert each.decided_at is not None
        rule, until = each.policy.rule(each.rule), each.decided_at + LAPSES_AFTER
        if rule and 0 < rule.sampled_share < 1 and now < until:
            yield each.id, f"Its rule's decisions may be spot-checked, until {clock.stamp(until)}."
        elif each.id in checks and checks[each.id].status_at(now) is CheckStatus.WAITING:
            yield each.id, "It waits for a spot check."


def _under_way(names: set[str | None]) -> set[tuple[int, str | None]]:
    """The services' own runs that still wait for something, and may yet ask again for the rest."""
    waiting = _busy(Approval.objects.filter(run__in=names)).values_list("service", "run")
    calling = Run.objects.filter(execution__in=names, ended_at=None)
    return {*waiting, *calling.values_list("service", "execution")}


def _busy(approvals: QuerySet[Approval]) -> QuerySet[Approval]:
    undelivered = Exists(Delivery.objects.filter(_UNFINISHED, pk=OuterRef("pk")))
    return approvals.filter(Q(decided_at=None) | undelivered)
