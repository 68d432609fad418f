"""Kinds of column that Django lacks."""

from typing import TYPE_CHECKING, Any, Literal

from django.core.exceptions import ValidationError
from django.db import models
from django.db.models.query_utils import DeferredAttribute

from approvals import jsontext
from approvals.policy.names import LONGEST_NAME, read_name

if TYPE_CHECKING:
    _AnyField = models.Field[Any, Any]
    _TextField = models.CharField[str, str]
else:
    _AnyField = models.Field
    _TextField = models.CharField


class JSONTextField(_AnyField):
    """JSON kept as text, because `jsonb` reorders keys and refuses NUL.

    Parsed JSON can take 45 times the room of its text. So a large column is parsed only when it is
    used, and one of which a page reads many is not kept parsed either. `values()` gives these two
    kinds as `jsontext.Verbatim`.
    """

    empty_strings_allowed = False

    def __init__(
        self, *, parse: Literal["on load", "on first use", "on each use"] = "on load", **more: Any
    ) -> None:
        super().__init__(**more)
        self.parse = parse
        if parse != "on load":
            self.descriptor_class = _ParsedOnUse

    def get_internal_type(self) -> str:
        return "TextField"

    def from_db_value(self, value: str | None, *_: object) -> Any:
        if value is None:
            return None
        return jsontext.loads(value) if self.parse == "on load" else jsontext.Verbatim(value)

    def get_prep_value(self, value: Any) -> str | None:
        return None if value is None else jsontext.dumps(value)

    def get_db_prep_save(self, value: Any, connection: Any) -> Any:
        """As Django's, in a third of the calls."""
        return value if value is None or hasattr(value, "as_sql") else jsontext.dumps(value)

    def value_to_string(self, obj: models.Model) -> str:
        # With `to_python`, this carries the exact text through dumpdata and loaddata.
        return jsontext.dumps(self.value_from_object(obj))

    def to_python(self, value: Any) -> Any:
        return jsontext.loads(value) if isinstance(value, str) else value


class _ParsedOnUse(DeferredAttribute):
    field: JSONTextField

    def __get__(self, row: models.Model | None, *_: object) -> Any:
        value = jsontext.parsed(super().__get__(row))
        if row is not None and self.field.parse == "on first use":
            self.__set__(row, value)
        return value

    def __set__(self, row: models.Model, value: Any) -> None:
        vars(row)[self.field.attname] = value


def unparsed(row: models.Model, name: str) -> Any:
    """A field's value for `jsontext.dumps` alone, which saves parsing it."""
    return vars(row)[name] if name in vars(row) else getattr(row, name)


class NameField(_TextField):
    """A unique name, which validation brings into the one spelling that is stored."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **{"max_length": LONGEST_NAME, "unique": True, **kwargs})

    def clean(self, value: Any, model_instance: models.Model | None) -> Any:
        try:
            return super().clean(read_name(value), model_instance)
        except ValueError as error:
            raise ValidationError(str(error)) from None
