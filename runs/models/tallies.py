"""What has been counted for the metrics. It outlives the approvals and runs that it came from."""

from django.db import models

from approvals.models.fields import JSONTextField
from approvals.work.models import Leased


class Tally(models.Model):
    """How often one kind of thing happened in an hour, in a day or ever, and how long it took."""

    span = models.CharField(max_length=4)
    start = models.DateTimeField()
    measure = models.CharField(max_length=20)
    # A policy, a flow or an endpoint; then an outcome, a step or a name, where the measure has one.
    subject = models.CharField(max_length=150)
    detail = models.CharField(max_length=150)
    count = models.BigIntegerField(default=0)
    seconds = models.FloatField(default=0)
    # By upper bound, in seconds, how many took no longer than it but longer than the one before.
    buckets = JSONTextField(default=dict)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["span", "start", "measure", "subject", "detail"],
                name="one_tally_for_a_period",
            )
        ]

    def __str__(self) -> str:
        return f"{self.measure} {self.subject} {self.detail}".strip()


class Bookmark(Leased):
    """How far the audit trail has been counted. There is one, and whoever leases it counts."""

    id = models.PositiveSmallIntegerField(primary_key=True, default=1)
    last_event = models.BigIntegerField(default=0)
    # Ids before that one which may yet be committed: the first, the last, and until when.
    gaps = JSONTextField(default=list)
    # How far the details for Insights have been counted. It is never past a gap.
    last_detailed = models.BigIntegerField(default=0, db_default=0)

    def __str__(self) -> str:
        return f"Counted up to event {self.last_event}"
