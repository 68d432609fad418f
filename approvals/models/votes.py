"""Who has been asked about an approval, and their votes."""

from typing import ClassVar

from django.db import models
from django.utils.functional import cached_property

from approvals.models.fields import JSONTextField
from approvals.models.people import Person
from approvals.policy.names import LONGEST_SHORT_NAME
from approvals.sql import HotModel


class Action(models.TextChoices):
    APPROVE = "approve"
    REJECT = "reject"
    REQUEST_CHANGES = "request_changes"


_QUEUED = models.Q(take_by__isnull=False)


class Ask(HotModel):
    """A group or person who has been asked. Members are looked up when someone looks or votes."""

    approval = models.ForeignKey("Approval", models.CASCADE, related_name="asks", db_index=False)
    reviewer = models.CharField(max_length=300)
    # As in `user:EMAIL`, if the reviewer was asked by an address that is no longer theirs.
    named_as = models.CharField(max_length=300, null=True)
    stage = models.PositiveSmallIntegerField()
    level = models.PositiveSmallIntegerField()
    # Only under a policy with claims: the approval's deadline while this stage is open, and the
    # name of its policy. `approvals.access.free_approvals` searches by them.
    take_by = models.DateTimeField(null=True)
    policy_name = models.CharField(max_length=150, null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["approval", "reviewer", "stage"], name="asked_once_in_a_stage"
            )
        ]
        indexes = [
            models.Index(fields=["reviewer"], name="ask_of_reviewer"),
            models.Index(
                fields=["reviewer", "take_by", "approval"], condition=_QUEUED, name="ask_to_take"
            ),
            models.Index(
                fields=["reviewer", "policy_name", "take_by", "approval"],
                condition=_QUEUED,
                name="ask_to_take_by_policy",
            ),
        ]

    def __str__(self) -> str:
        return self.reviewer


_COUNTS = models.Q(voided_at=None)


class VoteManager(models.Manager["Vote"]):
    def get_queryset(self) -> models.QuerySet["Vote"]:
        """Any number of votes may each hold a whole draft, which is loaded only when it is used."""
        has_draft = models.ExpressionWrapper(models.Q(draft__isnull=False), models.BooleanField())
        light = super().get_queryset().defer("draft", "answers")
        return light.annotate(changed_draft=has_draft)  # type: ignore[no-redef]


class Vote(HotModel):
    approval = models.ForeignKey("Approval", models.PROTECT, related_name="votes")
    person = models.ForeignKey(Person, models.PROTECT, related_name="votes")
    # The absent person whose vote this also uses up.
    represented = models.ForeignKey(
        Person, models.PROTECT, null=True, related_name="+", db_index=False
    )
    # The same two as they were at the time.
    actor = JSONTextField()
    on_behalf_of = JSONTextField(null=True)
    action = models.CharField(max_length=20, choices=Action)
    comment = models.TextField()
    # One of the policy's `reasons`, with a rejection.
    reason = models.CharField(max_length=LONGEST_SHORT_NAME, null=True)
    draft_hash = models.CharField(max_length=71)
    # The draft as this vote left it, if it changed it. A later edit replaces the approval's.
    draft = JSONTextField(null=True)
    answers = JSONTextField(default=dict)
    stage = models.PositiveSmallIntegerField()
    at = models.DateTimeField()
    # When someone changed what it had approved.
    voided_at = models.DateTimeField(null=True)

    objects: ClassVar[VoteManager] = VoteManager()

    class Meta:
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(
                fields=["approval", "person"], condition=_COUNTS, name="a_person_counts_once"
            ),
            models.UniqueConstraint(
                fields=["approval", "represented"],
                condition=_COUNTS & models.Q(represented__isnull=False),
                name="a_person_is_represented_once",
            ),
        ]

    def __str__(self) -> str:
        return f"{self.actor['id']}: {self.action}"

    @cached_property
    def changed_draft(self) -> bool:
        """The manager fills this in for a stored vote."""
        return self.draft is not None

    @property
    def uses_up(self) -> set[str]:
        """The usernames of those who cannot vote again while this vote stands."""
        return {who["id"] for who in (self.actor, self.on_behalf_of) if who}
