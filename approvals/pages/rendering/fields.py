"""A draft's data as labelled fields, in which every value's type can be told."""

import re
from collections.abc import Iterable
from typing import Any

from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from approvals import jsontext, jsonvalues
from approvals.jsonvalues import Path
from approvals.pages.rendering.calls import SERVER_KEY, Call, call_in
from approvals.pages.rendering.hidden import visible
from approvals.pages.rendering.labels import label, verbatim

MOST_FIELDS = 5000
_DEEPEST = 8
# Text that would pass for another type, or for quoted text, or whose ends cannot be seen.
_AMBIGUOUS = re.compile(r'(?:true|false|null|[-+.\d][-+.\de]*|)\Z|["\[{\s]', re.IGNORECASE)
_DATE = re.compile(r"\d{4}-\d\d-\d\d")


def render(data: Any) -> SafeString:
    return Fields({}).render(data)


class Fields:
    """Draws data, with each of the given inputs in the place of the value at its path."""

    def __init__(self, inputs: dict[Path, SafeString]) -> None:
        # After drawing, those whose values were too many or too deep to have a field.
        self.unplaced = dict(inputs)

    def render(self, data: Any) -> SafeString:
        if jsonvalues.count(data) > MOST_FIELDS:
            return _as_json(data)
        return self._value(data, ())

    def _value(self, value: Any, path: Path) -> SafeString:
        control = self.unplaced.pop(path, None)
        shown = self._contents(value, path)
        if control is None:
            return shown
        both = '<div class="if-reading">{}</div><div class="if-editing">{}</div>'
        return format_html(both, shown, control)

    def _contents(self, value: Any, path: Path) -> SafeString:
        if isinstance(value, str):
            return _text(value)
        if not (isinstance(value, dict | list) and value):
            return format_html('<code class="literal">{}</code>', jsontext.dumps(value))
        if len(path) >= _DEEPEST:
            return _as_json(value)
        if isinstance(value, list):
            items = ((self._value(item, (*path, n)),) for n, item in enumerate(value))
            entries = format_html_join("", "<li>{}</li>", items)
            return format_html('<ol class="items">{}</ol>', entries)
        if call := call_in(value):
            return self._call(value, call, path)
        return self._members(value, value, path)

    def _members(self, value: dict[str, Any], keys: Iterable[str], path: Path) -> SafeString:
        return rows((label(key), self._value(value[key], (*path, key))) for key in keys)

    def _call(self, value: dict[str, Any], call: Call, path: Path) -> SafeString:
        styles = {SERVER_KEY: "call-name"} if isinstance(value.get(SERVER_KEY), str) else {}
        styles |= {call.name_key: "call-name", call.arguments_key: "call-arguments"}
        is_bare = not value[call.arguments_key] and (*path, call.arguments_key) not in self.unplaced
        shown = {key: self._value(value[key], (*path, key)) for key in styles}
        if is_bare:
            shown[call.arguments_key] = format_html('<span class="muted">{}</span>', "none")
        parts = [(style, verbatim(key), shown[key]) for key, style in styles.items()]
        others = [key for key in value if key not in styles]
        return format_html(
            '<div class="call">{}{}</div>',
            format_html_join("", '<div class="{}">{} {}</div>', parts),
            self._members(value, others, path) if others else "",
        )


def rows(labelled: Iterable[tuple[SafeString, SafeString]]) -> SafeString:
    members = format_html_join("", "<div><dt>{}</dt><dd>{}</dd></div>", labelled)
    return format_html('<dl class="fields">{}</dl>', members)


def _text(text: str) -> SafeString:
    lines = text.removesuffix("\n")
    if "\n" in lines and not (lines[0] in "\r\n" or lines.removesuffix("\r")[-1].isspace()):
        count = lines.count("\n") + 1
        about = f"text, {count:,} lines" + ", with a final line break" * (lines != text)
        block = '<bdi class="string lines">{}</bdi> <span class="type">{}</span>'
        return format_html(block, visible(text), about)
    if (_AMBIGUOUS.match(text) and not _DATE.fullmatch(text)) or text[-1].isspace():
        quoted = visible(f'"{text}"')
        return format_html('<bdi class="string">{}</bdi> <span class="type">text</span>', quoted)
    return format_html('<bdi class="string">{}</bdi>', visible(text))


def _as_json(value: Any) -> SafeString:
    text = visible(jsontext.spaced(value))
    return format_html('<pre class="source json" tabindex="0">{}</pre>', text)
