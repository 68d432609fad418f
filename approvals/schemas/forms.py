"""A form as the questions that the page asks, and the refusal of one that it could not ask."""

from collections.abc import Iterator
from dataclasses import dataclass

from approvals.problems import Invalid, pointer_to
from approvals.schemas import inputs
from approvals.schemas.inputs import Asks
from approvals.schemas.reading import Schema, named_types

MOST_QUESTIONS = 200
MOST_CHOICES = 5000
# A browser sends a field for each ticked box, and a request may have only so many.
MOST_BOXES = 300
# With this at its top, a form takes typed JSON wherever it has no better input.
JSON_BOXES = "x-json-boxes"
_SHOWN = "A form can show text, numbers, choices, booleans, dates, lists of text, numbers or "
_SHOWN += "choices, and objects of those. "
_SHOWN += f'To have reviewers type JSON instead, add "{JSON_BOXES}": true to the form.'


@dataclass(frozen=True)
class Question:
    """One property of the form, or of an object in it."""

    path: tuple[str, ...]
    schema: Schema
    # Of the object that holds it, which may itself be optional.
    is_required: bool
    members: list["Question"]


def questions_in(schema: Schema, path: tuple[str, ...] = ()) -> list[Question]:
    required = {*inputs.required(schema)}
    return [
        Question(
            (*path, name),
            each,
            name in required,
            questions_in(each, (*path, name)) if inputs.asks(each) is Asks.GROUP else [],
        )
        for name, each in inputs.properties(schema).items()
        if each != {"not": {}}
    ]


def leaves(questions: list[Question]) -> Iterator[Question]:
    for question in questions:
        yield from leaves(question.members) if question.members else [question]


def is_free(form: Schema) -> bool:
    """Whether its answers could only be typed as one piece of JSON."""
    names_none = "properties" not in form and not inputs.properties(form)
    return names_none or not inputs.has_one_shape(form)


def vet(form: Schema) -> None:
    """Raise `Invalid` unless the page can ask all of a form that has been read."""
    if named_types(form) - {"object"}:
        raise Invalid.at("/form/type", "Must be 'object', with a property for each answer.")
    asked = list(leaves(questions_in(form)))
    if len(asked) > MOST_QUESTIONS:
        raise Invalid.at("/form/properties", f"May have {MOST_QUESTIONS} questions at most.")
    if sum(len(inputs.choices(each.schema)) for each in asked) > MOST_CHOICES:
        raise Invalid.at("/form/properties", f"May offer {MOST_CHOICES:,} choices in all, at most.")
    if sum(len(inputs.boxes(each.schema)) for each in asked) > MOST_BOXES:
        detail = f"Its lists of choices may offer {MOST_BOXES} choices in all, at most."
        raise Invalid.at("/form/properties", detail)
    if form.get(JSON_BOXES) is True:
        return
    if is_free(form):
        raise Invalid.at("/form", f"{_why_not(form | {'type': 'object'})} {_SHOWN}")
    for question in asked:
        if inputs.asks(question.schema) is None:
            steps = [step for name in question.path for step in ("properties", name)]
            raise Invalid.at(pointer_to(["form", *steps]), f"{_why_not(question.schema)} {_SHOWN}")


def _why_not(schema: Schema) -> str:
    types = named_types(schema) - {"null"}
    if types == {"array"}:
        return "This is a list whose 'items' are not text or numbers, and have no 'enum'."
    if not inputs.has_one_shape(schema):
        return "This is a choice between objects with different fields."
    if types == {"object"}:
        return "This is an object that names no 'properties'."
    return f"This may have several types: {', '.join(sorted(types))}."
