"""Notices to a group's chat channels."""

from datetime import UTC, datetime

from django.conf import settings
from django.db.models import QuerySet
from django.template.loader import render_to_string

from approvals.models import Channel, Notice, Reason
from approvals.notices import chat_services, freshness, inert, paused_rules
from approvals.notices.digests import Medium, digest
from approvals.notices.sending import HAS_A_NOTICE, Failure, Sender

CHANNEL_HAS_A_NOTICE = HAS_A_NOTICE.format("channel_id = approvals_channel.id")

_MEDIUM = Medium(most_items=5, longest_title=100, quote=inert.chat_line)


class ChannelSender(Sender[Channel]):
    """A channel is reached by its webhook's URL or by the Slack app, and each way has a queue."""

    addressed_by = "channel"

    def still_current(
        self, recipient: Channel, notices: list[Notice], now: datetime
    ) -> list[Notice]:
        return freshness.for_channel(recipient, notices, now)


class Chat(ChannelSender):
    name = "chat"
    # A channel has one message under way at a time, so a hung one takes a single place.
    capacity = 32
    sweep_condition = f"slack_channel IS NULL AND {CHANNEL_HAS_A_NOTICE}"

    def recipients(self) -> QuerySet[Channel]:
        return Channel.objects.filter(slack_channel=None).select_related("group")

    def send(self, recipient: Channel, notices: list[Notice]) -> Failure | None:
        if notices[0].reason == Reason.RULE_PAUSED:
            text = "\n\n".join(paused_rules.paragraphs(notices, _MEDIUM))
            return chat_services.post(recipient.url, text=text, markdown=text)
        told = digest(notices, _MEDIUM, UTC)
        content = {"digest": told, "site": settings.WAYPOST_URL, "group": _group(recipient)}
        return chat_services.post(
            recipient.url,
            text=render_to_string("notices/chat.txt", content).strip(),
            markdown=render_to_string("notices/chat.md", content).strip(),
        )


def send_test(channel: Channel) -> Failure | None:
    """At once, for an operator who waits to hear how it went."""
    return chat_services.post(channel.url, text=test_text(channel), markdown=test_text(channel))


def test_text(channel: Channel) -> str:
    return f"A test from Waypost. Approvals for the {_group(channel)} group will be posted here."


def _group(channel: Channel) -> str:
    return inert.chat_line(channel.group.name, _MEDIUM.longest_title)
