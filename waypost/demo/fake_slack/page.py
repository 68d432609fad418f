"""The demo's view of the fake Slack: one page, on which a visitor can be any of its people."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from urllib.parse import parse_qsl, quote, urlencode, urlsplit

from django.template.loader import render_to_string
from django.utils.html import escape, format_html
from django.utils.safestring import mark_safe

from waypost.demo.fake_slack import blocks, markup
from waypost.demo.fake_slack.blocks import Json
from waypost.demo.fake_slack.interactions import Impossible, Interactions
from waypost.demo.fake_slack.workspace import Channel, Message, User, View
from waypost.demo.loopback import Received, Reply

NEWEST = 50

_WEB = ("http://", "https://")
_STYLES = [
    (re.compile(r"```(.+?)```", re.DOTALL), r"<pre>\1</pre>"),
    (re.compile(r"`([^`\n]+)`"), r"<code>\1</code>"),
    (re.compile(r"(?<!\w)\*([^*\n]+)\*(?!\w)"), r"<b>\1</b>"),
    (re.compile(r"(?<!\w)_([^_\n]+)_(?!\w)"), r"<i>\1</i>"),
]


@dataclass(frozen=True)
class _Outcome:
    leave_for: str | None = None
    warning: str | None = None
    errors: Mapping[str, str] = field(default_factory=dict)


class Page:
    def __init__(self, slack: Interactions) -> None:
        self._slack = slack
        # What a newcomer might try.
        self.tips: Sequence[str] = ()
        # A click must send what the visitor saw, even if the app has changed it since.
        self._seen: dict[str, Message | View] = {}

    def answer(self, request: Received) -> Reply:
        address = urlsplit(request.path)
        if address.path != "/":
            return Reply(404)
        query = dict(parse_qsl(address.query))
        form = dict(parse_qsl(request.body.decode(errors="replace"), keep_blank_values=True))
        with self._slack.changed:
            people = {u.id: u for u in self._slack.users.values() if not (u.is_bot or u.deleted)}
        if not people:
            return Reply(200, "This fake Slack has no people yet.")
        user = people.get(query.get("user", "")) or next(iter(people.values()))
        here = "/?" + urlencode({"user": user.id, "channel": query.get("channel", "")})
        typed = {
            name.removeprefix("input:"): value.replace("\r\n", "\n")
            for name, value in form.items()
            if name.startswith("input:")
        }
        outcome = _Outcome()
        if request.method == "POST":
            try:
                outcome = self._act(user, form, typed)
            except Impossible as reason:
                outcome = _Outcome(warning=str(reason))
            if not (outcome.warning or outcome.errors):
                return Reply(303, headers={"Location": outcome.leave_for or here})
        with self._slack.changed:
            context = self._context(user, query.get("channel"), typed, outcome.errors)
        context |= {"people": people.values(), "tips": self.tips}
        context |= {"here": here, "warning": outcome.warning}
        page = render_to_string("demo/fake_slack.html", context)
        headers = {"Content-Type": "text/html; charset=utf-8", "Cache-Control": "no-store"}
        return Reply(200, page, headers)

    def _act(self, user: User, form: Mapping[str, str], typed: Mapping[str, str]) -> _Outcome:
        if "close" in form:
            self._slack.close_dialog(user)
            return _Outcome()
        if isinstance(view := self._seen.get(form.get("submit", "")), View):
            ack = self._slack.submit(user, view, typed)
            return _Outcome(warning=ack.problem, errors=ack.errors)
        key, _, position = form.get("press", "").partition("/")
        if surface := self._seen.get(key):
            for row, block in enumerate(surface.blocks):
                for column, button in enumerate(blocks.controls(block)):
                    if position == f"{row}/{column}" and button["type"] == "button":
                        ack = self._slack.press(user, surface, block, button)
                        if (url := button.get("url", "")).startswith(_WEB):
                            return _Outcome(leave_for=quote(url, safe="%/:?#[]@!$&'()*+,;="))
                        return _Outcome(warning=ack.problem)
        raise Impossible("That button is no longer there.")

    def _context(
        self, user: User, chosen: str | None, typed: Mapping[str, str], errors: Mapping[str, str]
    ) -> Json:
        direct = self._slack.direct_channel(user)
        joined = [c for c in self._slack.channels.values() if user.id in c.members and not c.is_im]
        channel = next((c for c in joined if c.id == chosen), direct)
        dialog = None
        if view := self._slack.dialog(user):
            key = f"{view.id}.{view.hash}"
            dialog = {"key": key, "view": view, "blocks": self._blocks(key, view, typed, errors)}
        counts = [(c, len(self._visible(user, c))) for c in [direct, *joined]]
        messages = [self._message(m) for m in self._visible(user, channel)[::-1][:NEWEST]]
        state = [count for _, count in counts], [m["key"] for m in messages], view and view.hash
        return {
            "user": user,
            "channel": channel,
            "channels": counts,
            "messages": messages,
            # The browser draws the page again only when this changes.
            "version": hash(repr(state)),
            "dialog": dialog,
            # A reload would lose what is being typed.
            "reloads": not (view and any(block["type"] == "input" for block in view.blocks)),
        }

    def _visible(self, user: User, channel: Channel) -> list[Message]:
        posted = self._slack.posted.values()
        return [m for m in posted if m.channel == channel.id and m.only_for in (None, user.id)]

    def _message(self, message: Message) -> Json:
        # No other object can get this id, because `_seen` keeps the message alive.
        key = f"{message.ts}.{id(message)}"
        return {
            "key": key,
            "time": datetime.fromtimestamp(float(message.ts), UTC).astimezone().strftime("%H:%M"),
            "is_private": bool(message.only_for),
            "text": _mrkdwn(message.text),
            "blocks": self._blocks(key, message, {}, {}),
        }

    def _blocks(
        self, key: str, surface: Message | View, typed: Mapping[str, str], errors: Mapping[str, str]
    ) -> list[Json]:
        self._seen[key] = surface
        drawn = []
        for row, block in enumerate(surface.blocks):
            element = block.get("element", {})
            initial = element.get("initial_value") or element.get("initial_option", {}).get("value")
            texts = [block["text"]] if "text" in block else []
            if block["type"] in ("context", "rich_text"):
                texts = block["elements"]
            buttons = [
                control | {"key": f"{key}/{row}/{column}"}
                for column, control in enumerate(blocks.controls(block))
                if control["type"] == "button"
            ]
            drawn.append(
                block
                | {
                    "texts": [_html(text) for text in texts],
                    "fields": [_html(text) for text in block.get("fields", [])],
                    "buttons": buttons,
                    "value": typed.get(block["block_id"], initial or ""),
                    "error": errors.get(block["block_id"]),
                }
            )
        return drawn


def _html(node: Json) -> str:
    match node["type"]:
        case "mrkdwn":
            return _mrkdwn(node["text"])
        case "link":
            return _link(node["url"], markup.words(node))
        case "rich_text_section" | "rich_text_preformatted" | "rich_text_quote" as kind:
            spans = mark_safe("".join(map(_html, node["elements"])))
            return format_html('<div class="{}">{}</div>', kind, spans)
    styles = " ".join(name for name, is_on in node.get("style", {}).items() if is_on)
    return format_html('<span class="{}">{}</span>', styles, markup.words(node))


def _mrkdwn(text: str) -> str:
    parts = []
    pieces = markup.BRACKETS.split(text)
    for index in range(0, len(pieces), 3):
        html: str = escape(markup.unescaped(pieces[index]))
        for pattern, tag in _STYLES:
            html = pattern.sub(tag, html)
        parts.append(html)
        if index + 1 < len(pieces):
            target, label = pieces[index + 1 : index + 3]
            parts.append(_link(markup.unescaped(target), markup.unescaped(label or target)))
    return mark_safe("".join(parts))


def _link(url: str, label: str) -> str:
    if not url.startswith(_WEB):
        return escape(label)
    return format_html('<a href="{}" target="_blank" rel="noreferrer">{}</a>', url, label)
