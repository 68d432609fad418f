"""Hidden characters on a page: spelled out, and marked."""

import re

from django.utils.html import escape
from django.utils.safestring import SafeString, mark_safe

from approvals.characters import spell_out

_SPELLED = re.compile(r"(?:⟦U\+[0-9A-F]{4,5}(?: x[0-9]+)?⟧)++")
# The rest are still spelled out, but cost the browser no element each.
_MOST_HIGHLIGHTS = 2000


def highlight(html: str) -> SafeString:
    """Mark the spellings in HTML that is already safe, and has none inside an attribute."""
    marked = r'<mark class="unseen" title="A hidden character">\g<0></mark>'
    return mark_safe(_SPELLED.sub(marked, html, count=_MOST_HIGHLIGHTS))


def visible(text: str) -> SafeString:
    return highlight(escape(spell_out(text)))
