"""What a service did with a decision."""

from django.db import models

from approvals.models.approvals import Approval, Status
from approvals.models.fields import JSONTextField

LONGEST_BY = 200


class Result(models.TextChoices):
    DONE = "done"
    FAILED = "failed"


class Use(models.Model):
    """Made by redeeming an approval, or by a report without that. Its key makes it the only one."""

    approval = models.OneToOneField(Approval, models.CASCADE, primary_key=True, related_name="use")
    redeemed_at = models.DateTimeField(null=True)
    # The random name of the attempt that redeemed it.
    by = models.CharField(max_length=LONGEST_BY, null=True)

    # The report.
    reported_at = models.DateTimeField(null=True)
    result = models.CharField(max_length=20, choices=Result, null=True)
    detail = models.TextField(null=True)
    # Whether what was executed is the final draft's data. Null if the service did not say.
    matches = models.BooleanField(null=True)
    # Kept only if it is not that data.
    executed = JSONTextField(null=True, parse="on first use")

    # When the service reported doing what nobody approved, and when an operator dealt with that.
    unapproved_at = models.DateTimeField(null=True)
    handled_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.CheckConstraint(
                condition=models.Q(redeemed_at__isnull=False, by__isnull=False)
                | models.Q(redeemed_at=None, by=None, reported_at__isnull=False),
                name="redeemed_or_reported",
            )
        ]
        indexes = [
            models.Index(
                fields=["unapproved_at"],
                condition=models.Q(unapproved_at__isnull=False, handled_at=None),
                name="use_unapproved",
            )
        ]

    def __str__(self) -> str:
        return f"Use of {self.pk.hex}"


def is_unapproved(status: str, result: str | None, matches: bool | None) -> bool:
    """Whether a report about an approval that ended so tells of an act that nobody approved."""
    has_acted = matches is not None or result == Result.DONE
    return matches is False or (has_acted and status != Status.APPROVED)


def unapproved_act(status: str) -> str:
    """In words that follow the service's name."""
    if status == Status.APPROVED:
        return "did something other than what was approved"
    return "acted on this, though it was not approved"


def use_of(approval: Approval) -> Use | None:
    """Costs no query while it is pending, or after `select_related("use")` or `note_use`."""
    return None if approval.is_pending else getattr(approval, "use", None)


def note_use(approval: Approval, use: Use | None) -> None:
    """Assigning None to `approval.use` would only make Django look again."""
    Approval.use.related.set_cached_value(approval, use)
