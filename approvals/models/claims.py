"""Who is working on an approval, under a policy with `claim_for`."""

from django.db import models

from approvals.models.people import Person


class Claim(models.Model):
    """One person's hold on a place in the open stage. It is deleted when that stage closes.

    A row may outlast its claim, so read them through `approvals.access.claims`.
    """

    approval = models.ForeignKey("Approval", models.CASCADE, related_name="claims", db_index=False)
    person = models.ForeignKey(Person, models.PROTECT, related_name="claims")
    # The absent person whose vote the holder would cast.
    represented = models.ForeignKey(
        Person, models.PROTECT, null=True, related_name="+", db_index=False
    )
    # The stage's, so that a list can count the places without reading the policy.
    quorum = models.PositiveSmallIntegerField()
    until = models.DateTimeField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["approval", "person"], name="a_person_claims_once"),
            models.UniqueConstraint(
                fields=["approval", "represented"],
                condition=models.Q(represented__isnull=False),
                name="a_seat_is_claimed_once",
            ),
        ]

    def __str__(self) -> str:
        return self.person.username

    @property
    def voter_id(self) -> int:
        """Whose vote the holder would cast."""
        return self.represented_id or self.person_id
