"""One input: which kind suits a value and its schema, and what its typing means."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from enum import StrEnum
from functools import cached_property
from typing import Any

from approvals import jsontext
from approvals.dates import is_iso_date, read_date
from approvals.jsonvalues import Path, counterpart, identity, type_of
from approvals.pages.controls import spelling
from approvals.pages.controls.hints import hints
from approvals.pages.controls.numbers import Doubtful, read_number
from approvals.problems import Invalid, quoted
from approvals.schemas import inputs
from approvals.schemas.checking import TYPE_NAMES
from approvals.schemas.formats import FORMATS
from approvals.schemas.inputs import Asks, said
from approvals.schemas.reading import Schema, admits, named_types
from approvals.schemas.terms import Terms, is_decimal, is_like_an_amount

# The value of a question that has no answer, which is not the same as null.
UNANSWERED: Any = object()
# A browser sends a field for each entry of a list, and a request may have only so many.
MOST_ENTRIES = 100
_LONGEST_LINE = 80
# A question that allows this much expects more than a line.
_A_PARAGRAPH = 256


class Kind(StrEnum):
    LINE = "line"
    TEXT = "text"
    NUMBER = "number"
    DATE = "date"
    BOOLEAN = "boolean"
    CHOICE = "choice"
    CHOICES = "choices"
    LIST = "list"
    JSON = "json"


@dataclass(frozen=True)
class Control:
    name: str
    # Within the vote, as in ("draft", "data", "amount") or ("answers", "team").
    path: Path
    label: str
    schema: Schema
    value: Any
    is_required: bool = False
    # In a draft, the value as the service registered it, whatever reviewers have made of it.
    original: Any = None
    # Whether the page has room for an input for each entry, if this is a list.
    has_room: bool = True

    @cached_property
    def terms(self) -> Terms:
        return Terms(self.schema, self.original)

    @cached_property
    def kind(self) -> Kind:
        types = self._types - {"null"}
        if self.choices:
            if types == {"array"} and not inputs.choices(self.schema):
                return Kind.CHOICES
            return Kind.BOOLEAN if types == {"boolean"} else Kind.CHOICE
        if types == {"array"} and self._has_plain_entries:
            return Kind.LIST
        if not self._sends <= {"number", "string"}:
            return Kind.JSON
        if self._sends == {"number"} or self.terms.text_is_a_number:
            return Kind.NUMBER
        text = self.value if self._is_text else ""
        if (
            self._sends == {"string"}
            and self.terms.format is FORMATS["date"]
            and (not text or is_iso_date(text))
        ):
            return Kind.DATE
        is_long = "\n" in text or len(text) > _LONGEST_LINE or self.path == ("draft", "text")
        is_roomy = (self.terms.bound("maxLength") or 0) >= _A_PARAGRAPH
        return Kind.TEXT if is_long or is_roomy else Kind.LINE

    @cached_property
    def choices(self) -> list[Any]:
        """The current value is always among them, so that it can be left alone."""
        types, listed = self._types - {"null"}, inputs.choices(self.schema)
        current = [] if self._is_empty else [self.value]
        if types == {"array"} and not listed:
            listed = inputs.boxes(self.schema)
            current = self.value if isinstance(self.value, list) else []
        elif types == {"boolean"}:
            listed = listed or [True, False]
        return list({identity(each): each for each in listed + current}.values()) if listed else []

    @cached_property
    def words_for_choices(self) -> list[str]:
        schema = inputs.entries(self.schema) if self.kind is Kind.CHOICES else self.schema
        # In a draft, a title alone would hide the value that the run acts on.
        wording = "{title}" if self.path[0] == "answers" else "{title} ({plain})"
        titles = inputs.titles_of_choices(schema)
        words = [
            wording.format(title=titles[identity(each)], plain=_in_words(each))
            if identity(each) in titles
            else _in_words(each)
            for each in self.choices
        ]
        # 1 and "1" must not read alike.
        return words if len({*words}) == len(words) else [*map(jsontext.dumps, self.choices)]

    @property
    def may_be_blank(self) -> bool:
        return self._is_empty or "null" in self._types or self._is_optional

    @property
    def hint(self) -> str:
        notes = [said(self.schema, "description"), *hints(self.terms, self._sends)]
        if self.kind is Kind.LIST:
            notes += self._hints_for_entries
        if self.kind is Kind.JSON:
            notes.append("Written as JSON")
        return " · ".join(filter(None, notes))

    @cached_property
    def initial(self) -> list[str]:
        """What a browser sends for this input if nobody touches it."""
        if self.kind is Kind.CHOICES:
            chosen = {*map(identity, self.value)} if isinstance(self.value, list) else set()
            return [str(n) for n, each in enumerate(self.choices) if identity(each) in chosen]
        if self.kind is Kind.LIST:
            typed = [self.entry(n).initial[0] for n in range(len(self._entries))]
            return typed or [""] * max(self.terms.fixed_places, 1)
        if self._is_empty:
            return [""]
        if self.choices:
            return [str([*map(identity, self.choices)].index(identity(self.value)))]
        return [spelling.for_typing(self._written)]

    def read(self, sent: list[str]) -> Any:
        """The value that the typing stands for. Raises `ValueError`, in words for the reviewer."""
        sent = [spelling.with_plain_line_ends(each) for each in sent]
        if self.kind in (Kind.CHOICES, Kind.LIST):
            if sent == self.initial and not (self._is_empty and self.is_required):
                return self.value
            if self.kind is Kind.LIST:
                return self._read_entries(sent)
            return [self._choice(each) for each in dict.fromkeys(sent)]
        if not sent or sent == self.initial:
            return self._blank() if self.value is UNANSWERED else self.value
        return self._read_one(sent[-1], "" if self._is_empty else self._written)

    def _read_one(self, typed: str, before: str) -> Any:
        is_text = self.kind in (Kind.LINE, Kind.TEXT)
        if not typed.strip() and not (is_text and typed and self.path[0] == "draft"):
            return self._blank()
        if self.choices:
            return self._choice(typed)
        if self.kind is Kind.NUMBER:
            return self._number(typed)
        if self.kind is Kind.DATE:
            return read_date(typed)
        if is_text and (number := self._number_among_words(typed)) is not None:
            return number
        if self.kind is Kind.LINE and (self.path[0] == "answers" or said(self.schema, "format")):
            typed = typed.strip()
        meant = spelling.as_meant(typed, before)
        return _read_json(meant) if self.kind is Kind.JSON else meant

    def _number(self, typed: str) -> Any:
        """A number that came as text goes back as text."""
        number = read_number(typed, "" if self._is_empty else self._written)
        was_text = is_decimal(self.value)
        if "number" in self._sends and not (was_text and "string" in self._sends):
            return number
        return typed.strip() if is_decimal(typed.strip()) else jsontext.dumps(number)

    def _number_among_words(self, typed: str) -> Any:
        """For an input that takes either. None if the typing is meant as text."""
        if "number" not in self._sends and not self.terms.text_may_be_a_number:
            return None
        try:
            number = self._number(typed)
        except ValueError as error:
            # Pydantic writes a Decimal as a number or any text, and "99,50 eur" is none.
            holds_words = self._is_text and not is_decimal(self.value)
            may_be_decimal = not (holds_words or self.terms.is_whole or self.terms.shapes_text)
            is_slip = may_be_decimal and is_like_an_amount(typed) and not self.terms.lists(typed)
            if is_slip or isinstance(error, Doubtful):
                raise
            return None
        is_fraction = isinstance(number, Decimal) and number != number.to_integral_value()
        return None if is_fraction and self.terms.is_whole else number

    # A list has an input for each entry.

    def entry(self, index: int) -> "Control":
        """Past the end of the list, an entry is of the same kind as the last."""
        is_tuple = bool(self.terms.fixed_places)
        like = self._entries[index:][:1] or ([] if is_tuple else self._entries[-1:])
        return Control(
            self.name,
            (*self.path, index),
            f"{self.label} / {index + 1}",
            inputs.entries(self.schema, index),
            like[0] if like else UNANSWERED,
            original=counterpart(self.original, index),
        )

    @cached_property
    def most_entries(self) -> int:
        most = self.terms.bound("maxItems")
        return MOST_ENTRIES if most is None else min(most, MOST_ENTRIES)

    def _read_entries(self, sent: list[str]) -> Any:
        # Removing an entry moves the others, so an untouched one is known by its text.
        untouched = dict(zip(self.initial, self._entries, strict=False))
        blanks = Counter(typed for typed in self.initial[: len(self._entries)] if not typed.strip())
        is_tuple, entries = bool(self.terms.fixed_places), []
        before = "".join(each for each in self._entries if isinstance(each, str))
        if len(sent) > MOST_ENTRIES:
            raise ValueError(f"May have {MOST_ENTRIES} entries at most on this page.")
        for index, typed in enumerate(sent):
            if not typed.strip():
                if is_tuple and "".join(sent[index:]).strip():
                    raise ValueError(f"Entry {index + 1} must not be empty.")
                # An empty input is no entry, unless the list came with one.
                if blanks[typed] <= 0:
                    continue
                blanks[typed] -= 1
            try:
                is_kept = typed in untouched and not is_tuple
                entry = untouched[typed] if is_kept else self.entry(index)._read_one(typed, before)
                entries.append(entry)
            except ValueError as error:
                raise ValueError(f"{quoted(typed)}: {error}") from None
        return entries if entries or self._entries or self.is_required else self.value

    @property
    def _entries(self) -> list[Any]:
        return self.value if isinstance(self.value, list) else []

    @property
    def _has_plain_entries(self) -> bool:
        if not self.has_room or len(self._entries) > MOST_ENTRIES:
            return False
        held = {*map(type_of, self._entries)}
        is_declared = inputs.asks({"type": "array", "allOf": [self.schema]}) is Asks.LIST
        if self.path[0] == "answers":
            return is_declared and held <= {"number", "string"}
        # An edit keeps each entry's type, which it could not in a mixed list whose entries move.
        is_uniform = held in ({"number"}, {"string"}) or (not held and is_declared)
        return is_uniform and not self.terms.fixed_places

    @property
    def _hints_for_entries(self) -> list[str]:
        if not (fixed := self.terms.fixed_places):
            each = self.entry(0)
            return [f"Each: {each.hint}"] if each.hint else []
        places = [self.entry(index) for index in range(fixed)]
        return [
            f"{n}: {each.hint or ' or '.join(TYPE_NAMES[name] for name in sorted(each._sends))}"
            for n, each in enumerate(places, start=1)
        ]

    # In a form, an input is the smallest group.

    @property
    def controls(self) -> list["Control"]:
        return [self]

    def assemble(self, values: Mapping[str, Any]) -> Any:
        return values[self.name]

    def _blank(self) -> Any:
        # Leaving out an answer that has a default would bring the default back.
        if "null" in self._types and (self.is_required or self.value is not UNANSWERED):
            return None
        if self.path[0] == "answers":
            return UNANSWERED
        if self.kind in (Kind.LINE, Kind.TEXT):
            return ""
        raise ValueError("Must not be empty.")

    def _choice(self, sent: str) -> Any:
        if sent not in map(str, range(len(self.choices))):
            raise ValueError("Must be one of the choices.")
        return self.choices[int(sent)]

    @cached_property
    def _types(self) -> set[str]:
        types = named_types(self.schema) | (set() if self._is_empty else {type_of(self.value)})
        if (self.path[0] == "answers" or self.value is UNANSWERED) and not types - {"null"}:
            asks = inputs.asks(self.schema)
            return types | {"number" if asks is Asks.NUMBER else "string" if asks else "object"}
        return types

    @cached_property
    def _sends(self) -> set[str]:
        """The types of the values that this input gives."""
        types = self._types - {"null"}
        types = {name for name in types if admits(self.schema, name)} or types
        # Text can be edited as text, whatever else it could become through the API.
        return types & {"number", "string"} if self._is_text and "string" in types else types

    @property
    def _written(self) -> str:
        is_raw = self._is_text and self.kind is not Kind.JSON
        return str(self.value) if is_raw else jsontext.indented(self.value)

    @property
    def _is_empty(self) -> bool:
        return self.value is UNANSWERED or self.value is None

    @property
    def _is_text(self) -> bool:
        return isinstance(self.value, str)

    @property
    def _is_optional(self) -> bool:
        return self.path[0] == "answers" and not self.is_required


def _in_words(choice: Any) -> str:
    if isinstance(choice, bool):
        return "Yes" if choice else "No"
    return choice if isinstance(choice, str) and choice.strip() else jsontext.dumps(choice)


def _read_json(text: str) -> Any:
    try:
        return jsontext.read(text.encode())
    except Invalid as problem:
        raise ValueError(problem.detail.replace("The body", "This")) from None
