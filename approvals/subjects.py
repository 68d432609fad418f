"""Subjects: a service's names for the people whom an approval or a run is about."""

from typing import Annotated

from pydantic import AfterValidator, Field
from waypost_client.subjects import spelling_of as spelling_of

from approvals.documents import Storable

MOST_SUBJECTS = 20
LONGEST_SUBJECT = 200


def read_subject(text: str) -> str:
    # The first test spares a long text the second.
    if len(text := text.strip()) > LONGEST_SUBJECT or len(spelling_of(text)) > LONGEST_SUBJECT:
        raise ValueError(f"Must be at most {LONGEST_SUBJECT} characters long.")
    if not spelling_of(text):
        raise ValueError("Must not be blank.")
    return text


def each_once(subjects: tuple[str, ...]) -> tuple[str, ...]:
    first = dict[str, str]()
    for each in subjects:
        first.setdefault(spelling_of(each), each)
    return tuple(first.values())


Subjects = Annotated[
    tuple[Annotated[str, Storable, AfterValidator(read_subject)], ...],
    Field(max_length=MOST_SUBJECTS),
    AfterValidator(each_once),
]
