"""Markdown's `![words](name)`, for the pictures that the caller has. No address is ever loaded.

The sanitiser sees only an empty marker in a picture's place, so it never has to let an image pass.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

from django.utils.safestring import SafeString, mark_safe
from markdown_it.rules_inline import StateInline

# Any more stay as they were written.
MOST_PLACED = 40

# Unlike Markdown's own, the name may have spaces, as in `my receipt (1).jpg`.
_IMAGE = re.compile(
    r"!\[(?P<words>(?:[^\[\]\n]|\[[^\[\]\n]{0,500}+\]){0,500}+)\]"
    r"\((?P<name><[^<>\n]{1,500}+>|(?:[^()\n]|\([^()\n]{0,500}+\)){1,3000}+)\)"
)
_TITLED = re.compile(r"""(?P<name>.*\S) +(?P<title>"[^"]*"|'[^']*')""")
# A text cannot forge this, because its angle brackets are escaped.
MARKER = '<span class="placed-{}"></span>'
_MARKERS = re.compile(MARKER.format(r"(\d+)"))


@dataclass(frozen=True)
class Image:
    written: str
    words: str
    name: str
    title: str


# What is to stand in an image's place, or None if it names nothing that the caller has.
Placer = Callable[[Image], SafeString | None]


@dataclass
class Placed:
    """The pictures of one text."""

    place: Placer | None
    pieces: list[SafeString] = field(default_factory=list)

    def put_into(self, html: SafeString) -> SafeString:
        return mark_safe(_MARKERS.sub(lambda marker: self.pieces[int(marker[1])], html))


def rule(state: StateInline, silent: bool) -> bool:
    placed: Placed = state.env["placed"]
    # Inside a link, a click on the picture would lead elsewhere.
    if silent or state.linkLevel or not placed.place or len(placed.pieces) >= MOST_PLACED:
        return False
    if not (found := _IMAGE.match(state.src, state.pos, state.posMax)):
        return False
    name, title = found["name"].strip(), ""
    if titled := _TITLED.fullmatch(name):
        name, title = titled["name"], titled["title"][1:-1]
    name = name[1:-1] if name.startswith("<") and name.endswith(">") else name
    if (piece := placed.place(Image(found[0], found["words"].strip(), name, title))) is None:
        return False
    state.push("placed", "", 0).meta = {"number": len(placed.pieces)}
    placed.pieces.append(piece)
    state.pos = found.end()
    return True
