"""Reading a Slack channel's id from what an operator pastes: the id itself, or a link."""

import re

from django.conf import settings

APP_IS_OFF = "The Slack app is off, because WAYPOST_SLACK_BOT_TOKEN is not set."

_HOW = (
    "Paste the channel's link, or its id, such as C0123ABCD. "
    "In Slack, right-click the channel and choose Copy link."
)
# Slack shows "Channel ID: C0123ABCD", and writes <#C0123ABCD|finance> in a message's source.
# Channels' names are in lower case, so only a digit tells "c0123abcd" from "complaints".
_ID = re.compile(
    r"(?i:channel id:?\s*|<?[#@])?([CGDUW][A-Z0-9]{8,20}|(?i:[CGDUW][0-9][A-Z0-9]{7,19}))(\|.*|>)?",
    re.ASCII,
)
# An incoming webhook is at hooks.slack.com.
_LINK = re.compile(r"(?:https?://)?(?!hooks\.)(?:[\w-]+\.)*slack\.com(/.*)?", re.I | re.ASCII)
_IN_A_LINK = re.compile(
    r"/(?:archives/|messages/|team/|client/\w+/|app_redirect\?(?:.*&)?channel=)([^/?&#]+)", re.I
)


def id_in(typed: str) -> str | None:
    """None if it may be a webhook's URL. Raises `ValueError` if the app cannot post there."""
    text = typed.strip(" \t\r\n\ufeff\u200b`'\"")
    if link := _LINK.fullmatch(text):
        place = _IN_A_LINK.match(link[1] or "")
        text = place[1] if place else ""
    # A few ids have no digit. Alone, such a word is more likely a name, such as CUSTOMERS.
    is_a_word = not link and text.lstrip("#@").isalpha()
    found = None if is_a_word else _ID.fullmatch(text)
    if not settings.WAYPOST_SLACK_BOT_TOKEN:
        if found or link:
            raise ValueError(f"{APP_IS_OFF} Set it, or paste the URL of an incoming webhook.")
        return None
    if found:
        return _of_a_channel(found[1].upper())
    if link:
        raise ValueError(f"This link does not hold a channel's id. {_HOW}")
    if re.fullmatch(r"[#@].*|[\w-]+", text):
        raise ValueError(f"Waypost cannot find a channel by its name. {_HOW}")
    return None


def _of_a_channel(id: str) -> str:
    if id.startswith("D"):
        raise ValueError(f"This is a direct message, not a channel. {_HOW}")
    if id.startswith(("U", "W")):
        raise ValueError(f"This is a person, not a channel. {_HOW}")
    return id
