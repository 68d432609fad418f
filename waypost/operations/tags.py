"""Filters for the operators' templates."""

from datetime import datetime

from django import template
from django.utils.html import format_html

from approvals import clock
from approvals.localtime import local
from waypost.operations.wording import roughly

register = template.Library()


@register.filter
def age(since: datetime | None) -> str:
    if since is None:
        return "always"
    length = roughly(clock.now() - since)
    tag = '<time datetime="{}" title="{}">{}</time>'
    return format_html(tag, clock.stamp(since), local(since), length)


@register.filter
def spaced(code: str) -> str:
    return code.replace("_", " ")
