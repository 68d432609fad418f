"""Markdown, formatted only where the result shows everything that the source says."""

import re
import time
from collections.abc import Iterator, Sequence
from typing import Any

import nh3
from django.utils.html import escape
from django.utils.safestring import SafeString
from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from approvals.characters import spell_out
from approvals.pages.rendering import hidden, images, marks, patches

LONGEST = 100_000
_CPU_SECONDS = 1.0
# The parser silently drops whatever lies deeper than its own limit of 100.
_DEEPEST = 40
_MOST_TOKENS = 50_000
# The page's own headings take the first two levels.
_FIRST_HEADING = 3
_TOO_INTRICATE = "it is too intricate to format"

_cleaner = nh3.Cleaner(
    tags={
        *("p", "br", "hr", "blockquote", "ul", "ol", "li", "h3", "h4", "h5", "h6"),
        *("a", "em", "strong", "s", "code", "pre", "span", "div"),
        *("table", "thead", "tbody", "tr", "th", "td"),
    },
    attributes={
        "*": {"class", "dir"},
        "a": {"href"},
        "div": {"tabindex"},
        "span": {"data-old", "data-new"},
    },
    url_schemes={"http", "https", "mailto"},
    link_rel="noopener noreferrer",
    set_tag_attribute_values={"a": {"target": "_blank"}},
)


class Unformattable(Exception):
    """The text must be shown as written. The message finishes "…because"."""


def render(text: str, place: images.Placer | None = None) -> SafeString:
    if len(text) > LONGEST:
        raise Unformattable("it is too long to format")
    # Before parsing, which drops some of these characters.
    source = spell_out(text)
    placed = images.Placed(place)
    env = {"give_up_at": time.thread_time() + _CPU_SECONDS, "placed": placed}
    tokens = list(_faithful(_parser.parse(source, env), re.split(r"\r?\n", source)))
    _fit_to_page(tokens)
    html = _parser.renderer.render(tokens, _parser.options, env)
    return placed.put_into(hidden.highlight(_cleaner.clean(html)))


def _stop_if_costly(state: StateBlock | StateInline, *_: object) -> bool:
    """A rule that matches nothing. The parser tries it first at every step."""
    is_late = time.thread_time() > state.env["give_up_at"]
    if is_late or state.level > _DEEPEST or len(state.tokens) > _MOST_TOKENS:
        raise Unformattable(_TOO_INTRICATE)
    return False


def _faithful(tokens: Sequence[Token], lines: Sequence[str]) -> Iterator[Token]:
    """The tokens, with its own lines in the place of each block that is in doubt."""
    block: list[Token] = []
    for token in tokens:
        block.append(token)
        if token.level > 0 or token.nesting == 1:
            continue
        if block[0].map and marks.is_in_doubt(block, lines):
            written = "\n".join(lines[slice(*block[0].map)]).rstrip()
            block = [Token("as_written", "p", 0, content=written)]
        yield from block
        block = []


def _fit_to_page(tokens: Sequence[Token]) -> None:
    outline: list[str] = []
    for token in tokens:
        if token.type == "heading_open":
            outline = [tag for tag in outline if tag < token.tag] + [token.tag]
        if token.type in ("heading_open", "heading_close"):
            token.tag = f"h{min(_FIRST_HEADING + len(outline) - 1, 6)}"
        if style := token.attrs.pop("style", None):
            # The content security policy allows no inline style.
            token.attrSet("class", str(style).replace("text-align:", "align-"))
        if token.nesting == 1 and token.level == 0:
            token.attrSet("dir", "auto")


class _Renderer(RendererHTML):
    def link_close(self, tokens: Sequence[Token], index: int, *_: Any) -> str:
        """A link's words can claim anything, so where it leads is written beside them."""
        start = next(at for at in range(index, -1, -1) if tokens[at].type == "link_open")
        words = "".join(token.content for token in tokens[start:index])
        href, title = str(tokens[start].attrs["href"]), tokens[start].attrs.get("title")
        unsaid = [href] if href not in (words, f"mailto:{words}") else []
        unsaid += [f"“{title}”"] if title else []
        if not unsaid:
            return "</a>"
        return f'</a> <span class="link-target" dir="ltr">({escape(" ".join(unsaid))})</span>'

    def placed(self, tokens: Sequence[Token], index: int, *_: Any) -> str:
        return images.MARKER.format(tokens[index].meta["number"])

    def as_written(self, tokens: Sequence[Token], index: int, *_: Any) -> str:
        return f'<p class="plain">{escape(tokens[index].content)}</p>\n'

    def list_item_open(self, tokens: Sequence[Token], index: int, *_: Any) -> str:
        """A browser's own marker would show "500." as "2.", and a minus sign as a bullet."""
        marker = tokens[index].info + tokens[index].markup
        return f'<li><span class="marker">{escape(marker)}</span> <div>'

    def list_item_close(self, *_: Any) -> str:
        return "</div></li>\n"

    def fence(self, tokens: Sequence[Token], index: int, *_: Any) -> str:
        info, code = tokens[index].info.strip(), tokens[index].content
        label = f'<span class="code-label">{escape(info)}</span>\n' if info else ""
        if info.lower() in ("diff", "patch") and patches.can_colour(code):
            return f'<div class="code">{label}{patches.render(code)}</div>\n'
        return f'<div class="code">{label}<pre><code>{escape(code)}</code></pre></div>\n'

    def code_block(self, tokens: Sequence[Token], index: int, *_: Any) -> str:
        return self.fence(tokens, index)

    def table_open(self, *_: Any) -> str:
        return '<div class="wide" tabindex="0"><table>'

    def table_close(self, *_: Any) -> str:
        return "</table></div>"


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        """Anything else stays the text that it was written as."""
        return url.lower().startswith(("https://", "http://", "mailto:"))

    def normalizeLinkText(self, link: str) -> str:
        """An address is shown as it was written, not decoded."""
        return link


_parser = _Parser("js-default", {"breaks": True}, renderer_cls=_Renderer)
# An image would load a URL, and a reference's definition would vanish from the page.
_parser.disable(["image", "reference"])
marks.restrict(_parser)
_parser.inline.ruler.before("link", "placed", images.rule)
_parser.block.ruler.before("table", "budget", _stop_if_costly)
_parser.inline.ruler.before("text", "budget", _stop_if_costly)
