"""A form's inputs, and the answers that their values add up to."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from approvals.jsonvalues import same
from approvals.pages.controls.control import UNANSWERED, Control
from approvals.pages.rendering.labels import in_words
from approvals.schemas import forms
from approvals.schemas.forms import Question
from approvals.schemas.reading import Reader, named_types
from approvals.schemas.terms import Terms


@dataclass(frozen=True)
class Group:
    """An object in the answers, or the answers as a whole."""

    label: str
    description: str
    members: "dict[str, Control | Group]"
    # What it holds before anything is typed.
    value: Any
    is_required: bool = True
    may_be_null: bool = False

    @property
    def may_be_blank(self) -> bool:
        return self.may_be_null or not self.is_required

    @property
    def controls(self) -> Iterator[Control]:
        for member in self.members.values():
            yield from member.controls

    def assemble(self, values: Mapping[str, Any]) -> Any:
        """From the value of each input, by its name."""
        before = self.value if isinstance(self.value, dict) else {}
        parts = {key: member.assemble(values) for key, member in self.members.items()}
        given = {key: part for key, part in (before | parts).items() if part is not UNANSWERED}
        if self.value is not UNANSWERED and same(given, before):
            return self.value
        if _says_anything(given) or not self.may_be_blank:
            return given
        return None if self.value is None or self.is_required else UNANSWERED


@dataclass
class _Page:
    """What the questions so far have taken."""

    inputs: int = 0
    entries: int = 0


def _says_anything(value: Any) -> bool:
    if isinstance(value, dict):
        return any(map(_says_anything, value.values()))
    return value not in (None, [])


def form_of(schema: Any, answers: dict[str, Any], *, with_defaults: bool) -> Group | Control | None:
    """A lone `Control` takes all the answers as JSON."""
    if schema is None:
        return None
    form = Reader().read(schema)
    if forms.is_free(form):
        return Control(
            "answers", ("answers",), "Answers", {"type": "object"}, answers or UNANSWERED
        )
    members = _members(forms.questions_in(form), answers, with_defaults, _Page())
    return Group(form.get("title", ""), form.get("description", ""), members, answers)


def _members(
    questions: list[Question], given: Any, with_defaults: bool, page: _Page
) -> dict[str, Control | Group]:
    members: dict[str, Control | Group] = {}
    for question, label in zip(questions, _labels(questions), strict=True):
        key, schema, is_required = question.path[-1], question.schema, question.is_required
        value = given.get(key, UNANSWERED) if isinstance(given, dict) else UNANSWERED
        if value is UNANSWERED and with_defaults and schema.get("default") is not None:
            value = schema["default"]
        # Without a `type`, an object's schema also takes other values, which its inputs would hide.
        if question.members and (value is UNANSWERED or isinstance(value, dict | None)):
            may_be_null = "null" in named_types(schema)
            # A default inside an optional object would begin it, and so require the rest of it.
            is_begun = isinstance(value, dict) or (is_required and not may_be_null)
            inner = _members(question.members, value, with_defaults and is_begun, page)
            description = schema.get("description", "")
            members[key] = Group(label, description, inner, value, is_required, may_be_null)
        else:
            name, path = f"answer-{page.inputs}", ("answers", *question.path)
            page.inputs += 1
            page.entries += len(value) if isinstance(value, list) else Terms(schema).fixed_places
            has_room = page.entries <= forms.MOST_BOXES
            members[key] = Control(name, path, label, schema, value, is_required, has_room=has_room)
    return members


def _labels(questions: list[Question]) -> list[str]:
    """Two fields of one type share that type's title, and must still be told apart."""
    keys = [question.path[-1] for question in questions]
    titles = [q.schema.get("title", "").strip() or in_words(q.path[-1]) for q in questions]
    uses = Counter(title.casefold() for title in titles)
    return [
        title if uses[title.casefold()] == 1 else f"{title} ({key})"
        for title, key in zip(titles, keys, strict=True)
    ]
