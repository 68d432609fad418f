"""One input: which kind suits a value and its schema, and what its typing means."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from decimal import Decimal
from enum import StrEnum
from functools import cached_property
from typing import Any

from approvals import jsontext
from approvals.dates import is_iso_date, read_date
from approvals.jsonvalues import Path, counterpart, identity, type_of
from approvals.pages.controls import spelling
from approvals.pages.controls.entries import Entries
from approvals.pages.controls.hints import hints
from approvals.pages.controls.numbers import Doubtful, read_number
from approvals.problems import Invalid
from approvals.schemas import inputs
from approvals.schemas.formats import FORMATS
from approvals.schemas.inputs import Asks, said
from approvals.schemas.reading import Schema, admits, named_types
from approvals.schemas.terms import Terms, is_decimal, is_like_an_amount

# The value of a question that has no answer, or of an argument that is not given. It is not null.
UNANSWERED: Any = object()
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
    def entries(self) -> Entries:
        values = self.value if isinstance(self.value, list) else []
        return Entries(values, self.terms, self.path[0] == "answers", self.entry)

    def entry(self, index: int) -> "Control":
        """Past the end of a list, an entry is of the same kind as the last, except in a tuple."""
        values = self.entries.values
        is_new_place = self.terms.fixed_places and index >= len(values)
        return replace(
            self,
            path=(*self.path, index),
            schema=inputs.entries(self.schema, index),
            value=None if is_new_place else counterpart(values, index),
            original=counterpart(self.original, index),
        )

    @cached_property
    def kind(self) -> Kind:
        types = self._types - {"null"}
        if self.choices:
            if types == {"array"} and not inputs.choices(self.schema):
                return Kind.CHOICES
            return Kind.BOOLEAN if types == {"boolean"} else Kind.CHOICE
        if types == {"array"} and self.has_room and self.entries.are_plain:
            return Kind.LIST
        if not self.sends <= {"number", "string"}:
            return Kind.JSON
        if self.sends == {"number"} or self.terms.text_is_a_number:
            return Kind.NUMBER
        text = self.value if self._is_text else ""
        if (
            self.sends == {"string"}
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
    def is_left_out(self) -> bool:
        """An argument that the draft's call could give, and does not."""
        return self.path[0] == "draft" and self.value is UNANSWERED

    @property
    def may_be_blank(self) -> bool:
        return self._is_empty or "null" in self._types or self._is_optional

    @property
    def hint(self) -> str:
        notes = [said(self.schema, "description"), *hints(self.terms, self.sends)]
        if self.kind is Kind.LIST:
            notes += self.entries.hints
        if self.kind is Kind.JSON:
            notes.append("Written as JSON")
        if self.is_left_out and (default := said(self.schema, "default")) is not None:
            notes.append(f"If left out: {_in_words(default)}")
        return " · ".join(filter(None, notes))

    @cached_property
    def initial(self) -> list[str]:
        """What a browser sends for this input if nobody touches it."""
        if self.kind is Kind.CHOICES:
            chosen = {*map(identity, self.value)} if isinstance(self.value, list) else set()
            return [str(n) for n, each in enumerate(self.choices) if identity(each) in chosen]
        if self.kind is Kind.LIST:
            return self.entries.initial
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
                entries = self.entries.read(sent)
                return entries if entries or self.is_required or not self._is_empty else self.value
            return [self._choice(each) for each in dict.fromkeys(sent)]
        if not sent or sent == self.initial:
            return self._blank() if self.value is UNANSWERED else self.value
        return self.read_changed(sent[-1], "" if self._is_empty else self._written)

    def read_changed(self, typed: str, before: str) -> Any:
        """The typing in one box, which held `before`."""
        is_text = self.kind in (Kind.LINE, Kind.TEXT)
        if not typed.strip() and not (is_text and typed and self.path[0] == "draft"):
            return self._blank()
        if self.choices:
            return self._choice(typed)
        if self.kind is not Kind.JSON and self.terms.lists(typed.strip()):
            return typed.strip()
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
        if "number" in self.sends and not (was_text and "string" in self.sends):
            return number
        return typed.strip() if is_decimal(typed.strip()) else jsontext.dumps(number)

    def _number_among_words(self, typed: str) -> Any:
        """For an input that takes either. None if the typing is meant as text."""
        if "number" not in self.sends and not self.terms.text_may_be_a_number:
            return None
        try:
            number = self._number(typed)
        except ValueError as error:
            # Pydantic writes a Decimal as a number or any text, and "99,50 eur" is none.
            holds_words = self._is_text and not is_decimal(self.value)
            may_be_decimal = not (holds_words or self.terms.is_whole or self.terms.shapes_text)
            if isinstance(error, Doubtful) or (may_be_decimal and is_like_an_amount(typed)):
                raise
            return None
        is_fraction = isinstance(number, Decimal) and number != number.to_integral_value()
        return None if is_fraction and self.terms.is_whole else number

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
        if self.path[0] == "answers" or self.value is UNANSWERED:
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
        if self.path[0] == "answers" and not types - {"null"}:
            asks = inputs.asks(self.schema)
            return types | {"number" if asks is Asks.NUMBER else "string" if asks else "object"}
        return types

    @cached_property
    def sends(self) -> set[str]:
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
