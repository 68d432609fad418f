"""Which of Markdown's marks are formatting, and which may be part of what the text says.

Formatting takes its marks off the page. That is right for `**now**`, and wrong for `3*40*2` or
`> 500`. So a mark counts only at the edge of a word, and anything in doubt stays as written.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise, takewhile
from unicodedata import east_asian_width

from markdown_it import MarkdownIt, rules_inline
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

_Rule = Callable[[StateInline, bool], bool]

# How many characters are read on each side of a mark.
_REACH = 200
_WORD_START = re.compile(r"""(?:^|[\s—])[*_~(\["'“\u2018«„¿¡!]*\Z""")
_WORD_END = re.compile(r"""[*_~)\]"'”\u2019».,:;!?…]*(?:[\s—]|\Z)""")
_COMMAND = re.compile(r"(?:^|\s)(?:--?[a-z]|(?:rm|ls|cp|mv|del|git|grep|chmod|chown|sudo)\s)")
# With one mark beside it, such a word is as likely a glob or a name as the end of an emphasis.
_TECHNICAL = re.compile(r"""\w[._]\w|^["']?[*_][-.?\[{]|^["'][*_]|^\*\S*[\d.]\*""")
_PATH_OR_NAME = re.compile(r"[/\\]|__\w+__")
_CODE_OR_ADDRESS = re.compile(r"`[^`]*`|\]\(https?:[^)]*\)")
_ESCAPED = re.compile(r"\\|&#?\w+;")

_AMOUNT = r"[-+\u2212~.]?(?:[A-Z]{3} ?|[$€£¥₹] ?)?\d"
# For each kind of block, the first lines on which its mark may mean something else.
_DOUBTFUL_STARTS = {
    # "More than 500", or a command's output sent to a file.
    "blockquote_open": re.compile(rf">\s*(?:{_AMOUNT}|[~.]*/)"),
    # "Number 1042", "# of items", a script's comment, or a last # that would be dropped.
    "heading_open": re.compile(r"(?<!#)#\s+(?:\d++(?!\. )|[a-z]\S*\s+\S)|\s#+\s*$"),
    # A schedule for cron.
    "hr": re.compile(r"[-*_]\s+[-*_]"),
}
_NOT_A_QUOTE = re.compile(r"[-\s>*+.)\d]*>\S")


def restrict(parser: MarkdownIt) -> None:
    """Make the parser leave every mark inside a word alone."""
    # Each would take characters out of a path or an address, as in C:\.config or ?a&copy;.
    parser.disable(["escape", "entity"])
    rules = parser.inline.ruler
    rules.at("emphasis", _paired(rules_inline.emphasis.tokenize))
    rules.at("strikethrough", _paired(rules_inline.strikethrough.tokenize))
    rules.at("backticks", _whole(rules_inline.backtick))
    rules.at("autolink", _whole(rules_inline.autolink))
    rules.at("link", _whole(_link_or_image))


def _paired(rule: _Rule) -> _Rule:
    """For marks that the parser collects one by one, and pairs later."""

    def restricted(state: StateInline, silent: bool) -> bool:
        start, known = state.pos, len(state.delimiters)
        if not rule(state, silent):
            return False
        may_open, may_close = _roles(state, start, state.pos)
        for delimiter in state.delimiters[known:]:
            delimiter.open &= may_open
            delimiter.close &= may_close
        return True

    return restricted


def _roles(state: StateInline, start: int, end: int) -> tuple[bool, bool]:
    """Whether this run of marks may open an emphasis, and whether it may close one."""
    before, after = _line_around(state, start, end)
    word = _last_word(before) + state.src[start:end] + _first_word(after)
    word = _CODE_OR_ADDRESS.sub("", word)
    is_single = end - start == 1
    if _PATH_OR_NAME.search(word):
        return False, False
    if is_single and (_TECHNICAL.search(word) or _COMMAND.search(before)):
        return False, False
    is_between_numbers = before.rstrip()[-1:].isdigit() and after.lstrip()[:1].isdigit()
    if is_between_numbers and state.src[start] == "*" and (is_single or after[0].isdigit()):
        return False, False
    may_open, may_close = _edges(state, start, end)
    # No emphasis begins or ends so, but `*.log`, `SELECT *, a` and `count(*)` do.
    may_open &= not after.startswith((".", ",", ";", ")", "]", "}"))
    return may_open, may_close and not before.endswith(("(", "[", "{"))


def _whole(rule: _Rule) -> _Rule:
    """For code and links, which the parser reads from their first mark to their last."""

    def restricted(state: StateInline, silent: bool) -> bool:
        if silent:
            # The parser is looking for a link inside a link, which it knows only by its bracket.
            return state.src[state.pos] != "!" and rule(state, True)
        start = state.pos
        is_found = rule(state, True)
        end, state.pos = state.pos, start
        if not is_found:
            return False
        written = state.src[start:end]
        is_odd = "\n" in written or (written[0] in "![" and _is_odd_link(written))
        if all(_edges(state, start, end)) and not is_odd:
            return rule(state, False)
        for number, line in enumerate(written.split("\n")):
            if number:
                state.push("softbreak", "br", 0)
            state.push("text", "", 0).content = line
        state.pos = end
        return True

    return restricted


def _is_odd_link(written: str) -> bool:
    """One with no words, with no address, or with an address that the parser would unescape."""
    label, _, address = written[:-1].partition("](")
    return not (label.strip("![ ") and address.strip()) or bool(_ESCAPED.search(address))


def _link_or_image(state: StateInline, silent: bool) -> bool:
    """An image would load its URL, so it becomes a link to it."""
    if state.src.startswith("![", state.pos, state.posMax):
        state.pos += 1
    return rules_inline.link(state, silent)


def _edges(state: StateInline, start: int, end: int) -> tuple[bool, bool]:
    """Whether only punctuation lies between this and the start of its word, and the end."""
    text = state.src
    starts = bool(_WORD_START.search(text, max(start - _REACH, 0), start))
    ends = bool(_WORD_END.match(text, end, state.posMax))
    before, after = _line_around(state, start, end)
    if re.search(r"[/\\]", _last_word(before) + _first_word(after)):
        return starts, ends
    return starts or _needs_no_space(before[-1:]), ends or _needs_no_space(after[:1])


def _needs_no_space(character: str) -> bool:
    """Chinese and Japanese are written without spaces between words."""
    return bool(character) and east_asian_width(character) in "WF" and not character.isdigit()


def _line_around(state: StateInline, start: int, end: int) -> tuple[str, str]:
    before = state.src[max(start - _REACH, 0) : start]
    after = state.src[end : min(end + _REACH, state.posMax)]
    return before.rpartition("\n")[2], after.partition("\n")[0]


def _first_word(text: str) -> str:
    return re.split(r"\s", text, maxsplit=1)[0]


def _last_word(text: str) -> str:
    return re.split(r"\s", text)[-1]


def is_in_doubt(block: Sequence[Token], lines: Sequence[str]) -> bool:
    """Whether formatting this block of the source's lines might change what it says."""
    return any(_doubts(block, lines))


def _doubts(block: Sequence[Token], lines: Sequence[str]) -> Iterator[object]:
    for index, token in enumerate(block):
        if not token.map:
            continue
        first, end = token.map
        if doubtful := _DOUBTFUL_STARTS.get(token.type):
            yield doubtful.search(lines[first])
        if token.type == "blockquote_open":
            yield any(map(_NOT_A_QUOTE.match, lines[first:end]))
        elif token.type == "heading_open" and token.markup in ("-", "="):
            # A sum, written down the page.
            yield token.markup * 3 not in lines[end - 1]
            yield re.match(_AMOUNT, block[index + 1].content)
        elif token.type == "table_open":
            yield from _doubts_of_table(block, index, lines)
        elif token.children:
            yield any(_is_half_taken(*pair) for pair in pairwise(filter(_shows, token.children)))


def _doubts_of_table(block: Sequence[Token], start: int, lines: Sequence[str]) -> Iterator[bool]:
    """The parser drops the cells that the heading lacks, and takes the next line for a row."""
    rows: list[tuple[str, list[str]]] = []
    following = (block[index] for index in range(start, len(block)))
    for token in takewhile(lambda token: token.type != "table_close", following):
        if token.type == "tr_open" and token.map:
            rows.append((lines[token.map[0]].lstrip("> \t"), []))
        elif token.type == "inline":
            rows[-1][1].append(token.content)
    (heading, _), *body = rows
    for line, cells in body:
        yield _substance(line) != _substance("".join(cells))
        yield heading.startswith("|") and not line.startswith("|")
    # The parser also takes the backslash out of `a\|b`.
    yield any(re.search(r"\S\\\||\\\|\S", line) for line, _ in rows)


def _substance(text: str) -> str:
    return re.sub(r"\\\||[\s|]", "", text)


def _shows(token: Token) -> bool:
    return token.type != "text" or bool(token.content)


def _is_half_taken(left: Token, right: Token) -> bool:
    """Whether a mark stays right beside one that was taken, as of `**a*`."""
    kept = ("*", "_", "~")
    if left.type == "text":
        return left.content.endswith(kept) and right.markup.startswith(kept)
    return right.type == "text" and right.content.startswith(kept) and left.markup.startswith(kept)
