"""The base of everything that callers write: registrations, votes and policies.

A document is parsed once into a frozen value. What is wrong with it comes back as faults in plain
words, each pointing at its field.
"""

from typing import Annotated, Any, Self, TypeVar
from unicodedata import normalize

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    ModelWrapValidatorHandler,
    ValidationError,
    model_validator,
)
from pydantic_core import ErrorDetails, InitErrorDetails, PydanticCustomError

from approvals import jsontext
from approvals.problems import Fault, Invalid, pointer_to, quoted, suggestion

_MOST_FAULTS = 20
_MOST_FIELDS = 100
_WORDING = {
    "missing": "This field is required.",
    "string_type": "Must be text.",
    "string_too_long": "Must be at most {max_length:,} characters long.",
    "bool_type": "Must be true or false.",
    "bool_parsing": "Must be true or false, not {seen}.",
    "dict_type": "Must be an object.",
    "model_type": "Must be an object.",
    "tuple_type": "Must be a list.",
    "too_long": "Must have at most {max_length} entries.",
    "literal_error": "Must be {expected}, not {seen}.",
    "enum": "Must be {expected}, not {seen}.",
    "value_error": "{error}",
}


def fold(value: Any) -> Any:
    """Text without the case, outer spaces and encoding of accents in which typing differs."""
    return normalize("NFC", value.strip().lower()) if isinstance(value, str) else value


def _without_nul(text: str) -> str:
    if "\0" in text:
        raise ValueError("Must not contain a NUL character.")
    return text


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("Must not be blank.")
    return text


def at_most(largest: int) -> AfterValidator:
    """A limit on a field's size, in bytes of JSON."""

    def check(value: Any) -> Any:
        if (size := jsontext.size(value)) > largest:
            limit = f"{largest // 1024} KB ({largest:,} bytes)"
            raise ValueError(f"Must be at most {limit}, not {size:,}.")
        return value

    return AfterValidator(check)


def fault_at(path: tuple[str | int, ...], detail: str) -> ValidationError:
    """For a validator to raise about one part of its value, so that the fault names that part."""
    return ValidationError.from_exception_data("Document", [_worded(path, detail)])


def _worded(path: tuple[str | int, ...], detail: str) -> InitErrorDetails:
    error = PydanticCustomError("worded", "{detail}", {"detail": detail})
    return InitErrorDetails(type=error, loc=path, input=None)


_T = TypeVar("_T")
Folded = Annotated[_T, BeforeValidator(fold)]
# For text that has a column of its own, where PostgreSQL refuses NUL.
Storable = AfterValidator(_without_nul)
NotBlank = AfterValidator(_not_blank)


class Document(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True)

    @classmethod
    def parse(cls, value: Any) -> Self:
        try:
            return cls.model_validate(value)
        except ValidationError as error:
            faults = [Fault(pointer_to(each["loc"]), each["msg"]) for each in error.errors()]
            raise Invalid.of(faults) from None

    @classmethod
    def salvage(cls, fields: dict[str, Any]) -> tuple[Self, list[str]]:
        """For one whose fields are all optional: what can be used, and warnings about the rest."""
        usable, warnings = {}, list[str]()
        for name, value in fields.items():
            if name not in cls.model_fields and len(warnings) >= _MOST_FAULTS:
                continue
            try:
                cls.parse({name: value})
            except Invalid as problem:
                warnings.append(f"Ignored {problem.detail}")
            else:
                usable[name] = value
        return cls.parse(usable), warnings

    @classmethod
    def expand(cls, value: Any) -> Any:
        """Turn a shorthand for this document into its full form."""
        return value

    @model_validator(mode="wrap")
    @classmethod
    def _in_plain_words(cls, value: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        try:
            return validate(cls._given_fields(cls.expand(value)))
        except ValidationError as error:
            faults = [cls._reworded(each) for each in error.errors()[:_MOST_FAULTS]]
            raise ValidationError.from_exception_data(cls.__name__, faults) from None

    @classmethod
    def _given_fields(cls, value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        if len(value) > _MOST_FIELDS:
            raise ValueError(f"Has {len(value):,} fields. {suggestion('', cls.model_fields)}")
        # A null field is an absent one, though an unknown one is still unknown.
        known = cls.model_fields
        return {name: each for name, each in value.items() if each is not None or name not in known}

    @classmethod
    def _reworded(cls, error: ErrorDetails) -> InitErrorDetails:
        if error["type"] == "extra_forbidden":
            detail = f"Unknown field. {suggestion(str(error['loc'][-1]), cls.model_fields)}"
        elif wording := _WORDING.get(error["type"]):
            seen = quoted(error["input"]) if "{seen}" in wording else ""
            detail = wording.format(seen=seen, **error.get("ctx", {}))
        else:
            detail = error["msg"]
        return _worded(error["loc"], detail)
