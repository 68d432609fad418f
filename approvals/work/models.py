"""What the database holds about background work."""

from django.db import models

from approvals.sql import HotModel

# The values that take a row off its queue. Whoever held its lease can then settle nothing.
RETIRED = {"due_at": None, "lease_token": None, "crashes": 0}


class Leased(HotModel):
    """A row that is work while it has a `due_at`.

    Leasing it sets a token and moves `due_at` to the end of the lease, so a row whose worker
    died simply falls due again, and the token left on it tells that this happened.
    """

    due_at = models.DateTimeField(null=True, editable=False)
    lease_token = models.UUIDField(null=True, editable=False)
    # Leases that have lapsed since the row was last settled.
    crashes = models.PositiveIntegerField(default=0, editable=False)

    class Meta:
        abstract = True


class Heartbeat(models.Model):
    """When a queue was last served, and the last long time in which it was not."""

    queue = models.CharField(primary_key=True, max_length=50)
    at = models.DateTimeField()
    outage_from = models.DateTimeField(null=True)
    # Without `outage_from`, it is when the queue was first served.
    outage_until = models.DateTimeField(null=True)
    # Only in a row that records a failed try to connect: why it failed.
    error = models.TextField(null=True)

    def __str__(self) -> str:
        return self.queue


class Chore(Leased):
    """A job that recurs, and that one process at a time should do."""

    name = models.CharField(primary_key=True, max_length=50)

    def __str__(self) -> str:
        return self.name
