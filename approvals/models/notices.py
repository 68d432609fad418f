"""Mailboxes and chat channels, what each is to be told, and whether it has been."""

from django.db import models

from approvals import clock
from approvals.models.approvals import Approval
from approvals.models.delegations import Delegation
from approvals.models.fields import JSONTextField
from approvals.models.people import Group, Person
from approvals.models.rules import RuleState
from approvals.work.models import Leased


class Recipient(Leased):
    """Leased in place of its notices, so that all that wait for it can go as one message.

    It always has a `due_at`, the earliest time for its next message, and is work while a notice
    waits for it. So whoever adds a notice need not lock or change this row.
    """

    due_at = models.DateTimeField(default=clock.now, editable=False)
    # When it will have its whole allowance of messages again.
    rested_at = models.DateTimeField(default=clock.now, editable=False)
    last_sent_at = models.DateTimeField("last sent", null=True, editable=False)
    # All three are since the last message that got through.
    failures = models.PositiveIntegerField(default=0, editable=False)
    failing_since = models.DateTimeField(null=True, editable=False)
    last_error = models.TextField(null=True, editable=False)

    # Loaded with a lease: the notices of this turn that are still true, and those that are not.
    current: "list[Notice]"
    outdated: "list[Notice]"

    class Meta:
        abstract = True


class Mailbox(Recipient):
    """Made with a person's first notice."""

    person = models.OneToOneField(Person, models.PROTECT, primary_key=True, related_name="mailbox")

    class Meta:
        verbose_name_plural = "mailboxes"

    def __str__(self) -> str:
        return self.person.email


class Channel(Recipient):
    group = models.ForeignKey(
        Group,
        models.PROTECT,
        related_name="channels",
        help_text="The channel is told whenever a policy asks this group. "
        "Everyone in the channel sees the titles of those approvals.",
    )
    # An Apprise URL. Whoever has it can post to the channel, so only `label` is ever shown.
    url = models.TextField(editable=False)
    label = models.CharField("posts to", max_length=100, editable=False)
    posts_reminders = models.BooleanField(default=True)
    posts_endings = models.BooleanField(default=True)
    is_active = models.BooleanField("active", default=True)

    class Meta:
        verbose_name = "chat channel"

    def __str__(self) -> str:
        return f"{self.label} for {self.group}"


class Reason(models.TextChoices):
    """Of several that wait about one approval, a message gives the first in this order."""

    ENDED = "ended"
    HANDED_OVER = "handed_over"
    COMMENTED = "commented"
    ASKED_AGAIN = "asked_again"
    ESCALATED = "escalated"
    ASKED = "asked"
    REMINDED = "reminded"
    # These are about no approval.
    PASSWORD_LINK = "password_link"
    STAND_IN = "stand_in"
    RULE_PAUSED = "rule_paused"


class NoticeStatus(models.TextChoices):
    """The transitions.

    waiting → sent       the mail server or the chat service accepted it
    waiting → outdated   by its turn it was no longer true, or no longer wanted
    waiting → failed     it was refused for good, or the retries ran out
    failed  → waiting    an operator retried it
    """

    WAITING = "waiting"
    SENT = "sent"
    OUTDATED = "outdated"
    FAILED = "failed"


class News(models.Model):
    """Something that happened, as a rule to an approval."""

    reason = models.CharField(max_length=20, choices=Reason)
    stage = models.PositiveSmallIntegerField()
    # Who handed it over, commented or ended it, by name, and the start of what they said.
    by = models.CharField(max_length=150, blank=True)
    comment = models.TextField(blank=True)

    class Meta:
        abstract = True


class Occasion(News, Leased):
    """News that has yet to be turned into a notice for each recipient, and is then deleted."""

    approval = models.ForeignKey(Approval, models.CASCADE, related_name="+")
    # The reviewers whom it concerns. Null means all who have been asked in the stage.
    reviewers = JSONTextField(null=True)
    at = models.DateTimeField()

    # Loaded with a lease, and not yet stored.
    notices: "list[Notice]"

    class Meta:
        indexes = [models.Index(fields=["due_at"], name="occasion_due")]

    def __str__(self) -> str:
        return f"{self.reason}: {self.approval_id.hex}"


_WAITING = models.Q(status="waiting")


class Notice(News):
    approval = models.ForeignKey(Approval, models.CASCADE, null=True, related_name="+")
    # The absence for which the recipient was named as the stand-in.
    delegation = models.ForeignKey(
        Delegation, models.CASCADE, null=True, related_name="+", db_index=False
    )
    # The rule that was paused.
    rule_state = models.ForeignKey(
        RuleState, models.CASCADE, null=True, related_name="+", db_index=False
    )
    mailbox = models.ForeignKey(
        Mailbox, models.PROTECT, null=True, related_name="notices", db_index=False
    )
    channel = models.ForeignKey(
        Channel, models.PROTECT, null=True, related_name="notices", db_index=False
    )
    # The absent person in whose place this one is told.
    on_behalf_of = models.ForeignKey(
        Person, models.PROTECT, null=True, related_name="+", db_index=False
    )
    status = models.CharField(max_length=20, choices=NoticeStatus, default=NoticeStatus.WAITING)
    # An operator's retry sets it anew.
    queued_at = models.DateTimeField()
    settled_at = models.DateTimeField(null=True)
    # Why it failed.
    error = models.TextField(null=True)

    # Loaded with its recipient's lease: what the deadline does, such as "expires".
    if_nobody_acts = ""
    # The reason that the approval was rejected for, if it has one. Loaded with it for sending.
    rejected_for: str | None = None

    class Meta:
        constraints = [
            models.CheckConstraint(
                condition=models.Q(mailbox=None, channel__isnull=False)
                | models.Q(mailbox__isnull=False, channel=None),
                name="a_notice_has_one_recipient",
            ),
            models.CheckConstraint(
                condition=(_WAITING & models.Q(settled_at=None))
                | (~_WAITING & models.Q(settled_at__isnull=False)),
                name="a_notice_waits_or_is_settled",
            ),
        ]
        indexes = [
            models.Index(fields=["status", "mailbox"], name="notice_by_mailbox"),
            models.Index(fields=["status", "channel"], name="notice_by_channel"),
        ]

    def __str__(self) -> str:
        return f"Notice {self.pk}"

    @property
    def about(self) -> Approval:
        """For a notice that has an approval."""
        assert self.approval is not None
        return self.approval
