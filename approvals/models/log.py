"""The log: a Merkle tree over the audit trail. `docs/audit-format.md` has its format."""

from django.db import models


class Leaf(models.Model):
    """One sealed event. It outlives its event, and holds nothing but ids, digests and a salt."""

    position = models.BigIntegerField(primary_key=True)
    event_id = models.BigIntegerField()
    # The event's approval or run, and its number among the events of that one.
    trail = models.UUIDField(null=True)
    number = models.PositiveIntegerField()
    # Digests. The last two are salted, and deleting the salt is what makes them unguessable.
    facts = models.BinaryField()
    data = models.BinaryField()
    record = models.BinaryField(null=True)
    salt = models.BinaryField(null=True)
    # Its own hash, and then that of each whole subtree that ends with it, from the smallest.
    hashes = models.BinaryField()

    class Meta:
        verbose_name_plural = "leaves"
        indexes = [
            models.Index(
                fields=["trail"], condition=models.Q(trail__isnull=False), name="leaf_of_trail"
            )
        ]

    def __str__(self) -> str:
        return f"Leaf {self.position}"


class Log(models.Model):
    """There is one. Its latest seal changes in the transaction that adds leaves."""

    id = models.PositiveSmallIntegerField(primary_key=True, default=1)
    seal = models.TextField()
    sealed_at = models.DateTimeField()

    def __str__(self) -> str:
        return self.seal
