"""What is stored about policies' rules: their pauses, their budgets and their spot checks."""

from datetime import datetime

from django.db import models

from approvals.models.approvals import Approval
from approvals.models.fields import JSONTextField
from approvals.policy.names import LONGEST_NAME, LONGEST_SHORT_NAME
from approvals.sql import HotModel


class RuleState(HotModel):
    """Made when a rule first needs it. It is also the lock under which the rule's budgets change.

    It goes by names, so that no edit of the policy resumes the rule.
    """

    policy_name = models.CharField(max_length=LONGEST_NAME)
    rule = models.CharField(max_length=LONGEST_SHORT_NAME)
    # In spot checks, since it was last resumed.
    disagreements = models.PositiveIntegerField(default=0)
    paused_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["policy_name", "rule"], name="one_state_for_a_rule")
        ]

    def __str__(self) -> str:
        return f"{self.policy_name}: {self.rule}"


class Spend(HotModel):
    """One line of an account, with the running total before and after it.

    So what was spent in any span is a difference of two rows, however many lie between them.
    """

    # A digest of the policy's and the rule's names, and of the budget's `sum` and `by`.
    meter = models.CharField(max_length=32)
    # A digest of the meter and of the value at `by`. Erasure puts a pseudonym in its place.
    account = models.CharField(max_length=32)
    # Never before that of the account's last line, whatever the clock said.
    at = models.DateTimeField()
    # As decimal text, because SQLite has no exact decimals.
    before = models.TextField()
    after = models.TextField()
    # No foreign key, because pruning must not refill a budget.
    approval_id = models.UUIDField()

    class Meta:
        indexes = [
            models.Index(fields=["account", "at", "id"], name="spend_of_account"),
            models.Index(fields=["meter", "at", "id"], name="spend_of_meter"),
            models.Index(fields=["at"], name="spend_by_time"),
            models.Index(fields=["approval_id"], name="spend_of_approval"),
        ]

    def __str__(self) -> str:
        return f"From {self.before} to {self.after}"


class CheckStatus(models.TextChoices):
    """The only transitions are from waiting to each of the others.

    Lapsing takes no write: it is what a waiting check has done once `lapses_at` has passed.
    """

    WAITING = "waiting"
    AGREED = "agreed"
    DISAGREED = "disagreed"
    LAPSED = "lapsed"


class SpotCheck(models.Model):
    """A rule's decision that was drawn for a person to look at afterwards."""

    approval = models.OneToOneField(
        Approval, models.CASCADE, primary_key=True, related_name="spot_check"
    )
    status = models.CharField(max_length=20, choices=CheckStatus, default=CheckStatus.WAITING)
    lapses_at = models.DateTimeField()
    # The answer, and who gave it as they were at the time.
    actor = JSONTextField(null=True)
    comment = models.TextField(default="")
    answered_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [models.Index(fields=["status", "lapses_at"], name="spot_check_by_status")]

    def __str__(self) -> str:
        return f"Spot check of {self.pk.hex}"

    def status_at(self, now: datetime) -> CheckStatus:
        has_lapsed = self.status == CheckStatus.WAITING and self.lapses_at <= now
        return CheckStatus.LAPSED if has_lapsed else CheckStatus(self.status)
