"""Each form says whom it was shown to, so that it is known as theirs after their sign-in ends.

This replaces Django's `{% csrf_token %}` in every template, so no form can be left out.
"""

from dataclasses import dataclass
from datetime import timedelta

from django import template
from django.core import signing
from django.http import HttpRequest
from django.utils.html import format_html_join

from approvals.models import Person

register = template.Library()

TOKEN, AUTHOR = "csrfmiddlewaretoken", "form_author"
# Twice as long as a sign-in.
_KNOWN_FOR = timedelta(weeks=4)
_SALT = "waypost.form-author"
_LONGEST_TITLE = 100


@dataclass(frozen=True)
class Author:
    person_id: int
    page_title: str


@register.simple_tag(takes_context=True)
def csrf_token(context: template.Context) -> str:
    fields = [(TOKEN, context.get("csrf_token", ""))]
    if isinstance(person := getattr(context.get("request"), "user", None), Person):
        title = ": ".join(str(context[name]) for name in ("title", "subtitle") if context.get(name))
        fields.append((AUTHOR, signing.dumps([person.pk, title[:_LONGEST_TITLE]], salt=_SALT)))
    return format_html_join("", '<input type="hidden" name="{}" value="{}">', fields)


def author_of(request: HttpRequest) -> Author | None:
    """This proves that Waypost made the form. It never stands in for a sign-in or a CSRF token."""
    try:
        return Author(*signing.loads(request.POST.get(AUTHOR, ""), salt=_SALT, max_age=_KNOWN_FOR))
    except signing.BadSignature:
        return None
