"""Notices to a group's chat channels."""

from datetime import UTC, datetime

from django.conf import settings
from django.db.models import QuerySet
from django.template.loader import render_to_string

from approvals.models import Channel, Notice, Reason
from approvals.notices import chat_services, freshness, inert, paused_rules
from approvals.notices.digests import Medium, digest
from approvals.notices.sending import HAS_A_NOTICE, Failure, Sender

_MEDIUM = Medium(most_items=5, longest_title=100, quote=inert.chat_line)


class Chat(Sender[Channel]):
    name = "chat"
    # A channel has one message under way at a time, so a hung one takes a single place.
    capacity = 32
    addressed_by = "channel"
    sweep_condition = HAS_A_NOTICE.format("channel_id = approvals_channel.id")

    def recipients(self) -> QuerySet[Channel]:
        return Channel.objects.select_related("group")

    def still_current(
        self, recipient: Channel, notices: list[Notice], now: datetime
    ) -> list[Notice]:
        return freshness.for_channel(recipient, notices, now)

    def send(self, recipient: Channel, notices: list[Notice]) -> Failure | None:
        if notices[0].reason == Reason.RULE_PAUSED:
            said = paused_rules.sentences(notices, _MEDIUM)
            text = "\n\n".join([*said, "A paused rule asks people until an admin resumes it."])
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
    text = f"A test from Waypost. Approvals for the {_group(channel)} group will be posted here."
    return chat_services.post(channel.url, text=text, markdown=text)


def _group(channel: Channel) -> str:
    return inert.chat_line(channel.group.name, _MEDIUM.longest_title)
