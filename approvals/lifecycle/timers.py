"""The queue that wakes each pending approval for its next reminder, escalation or deadline."""

from django.db.models import QuerySet

from approvals import clock
from approvals.batches import Bytes, batches
from approvals.delivery import reports
from approvals.forecasts import TIMERS
from approvals.lifecycle import escalation
from approvals.lifecycle.deadlines import catch_up
from approvals.lifecycle.locks import lock_all
from approvals.models import Approval
from approvals.telemetry.subjects import Subject, about
from approvals.work.queues import SERVICE, Queue

_SIZE = Bytes("draft") + Bytes("edited_draft") + Bytes("context") + Bytes("rules")


class Timers(Queue[Approval, None]):
    name = TIMERS
    capacity = 50
    line_fields = (SERVICE,)
    is_slow = False

    def rows(self) -> QuerySet[Approval]:
        narrow = Approval.objects.only("lease_token", "crashes", "service", "run", "target")
        return narrow.annotate(size=_SIZE)

    def paced_rows(self) -> QuerySet[Approval]:
        return Approval.objects.none()

    def subject(self, row: Approval) -> Subject:
        return reports.subject_of(row)

    def perform(self, row: Approval) -> None:
        """A timer has no slow part: all that it does belongs in the settling transaction."""

    def settle(self, row: Approval, outcome: None) -> None:
        self.settle_batch([(row, outcome)])

    def settle_batch(self, finished: list[tuple[Approval, None]]) -> None:
        leased = {row.pk: row for row, _ in finished}
        for ids in batches({id: vars(row)["size"] for id, row in leased.items()}):
            for approval in lock_all(ids):
                if approval.lease_token == leased[approval.pk].lease_token:
                    with about(self.subject(approval)):
                        _wake(approval)


def _wake(approval: Approval) -> None:
    catch_up(approval, clock.now())
    if approval.lease_token:
        escalation.save_progress(approval)
