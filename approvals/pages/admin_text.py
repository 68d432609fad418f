"""Hidden characters made visible in the admin, as they are on a reviewer's page.

The stock admin prints a service's words in lists, fields, headings, messages and histories. Marking
them in the finished page misses none of these.
"""

import re

from django.http import HttpRequest, HttpResponse

from approvals.characters import spell_out
from approvals.pages.rendering import hidden
from approvals.pages.zones import Handler

# Django escapes < and > everywhere else. What a form sends back must stay as it is.
_MARKUP = re.compile(
    r"(<textarea\b.*?</textarea>|<select\b.*?</select>|<script\b.*?</script>"
    r"|<title>.*?</title>|<[^>]*>)",
    re.DOTALL,
)


def show_hidden_characters(respond: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponse:
        response = respond(request)
        is_page = response.get("Content-Type", "").startswith("text/html")
        if is_page and request.path_info.startswith("/admin/"):
            pieces = _MARKUP.split(response.content.decode())
            pieces[::2] = [hidden.highlight(spell_out(text)) for text in pieces[::2]]
            response.content = "".join(pieces)
        return response

    return middleware
