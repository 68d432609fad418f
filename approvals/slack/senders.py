"""Posting notices as the Slack app: to people, and to groups' channels."""

from datetime import datetime
from typing import TypeVar

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet

from approvals import clock
from approvals.models import (
    Channel,
    Mailbox,
    Notice,
    NoticesBy,
    NoticeStatus,
    Recipient,
    SlackAccount,
    SlackMessage,
)
from approvals.notices import chat, freshness, sending
from approvals.notices.sending import HAS_A_NOTICE, Failure, Sender
from approvals.problems import NotEligible
from approvals.slack import accounts, api, messages
from approvals.slack.api import Trouble
from approvals.slack.messages import Content
from approvals.snapshots import snapshot
from approvals.work.wakeups import wake

R = TypeVar("R", bound=Recipient)


class _SlackSender(Sender[R]):
    capacity = 8

    def settle(self, row: R, outcome: Failure | None) -> None:
        """A message is stored even if the lease was lost, or nothing could ever update it."""
        if message := row.posted:
            # Due at once, since its approvals may have changed while it was on its way.
            message.pk, message.due_at = None, (now := clock.now())
            message.save()
            listed = Notice.objects.filter(pk__in=[each.pk for each in message.listed])
            # In one update. After a second, PostgreSQL would check the key to the approval again,
            # and so deadlock with an erasure or a pruning.
            sent = {"status": NoticeStatus.SENT, "settled_at": now, "error": None}
            listed.filter(slack_message=None).update(slack_message=message, **sent)
            wake(SlackMessage.queue)
        super().settle(row, outcome)


class DirectMessages(_SlackSender[SlackAccount]):
    name = SlackAccount.queue
    addressed_by = "slack_account"
    sweep_condition = HAS_A_NOTICE.format("slack_account_id = person_id")

    def recipients(self) -> QuerySet[SlackAccount]:
        return SlackAccount.objects.select_related("person")

    def still_current(
        self, recipient: SlackAccount, notices: list[Notice], now: datetime
    ) -> list[Notice]:
        return freshness.for_person(recipient.person, notices, now)

    def send(self, recipient: SlackAccount, notices: list[Notice]) -> Failure | None:
        try:
            accounts.reach(recipient)
            place = {"user_id": recipient.user_id, "conversation": recipient.conversation}
            recipient.posted = _post(notices, SlackMessage(account=recipient, **place))
        except NotEligible:
            _leave_to_mail(recipient)
        except Trouble as trouble:
            if trouble.code == "channel_not_found":
                accounts.forget_conversation(recipient)
            return trouble.failure
        return None


class ChannelPosts(_SlackSender[Channel], chat.ChannelSender):
    name = Channel.slack_queue
    sweep_condition = f"slack_channel IS NOT NULL AND {chat.CHANNEL_HAS_A_NOTICE}"

    def recipients(self) -> QuerySet[Channel]:
        return Channel.objects.filter(slack_channel__isnull=False).select_related("group")

    def send(self, recipient: Channel, notices: list[Notice]) -> Failure | None:
        try:
            recipient.posted = _post(
                notices, SlackMessage(conversation=str(recipient.slack_channel))
            )
        except Trouble as trouble:
            return trouble.failure
        return None


def send_test(channel: Channel) -> Failure | None:
    """At once, for an operator who waits to hear how it went."""
    try:
        _send(str(channel.slack_channel), Content.saying(chat.test_text(channel)))
    except Trouble as trouble:
        return trouble.failure
    return None


def _post(notices: list[Notice], message: SlackMessage) -> SlackMessage | None:
    """It gives the message to store, if that is one to keep up to date."""
    if notices[0].approval_id is None:
        _send(message.conversation, messages.about_no_approval(notices))
        return None
    with snapshot():
        # Read again, since finding the person in Slack may have taken a while.
        if not (notices := sending.read(Notice.objects.filter(pk__in=[n.pk for n in notices]))):
            return None
        messages.fill(message, notices)
        content = messages.content_of(message, message.listed, clock.now())
    try:
        posted = _send(message.conversation, content)
    except Trouble as trouble:
        if not messages.drop_draft(message, trouble):
            raise
        with snapshot():
            content = messages.content_of(message, message.listed, clock.now())
        posted = _send(message.conversation, content)
    message.conversation, message.ts = posted["channel"], posted["ts"]
    message.shown = content.fingerprint
    return message


def _send(conversation: str, content: Content) -> api.Json:
    return api.call(api.POST, channel=conversation, **content.arguments, **api.NO_PREVIEWS)


@transaction.atomic
def _leave_to_mail(account: SlackAccount) -> None:
    """For someone who cannot be written to. Unless they chose Slack alone, mail has told them."""
    notices, account.current = account.current, []
    if not (settings.WAYPOST_SENDS_MAIL and account.person.notices_by == NoticesBy.SLACK):
        account.outdated += notices
        return
    mailbox, _ = Mailbox.objects.get_or_create(pk=account.pk)
    theirs = Notice.objects.filter(pk__in=[notice.pk for notice in notices])
    theirs.update(slack_account=None, mailbox=mailbox)
    wake(Mailbox.queue)
