"""Checking the fields that a flow gives an approval, as far as that can be done before a run."""

from collections.abc import Iterator, Mapping
from typing import Any

from approvals.lifecycle.question import Question
from approvals.problems import Invalid, suggestion
from runs.definition import attachments
from runs.results import NotStorable, as_fields

_SET_BY_THE_ENGINE = {"key", "run", "target", "revises"}


def problems_of_a_step(fields: Mapping[str, Any], reader: type[Question]) -> list[str]:
    """A step names its attachments in its own way, and not by their ids."""
    others = dict(fields)
    if not callable(given := others.pop(attachments.FIELD, None)):
        if isinstance(given, Iterator):
            return ["Give attachments as a list. Only one run could read an iterator."]
        try:
            attachments.read_attachments(given)
        except attachments.CannotAttach as error:
            return [str(error)]
    return problems_of(others, reader)


def problems_of(fields: Mapping[str, Any], reader: type[Question] = Question) -> list[str]:
    known = [name for name in reader.model_fields if name not in _SET_BY_THE_ENGINE]
    for name in fields:
        if name in _SET_BY_THE_ENGINE:
            return [f"Waypost sets an approval's {name!r} itself. Remove it."]
        if name not in known:
            return [f"An approval has no field {name!r}. {suggestion(name, known)}"]
    constants = {name: value for name, value in fields.items() if not callable(value)}
    if "draft" not in constants:
        # Its pointers can be checked only against a draft.
        constants.pop("editable", None)
    try:
        reader.parse({"key": "key", "title": "title", **as_fields(constants)})
    except (Invalid, NotStorable) as error:
        return [str(error)]
    return []
