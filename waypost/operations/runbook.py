"""The runbook, served by Waypost itself so that it is there without the internet.

No other doc is served, so the runbook links to none.
"""

from itertools import pairwise

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.utils.safestring import mark_safe
from django.utils.text import slugify
from django.views.decorators.http import require_safe
from markdown_it import MarkdownIt

from waypost.operations import frame


@require_safe
def runbook(request: HttpRequest) -> HttpResponse:
    markdown = MarkdownIt("js-default")
    # The first three tokens are its title, which the page's frame shows.
    tokens = markdown.parse((settings.ASSETS / "docs" / "runbook.md").read_text("utf-8"))[3:]
    for token, following in pairwise(tokens):
        if token.type == "heading_open":
            token.attrSet("id", slugify(following.content))
    text = markdown.renderer.render(tokens, markdown.options, {})
    return frame.page(request, "runbook", "Runbook", text=mark_safe(text))
