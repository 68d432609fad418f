"""The queue that wakes each pending approval for its next reminder, escalation or deadline."""

from django.db.models import QuerySet

from approvals import clock
from approvals.delivery import reports
from approvals.forecasts import TIMERS
from approvals.lifecycle import escalation
from approvals.lifecycle.deadlines import catch_up
from approvals.lifecycle.locks import lock
from approvals.models import Approval
from approvals.telemetry.subjects import Subject
from approvals.work.queues import SERVICE, Queue


class Timers(Queue[Approval, None]):
    name = TIMERS
    capacity = 50
    line_fields = (SERVICE,)

    def rows(self) -> QuerySet[Approval]:
        return Approval.objects.only("lease_token", "crashes", "service", "run", "target")

    def paced_rows(self) -> QuerySet[Approval]:
        return Approval.objects.none()

    def subject(self, row: Approval) -> Subject:
        return reports.subject_of(row)

    def perform(self, row: Approval) -> None:
        """A timer has no slow part: all that it does belongs in the settling transaction."""

    def settle(self, row: Approval, outcome: None) -> None:
        approval = lock(row.pk)
        if approval and approval.lease_token == row.lease_token:
            catch_up(approval, clock.now())
            if approval.lease_token:
                escalation.save_progress(approval)
