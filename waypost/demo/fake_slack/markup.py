"""What Slack makes of text: whom it mentions, what becomes a link, and what a reader sees.

Where Slack's docs leave doubt, a mention or a link counts as live.
"""

import re
from collections.abc import Iterator
from typing import Any

from waypost.demo.fake_slack.blocks import Json, nodes

BRACKETS = re.compile(r"<([^<>|\s][^<>|]*)(?:\|([^<>]*))?>")
_BARE_LINK = re.compile(
    r"\b[a-z][a-z0-9+.-]{0,30}://\S+"
    r"|(?<![\w.+@-])(?:[\w.+-]+@)?(?:[a-z0-9-]+\.)+[a-z]{2,}\b(?:/\S*)?",
    re.IGNORECASE,
)
_BARE_NAME = re.compile(r"(?<![\w.])@(\w[\w.-]*)")

# "mention" or "link", and its target.
Live = tuple[str, str]


def live_in_text(text: str, *, bare_links: bool, bare_names: bool) -> Iterator[Live]:
    for target, _ in BRACKETS.findall(text):
        if target[0] in "@!" and not target.startswith("!date^"):
            yield "mention", target[1:]
        elif target[0] not in "#!":
            yield "link", unescaped(target)
    rest = BRACKETS.sub(" ", text)
    if bare_links:
        yield from (("link", unescaped(link)) for link in _BARE_LINK.findall(rest))
    if bare_names:
        yield from (("mention", name) for name in _BARE_NAME.findall(rest))


def live_in_blocks(blocks: list[Json]) -> Iterator[Live]:
    for node in nodes(blocks):
        match node.get("type"):
            case "mrkdwn":
                automatic = not node.get("verbatim")
                yield from live_in_text(node["text"], bare_links=automatic, bare_names=automatic)
            case "link":
                yield "link", node["url"]
            case "user" | "broadcast":
                yield "mention", node.get("user_id") or node["range"]


def shown(tree: Any) -> str:
    """The words in blocks, with one line for each piece of text."""
    return "\n".join(filter(None, map(words, nodes(tree))))


def words(node: Json) -> str:
    match node.get("type"):
        case "plain_text" | "text":
            return str(node["text"])
        case "mrkdwn":
            return unescaped(BRACKETS.sub(lambda found: found[2] or found[1], node["text"]))
        case "link":
            return str(node.get("text") or node["url"])
        case "user" | "broadcast":
            return f"@{node.get('user_id') or node['range']}"
    return ""


def unescaped(text: str) -> str:
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
