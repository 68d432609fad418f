"""Filters and tags for the pages' templates."""

from collections.abc import Iterable
from datetime import datetime

from django import template
from django.utils import dateformat, timezone
from django.utils.html import format_html
from django.utils.safestring import SafeString
from django.utils.text import get_text_list

from approvals import clock
from approvals.characters import spell_out
from approvals.delivery.kinds import target_of, warning_about_changes
from approvals.models import Approval, Person, Vote
from approvals.pages.attachments.cards import Attachments
from approvals.pages.rendering import calls, fields, hidden, texts
from approvals.policy.names import Reviewer

register = template.Library()

register.filter("spelled_out", spell_out)
register.filter("as_fields", fields.render)
register.filter(calls.names_a_call)
register.filter(warning_about_changes)


@register.filter
def visible(text: object) -> SafeString:
    """Someone else's words, isolated so that their direction cannot reorder the page's own."""
    return format_html("<bdi>{}</bdi>", hidden.visible(str(text)))


@register.filter
def moment(at: datetime, style: str = "absolute") -> SafeString:
    """A time in the reader's chosen zone, or else UTC, for the page's script to rewrite."""
    text = dateformat.format(timezone.localtime(at), "j M Y, H:i T")
    return format_html(
        '<time datetime="{}" data-style="{}">{}</time>', clock.stamp(at), style, text
    )


@register.filter
def in_words(reviewers: Iterable[Reviewer | str]) -> str:
    parts = (str(reviewer).partition(":") for reviewer in reviewers)
    names = [f"the {name} group" if kind == "group" else name for kind, _, name in parts]
    return str(get_text_list([*names], "and"))


@register.filter
def run_page(approval: Approval) -> str | None:
    """The path of the page of the run that waits for it, if that run is Waypost's own."""
    target = target_of(approval)
    return target.page if target else None


@register.filter
def last_vote_by(approval: Approval, person: Person) -> Vote | None:
    """Even if it has been voided."""
    return next((v for v in reversed(approval.cast_votes) if v.person_id == person.pk), None)


@register.simple_tag
def shown(text: str, format: str, files: Attachments) -> texts.Shown:
    return texts.show(text, format, files.place if files else None)


@register.simple_tag
def icon(name: str) -> SafeString:
    return format_html('<svg class="icon" aria-hidden="true"><use href="#icon-{}"/></svg>', name)
