"""A draft's text, or the context, in its format."""

from dataclasses import dataclass
from html import unescape

import nh3
from django.utils.html import format_html
from django.utils.safestring import SafeString

from approvals.characters import spell_out
from approvals.pages.rendering import images, markdown, patches
from approvals.pages.rendering.hidden import highlight, visible


@dataclass(frozen=True)
class Shown:
    html: SafeString
    # What was written, if formatting makes it look different.
    source: SafeString | None = None
    unformatted_because: str = ""


def show(text: str, format: str, place: images.Placer | None = None) -> Shown:
    if format == "markdown":
        return _markdown(text, place)
    if format == "diff":
        return _diff(text)
    return Shown(_plain(text))


def _plain(text: str) -> SafeString:
    return format_html('<div class="plain">{}</div>', visible(text))


def _markdown(text: str, place: images.Placer | None) -> Shown:
    try:
        html = markdown.render(text, place)
    except markdown.Unformattable as reason:
        return Shown(_plain(text), unformatted_because=str(reason))
    reads_the_same = unescape(nh3.clean(html, tags=set())).split() == spell_out(text).split()
    source = None if reads_the_same else visible(text)
    return Shown(format_html('<div class="prose">{}</div>', html), source)


def _diff(text: str) -> Shown:
    if not patches.can_colour(text):
        return Shown(_plain(text), unformatted_because="it is too long to colour")
    return Shown(highlight(patches.render(spell_out(text))))
