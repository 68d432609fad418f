"""The parts of messages and dialogs. Only `moment` is markup, so no text mentions or links."""

import re
from datetime import UTC, datetime
from html import escape

from approvals.notices import inert
from approvals.notices.digests import spell_time
from approvals.slack.api import Json

LONGEST_TEXT = 3000
_LONGEST_HEADER = 150
# What Slack may join, shrink or decode in a section.
_NEEDS_A_BLOCK = re.compile(r"\s\s|^\s|[\t\r\n]|&#?\w+;")


def length(text: str) -> int:
    """In UTF-16, the stricter of the ways in which Slack may count."""
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def plain(text: str) -> Json:
    return {"type": "plain_text", "text": text, "emoji": False}


def fallback(text: str) -> str:
    """For the `text` of a message, which Slack reads as markup."""
    return escape(inert.chat_line(text, LONGEST_TEXT // 2), quote=False)


def quoted(text: str) -> str:
    """Someone else's words, which cannot close their own quotation marks."""
    return "“" + re.sub("[“”]", '"', text) + "”"


def heading(text: str) -> Json:
    if length(text) > _LONGEST_HEADER:
        return section(text)
    return {"type": "header", "text": plain(text)}


def section(text: str, beside: Json | None = None) -> Json:
    accessory = {"accessory": beside} if beside else {}
    return {"type": "section", "text": plain(text), "expand": True, **accessory}


def exact(text: str) -> Json:
    """With every space and line break."""
    return preformatted(text) if _NEEDS_A_BLOCK.search(text) else section(text)


def preformatted(text: str) -> Json:
    code = {"type": "rich_text_preformatted", "elements": [{"type": "text", "text": text}]}
    return {"type": "rich_text", "elements": [code]}


def note(*parts: str | Json) -> Json:
    """In small type. Empty parts are left out."""
    elements = [plain(part) if isinstance(part, str) else part for part in parts if part]
    return {"type": "context", "elements": elements}


def moment(before: str, at: datetime) -> Json:
    """Waypost's own words, and a time that Slack shows in its reader's zone."""
    date = f"<!date^{int(at.timestamp())}^{{date_short}} at {{time}}|{spell_time(at, UTC)}>"
    return {"type": "mrkdwn", "text": f"{before} {date}.", "verbatim": True}


def button(label: str, action: str, value: str, style: str = "") -> Json:
    styled = {"style": style} if style else {}
    return {"type": "button", "text": plain(label), "action_id": action, "value": value, **styled}


def link(label: str, url: str) -> Json:
    return {"type": "button", "text": plain(label), "action_id": "open", "url": url}


def buttons(*elements: Json) -> Json:
    return {"type": "actions", "elements": list(elements)}
