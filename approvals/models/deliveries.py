"""The outbox: a row for each decision that has somewhere to go."""

from datetime import datetime

from django.db import models

from approvals.models.approvals import Approval
from approvals.work.models import Leased


class DeliveryStatus(models.TextChoices):
    """The transitions. Before the decision there is no row, which the API calls `waiting`.

    pending            → delivered     the target accepted it
    pending            → dead          the target is gone, or the retries ran out
    pending            → unconfirmed   the target is gone, and an earlier attempt may have arrived
    pending            → dead, or unconfirmed if it may have arrived: an operator handled it
    dead, unconfirmed  → pending       an operator retried it
    delivered          → pending       an operator sent it again, for want of an acknowledgement
    any but delivered  → delivered     the service acknowledged it, and an attempt may have arrived
    any but delivered  → skipped       the service acknowledged it, and none can have
    """

    PENDING = "pending"
    DELIVERED = "delivered"
    UNCONFIRMED = "unconfirmed"
    DEAD = "dead"
    SKIPPED = "skipped"


GIVEN_UP = (DeliveryStatus.DEAD, DeliveryStatus.UNCONFIRMED)
# Nobody has said that the run has what it needs.
UNSETTLED = models.Q(acknowledged_at=None, handled_at=None)


class Delivery(Leased):
    approval = models.OneToOneField(
        Approval, models.PROTECT, primary_key=True, related_name="delivery"
    )
    status = models.CharField(max_length=20, choices=DeliveryStatus)
    origin = models.CharField(max_length=300)
    # The approval's, so that services can take turns. It is 0 in rows of an earlier release.
    service_id = models.BigIntegerField(default=0, db_default=0, editable=False)
    # Counted before each is sent, so that none can go unrecorded.
    attempts = models.PositiveIntegerField(default=0)
    # Since `trying_since`.
    failures = models.PositiveIntegerField(default=0)
    may_have_arrived = models.BooleanField(default=False)
    last_error = models.TextField(null=True)
    started_at = models.DateTimeField()
    # When an operator last had it sent again.
    retried_at = models.DateTimeField(null=True)
    delivered_at = models.DateTimeField(null=True)
    # Set on delivery, so that marking a service as one that acknowledges leaves its past alone.
    expects_ack = models.BooleanField(default=False)
    acknowledged_at = models.DateTimeField(null=True)
    # When an operator said that it needs nothing more from Waypost.
    handled_at = models.DateTimeField(null=True)

    class Meta:
        verbose_name_plural = "deliveries"
        constraints = [
            models.CheckConstraint(
                condition=models.Q(status="pending", due_at__isnull=False)
                | (~models.Q(status="pending") & models.Q(due_at=None)),
                name="due_while_pending",
            )
        ]
        indexes = [
            models.Index(
                fields=["due_at"], condition=models.Q(due_at__isnull=False), name="delivery_due"
            ),
            models.Index(
                fields=["service_id", "origin", "due_at"],
                condition=models.Q(due_at__isnull=False),
                name="delivery_in_line",
            ),
            models.Index(fields=["status", "started_at"], name="delivery_by_status"),
            models.Index(
                fields=["status", "started_at"],
                condition=UNSETTLED & ~models.Q(last_error=None),
                name="delivery_in_trouble",
            ),
            models.Index(
                fields=["delivered_at"],
                condition=UNSETTLED & models.Q(expects_ack=True),
                name="delivery_awaiting_ack",
            ),
        ]

    def __str__(self) -> str:
        return f"Delivery of “{self.approval.shown_title}” to {self.origin}"

    @property
    def trying_since(self) -> datetime:
        return self.retried_at or self.started_at
