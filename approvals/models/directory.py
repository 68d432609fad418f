"""What a company's directory calls the people and groups that it manages over SCIM.

The directory's names can change. `Person.username` and `Group.name` cannot, so no policy breaks.
"""

from uuid import uuid4

from django.db import models

from approvals import clock
from approvals.models.fields import JSONTextField
from approvals.models.people import Group, Person

LONGEST_VALUE = 256


class DirectoryRecord(models.Model):
    """It outlasts its deletion, so that one who returns is told apart from a namesake."""

    id = models.UUIDField(primary_key=True, default=uuid4, editable=False)
    # A user's `userName`, or a group's `displayName`.
    name = models.CharField(max_length=LONGEST_VALUE)
    # A digest of the folded name, because SCIM compares names whatever their case.
    name_key = models.CharField(max_length=64)
    external_id = models.CharField(max_length=LONGEST_VALUE, blank=True)
    created_at = models.DateTimeField(default=clock.now)
    changed_at = models.DateTimeField(default=clock.now)
    deleted_at = models.DateTimeField(null=True)

    class Meta:
        abstract = True
        indexes = [
            models.Index(fields=["external_id"], name="%(class)s_external_id"),
            models.Index(fields=["name_key"], name="%(class)s_name"),
        ]
        constraints = [
            # Not a partial index. Until it has statistics, PostgreSQL would read all of that in
            # any query that leaves out the deleted, and a first sync would take quadratic time.
            models.UniqueConstraint(
                models.Case(models.When(deleted_at=None, then="name_key")),
                name="one_%(class)s_for_a_name",
            )
        ]

    def __str__(self) -> str:
        return self.name


class DirectoryUser(DirectoryRecord):
    person = models.OneToOneField(Person, models.PROTECT, related_name="directory_user")
    # The few other attributes that are kept, as SCIM writes them, to be given back as they came.
    attributes = JSONTextField(default=dict)
    # The same as the person's, if it was this user that deactivated them.
    deactivated_at = models.DateTimeField(null=True)


class DirectoryGroup(DirectoryRecord):
    group = models.OneToOneField(Group, models.PROTECT, related_name="directory_group")
