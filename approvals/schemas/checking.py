"""Checking a value against a schema that has been read, with exact numbers and in plain words."""

from collections.abc import Callable, Iterator
from contextvars import ContextVar
from decimal import Decimal
from itertools import islice
from typing import Any

from jsonschema import Draft202012Validator, ValidationError, validators
from waypost_client.exact import LONGEST_INT

from approvals import jsontext, jsonvalues
from approvals.jsonvalues import Path
from approvals.problems import Fault, pointer_to
from approvals.schemas import patterns
from approvals.schemas.formats import format_of
from approvals.schemas.reading import Schema
from approvals.schemas.terms import LIMITS, NUMERIC, Terms, is_decimal, is_for_decimals, worded

MOST_FAULTS = 20
# Without references, each part of a schema meets each part of a value once at most.
_MOST_COMPARISONS = 1_000_000

TYPE_NAMES = {
    "string": "text",
    "number": "a number",
    "integer": "a whole number",
    "boolean": "true or false",
    "object": "an object",
    "array": "a list",
    "null": "null",
}
_WORDING = {
    "pattern": "Must match the pattern {}.",
    "enum": "Must be one of {}.",
    "const": "Must be {}.",
    "uniqueItems": "Must not hold the same entry twice.",
    "required": "This field is required.",
}
NOT_A_NUMBER = "Must be a number, such as 1200 or 12.5, with no currency or unit."
_TOO_MANY_DIGITS = "Has too many digits, before or after its point."
_TOO_SLOW = "Takes too long to check against its pattern."
_STANDARD = Draft202012Validator.VALIDATORS
_Errors = Iterator[ValidationError]
# The terms and numeric limits of each choice that a check has met, by the `id` of its branches.
_choices: ContextVar[dict[int, tuple[Terms, list[tuple[str, Any]]]]] = ContextVar("choices")


def _digits_and_exponent(number: int | Decimal) -> tuple[int, int]:
    _, digits, exponent = Decimal(number).as_tuple()
    return int(Decimal((0, digits, 0))), int(exponent)


def _is_multiple(number: int | Decimal, unit: int | Decimal) -> bool:
    """Never writes out a power of ten, which for 1e999999999 would not fit in memory."""
    (digits, exponent), (divisor, unit_exponent) = map(_digits_and_exponent, (number, unit))
    shift = exponent - unit_exponent
    if shift >= 0:
        return digits * pow(10, shift, divisor) % divisor == 0
    return digits == 0 or (-shift < digits.bit_length() and digits % (divisor * 10**-shift) == 0)


def _is_integer(_: Any, value: Any) -> bool:
    if isinstance(value, Decimal):
        return value == value.to_integral_value()
    return type(value) is int


def _multiple_of(validator: Any, unit: Any, value: Any, _: Any) -> _Errors:
    if validator.is_type(value, "number") and not (
        len(str(value)) <= LONGEST_INT and _is_multiple(value, unit)
    ):
        yield ValidationError("")


def _pattern(validator: Any, pattern: str, value: Any, _: Any) -> _Errors:
    if isinstance(value, str) and not patterns.matches(pattern, value):
        yield ValidationError("")


def _unique_items(validator: Any, wanted: bool, value: Any, _: Any) -> _Errors:
    # The library's own compares every pair.
    if wanted and isinstance(value, list) and len({*map(jsonvalues.identity, value)}) < len(value):
        yield ValidationError("")


def _required(validator: Any, names: list[str], value: Any, _: Any) -> _Errors:
    # The library's own points at the object, not at the field that is missing.
    if isinstance(value, dict):
        yield from (ValidationError("", path=[name]) for name in names if name not in value)


def _format(validator: Any, _: Any, value: Any, part: Schema) -> _Errors:
    if isinstance(value, str) and (format := format_of(part)) and not format.fits(value):
        yield ValidationError(f"Must be {format.words}.")


def _binding_text(check: Callable[..., _Errors]) -> Callable[..., _Errors]:
    """A rule for numbers, which then also holds for one that is written as text."""

    def checked(validator: Any, rule: Any, value: Any, part: Schema) -> _Errors:
        return check(validator, rule, Decimal(value) if is_decimal(value) else value, part)

    return checked


def _union(keyword: str) -> Callable[..., _Errors]:
    """Pydantic writes a Decimal as a number with limits, or any text. That is no way round them."""

    def checked(validator: Any, branches: list[Schema], value: Any, part: Schema) -> _Errors:
        errors = list(_STANDARD[keyword](validator, branches, value, part))
        yield from errors
        if not errors and is_decimal(value):
            known = _choices.get()
            if id(branches) not in known:
                terms = Terms({keyword: branches})
                known[id(branches)] = terms, terms.limits("number")
            terms, limits = known[id(branches)]
            if not terms.lists(value):
                for limit, rule in limits:
                    yield from validator.descend(value, {limit: rule})

    return checked


_OWN = {
    "multipleOf": _multiple_of,
    "pattern": _pattern,
    "format": _format,
    "uniqueItems": _unique_items,
    "required": _required,
    "anyOf": _union("anyOf"),
    "oneOf": _union("oneOf"),
}
_Validator = validators.extend(  # type: ignore[no-untyped-call]
    Draft202012Validator,
    _OWN | {keyword: _binding_text((_STANDARD | _OWN)[keyword]) for keyword in NUMERIC},
    type_checker=Draft202012Validator.TYPE_CHECKER.redefine("integer", _is_integer),
)


def faults_in(
    value: Any, schema: Schema, where: Path, *, original: Any = None, complete: bool = True
) -> list[Fault]:
    """What is wrong with a value, which may be an edit of an `original`.

    An object that need not be `complete` may lack any field.
    """
    if not schema:
        return []
    if jsonvalues.has_more_than(_MOST_COMPARISONS // jsonvalues.count(schema), value):
        return [Fault(pointer_to(where), "Has too many parts to check against its schema.")]
    causes = map(_cause, _Validator(schema).iter_errors(value))
    faults = (
        Fault(pointer_to([*where, *error.absolute_path]), _in_plain_words(error))
        for error in causes
        if complete or _is_about_a_given_field(error)
    )
    token = _choices.set({})
    try:
        with patterns.one_allowance():
            decimals = _faults_in_decimals(value, original, Terms(schema, original), where)
            found = [*islice(decimals, MOST_FAULTS)]
            known = {fault.pointer for fault in found}
            found += islice((f for f in faults if f.pointer not in known), MOST_FAULTS - len(found))
    except patterns.TooSlow:
        # Not a mere mismatch, which under `not` would let the value through.
        return [Fault(pointer_to(where), _TOO_SLOW)]
    finally:
        _choices.reset(token)
    return found


def _faults_in_decimals(value: Any, original: Any, terms: Terms, path: Path) -> Iterator[Fault]:
    """What JSON Schema cannot say: that text such as "99,50 eur" is no way round a limit."""
    if jsonvalues.same(value, original):
        return
    if isinstance(value, str) and terms.refuses_as_a_number(value):
        yield Fault(pointer_to(path), NOT_A_NUMBER)
    elif jsonvalues.type_of(value) == "number" and not terms.has_room_for(value):
        yield Fault(pointer_to(path), _TOO_MANY_DIGITS)
    for step, member in jsonvalues.members(value):
        before = jsonvalues.counterpart(original, step)
        if inner := terms.of_member(step, before):
            yield from _faults_in_decimals(member, before, inner, (*path, step))


def _is_about_a_given_field(error: ValidationError) -> bool:
    return len(error.absolute_path) > (1 if error.validator == "required" else 0)


def _cause(error: ValidationError) -> ValidationError:
    """Of a choice such as "a number up to 5, or null", the part that the value was meant for."""
    if not error.context:
        return error
    unmeant = {
        each.relative_schema_path[0]
        for each in error.context
        if each.validator == "type" and not each.relative_path
    }
    meant = [each for each in error.context if each.relative_schema_path[0] not in unmeant]
    if len({each.relative_schema_path[0] for each in meant}) > 1:
        return error
    return _cause((meant or error.context)[0])


def _in_plain_words(error: ValidationError) -> str:
    keyword, rule = str(error.validator), error.validator_value
    if keyword == "type":
        names = rule if isinstance(rule, list) else [rule]
        return f"Must be {' or '.join(TYPE_NAMES[str(name)] for name in names)}."
    if keyword == "format":
        return error.message
    if keyword in LIMITS:
        return f"Must {LIMITS[keyword].verb} {worded(keyword, rule)}."
    if keyword == "pattern" and is_for_decimals(str(rule)):
        return _TOO_MANY_DIGITS
    if keyword == "not" and not rule:
        return "Nothing is expected here."
    if wording := _WORDING.get(keyword):
        shown = rule if isinstance(rule, str) and keyword == "pattern" else jsontext.dumps(rule)
        return wording.format(shown if len(shown) <= 200 else shown[:200] + "…")
    return "Is not among the values that its schema allows."
