"""Those who are told of approvals, what each is to be told, and whether it has been."""

from typing import ClassVar

from django.db import models

from approvals import clock
from approvals.models.approvals import Approval
from approvals.models.delegations import Delegation
from approvals.models.fields import JSONTextField
from approvals.models.people import Group, Person
from approvals.models.rules import RuleState
from approvals.work.models import Leased


class Failing(models.Model):
    """What has gone wrong since something last got through."""

    failures = models.PositiveIntegerField(default=0, editable=False)
    failing_since = models.DateTimeField(null=True, editable=False)
    last_error = models.TextField(null=True, editable=False)

    class Meta:
        abstract = True


class Recipient(Leased, Failing):
    """Leased in place of its notices, so that all that wait for it can go as one message.

    It always has a `due_at`, the earliest time for its next message, and is work while a notice
    waits for it. So whoever adds a notice need not lock or change this row.
    """

    due_at = models.DateTimeField(default=clock.now, editable=False)
    # When it will have its whole allowance of messages again.
    rested_at = models.DateTimeField(default=clock.now, editable=False)
    last_sent_at = models.DateTimeField("last sent", null=True, editable=False)

    # Loaded with a lease: the notices of this turn that are still true, and those that are not.
    current: "list[Notice]"
    outdated: "list[Notice]"
    # What this turn has posted to Slack, until it is stored.
    posted: "SlackMessage | None" = None

    class Meta:
        abstract = True


class Mailbox(Recipient):
    """Made with a person's first notice."""

    person = models.OneToOneField(Person, models.PROTECT, primary_key=True, related_name="mailbox")

    queue: ClassVar[str] = "mail"

    class Meta:
        verbose_name_plural = "mailboxes"

    def __str__(self) -> str:
        return self.person.email


class SlackAccount(Recipient):
    """Made with a person's first notice or click. `approvals.access.slack_links` links it."""

    person = models.OneToOneField(
        Person, models.PROTECT, primary_key=True, related_name="slack_account"
    )
    # Slack's ids of the account and of the app's direct messages with it. Null until linked.
    user_id = models.CharField("Slack id", max_length=40, null=True, unique=True, editable=False)
    conversation = models.CharField(max_length=40, null=True, editable=False)
    # Why the person cannot be written to in Slack, if so, and when Slack was last asked.
    obstacle = models.TextField(null=True, editable=False)
    checked_at = models.DateTimeField(null=True, editable=False)

    queue: ClassVar[str] = "slack"

    class Meta:
        verbose_name = "Slack account"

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
    # In place of a URL: the id of a channel to which the Slack app posts.
    slack_channel = models.CharField(max_length=40, null=True, editable=False)
    label = models.CharField("posts to", max_length=100, editable=False)
    posts_reminders = models.BooleanField(default=True)
    posts_endings = models.BooleanField(default=True)
    is_active = models.BooleanField("active", default=True)

    slack_queue: ClassVar[str] = "slack_channels"

    class Meta:
        verbose_name = "chat channel"

    def __str__(self) -> str:
        return f"{self.label} for {self.group}"

    @property
    def queue(self) -> str:
        return self.slack_queue if self.slack_channel else "chat"


class SlackMessage(Leased, Failing):
    """One that the app has posted. It is due while it may no longer be true.

    It shows its `notices`, and is drawn anew from them and from their approvals.
    """

    # Null in a group's channel.
    account = models.ForeignKey(
        SlackAccount, models.PROTECT, null=True, related_name="+", db_index=False
    )
    # The Slack account that it went to. After an unlinking, that may be someone else's.
    user_id = models.CharField(max_length=40, null=True)
    # Slack's names for where it is.
    conversation = models.CharField(max_length=40)
    ts = models.CharField(max_length=40)
    # How many more approvals a digest counts than it lists.
    left_out = models.PositiveIntegerField(default=0)
    # Of the draft as it was posted. No other draft ever takes its place under the reader's eyes.
    draft_hash = models.CharField(max_length=71, blank=True)
    # A digest of what it says now.
    shown = models.CharField(max_length=71)
    # Counts the changes to its approvals, so that one during an update is not lost.
    changes = models.PositiveIntegerField(default=0)

    queue: ClassVar[str] = "slack_updates"
    # Those that it shows, until it is stored.
    listed: "list[Notice]"

    class Meta:
        verbose_name = "Slack message"
        indexes = [
            models.Index(
                fields=["due_at"],
                condition=models.Q(due_at__isnull=False),
                name="slack_message_due",
            ),
            models.Index(fields=["conversation", "ts"], name="slack_message_by_place"),
        ]

    def __str__(self) -> str:
        return f"Slack message {self.conversation}/{self.ts}"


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
    # Nobody is told of this. It only has the approval's Slack messages updated.
    CHANGED = "changed"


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
    slack_account = models.ForeignKey(
        SlackAccount, models.PROTECT, null=True, related_name="notices", db_index=False
    )
    # The message that shows it.
    slack_message = models.ForeignKey(
        SlackMessage, models.SET_NULL, null=True, related_name="notices", db_index=False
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
                condition=models.Q(mailbox__isnull=False, channel=None, slack_account=None)
                | models.Q(mailbox=None, channel__isnull=False, slack_account=None)
                | models.Q(mailbox=None, channel=None, slack_account__isnull=False),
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
            models.Index(
                fields=["status", "slack_account"],
                condition=models.Q(slack_account__isnull=False),
                name="notice_by_slack_account",
            ),
            models.Index(
                fields=["slack_message"],
                condition=models.Q(slack_message__isnull=False),
                name="notice_by_slack_message",
            ),
        ]

    def __str__(self) -> str:
        return f"Notice {self.pk}"

    @property
    def person_id(self) -> int | None:
        """None for a channel's."""
        person_id: int | None = self.mailbox_id or self.slack_account_id
        return person_id

    @property
    def queue(self) -> str:
        if self.channel:
            return self.channel.queue
        return Mailbox.queue if self.mailbox_id else SlackAccount.queue

    @property
    def about(self) -> Approval:
        """For a notice that has an approval."""
        assert self.approval is not None
        return self.approval
