"""JSON that comes back as it went in: key order, types, and every digit of every number."""

import hashlib
from collections import Counter
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from typing import Any

import simplejson
from waypost_client.exact import Numeral, read_integer

from approvals.problems import Invalid, pointer_to, quoted

MAX_DEPTH = 64
_TOO_DEEP = f"JSON may be nested {MAX_DEPTH} levels deep at most."
_LONGEST_INDENTED = 40_000


@dataclass
class Verbatim(simplejson.RawJSON):
    """JSON that `dumps` wrote, to be written again inside a larger value without being parsed."""

    encoded_json: str


def _object_without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        [(name, _)] = Counter(name for name, _ in pairs).most_common(1)
        raise Invalid(f"The field {quoted(name)} appears twice in one object.")
    return members


_stored = simplejson.JSONDecoder(parse_float=Numeral, parse_int=read_integer)
_encoder = simplejson.JSONEncoder(ensure_ascii=False, separators=(",", ":"))
# Most of the JSON columns of most rows hold one of these, for which a coder takes long to start.
_EMPTY: dict[type, str] = {dict: "{}", list: "[]", bool: "false"}
_EMPTY_KINDS = {text: kind for kind, text in _EMPTY.items()}


def loads(text: str) -> Any:
    """Read JSON that `dumps` wrote."""
    return _EMPTY_KINDS[text]() if text in _EMPTY_KINDS else _stored.decode(text)


def dumps(value: Any) -> str:
    if isinstance(value, Verbatim):
        return value.encoded_json
    return _EMPTY[type(value)] if type(value) in _EMPTY and not value else _encoder.encode(value)


def parsed(value: Any) -> Any:
    return loads(value.encoded_json) if isinstance(value, Verbatim) else value


def spaced(value: Any) -> str:
    """On one line, which a page can wrap between values and so never inside a number."""
    return simplejson.dumps(value, ensure_ascii=False)


def indented(value: Any) -> str:
    """Indenting multiplies the size of deep data, so a large value stays on one line."""
    if len(dumps(value)) > _LONGEST_INDENTED:
        return spaced(value)
    return simplejson.dumps(value, ensure_ascii=False, indent=2)


def size(value: Any) -> int:
    return len(dumps(value).encode())


def read(body: bytes) -> Any:
    """Read JSON from outside, refusing what is malformed, ambiguous or too deep."""
    try:
        value = simplejson.loads(
            body,
            parse_float=Numeral,
            parse_int=read_integer,
            object_pairs_hook=_object_without_repeats,
        )
    except UnicodeDecodeError as error:
        raise Invalid(f"The body is not UTF-8: see byte {error.start}.") from None
    except ValueError as error:
        raise Invalid(f"The body is not JSON. {error}.") from None
    except InvalidOperation:
        raise Invalid("A number in the body has an exponent too large to hold.") from None
    except RecursionError:
        raise Invalid(_TOO_DEEP) from None
    _check(value, [])
    return value


def _check(value: Any, path: list[str | int]) -> None:
    if isinstance(value, str):
        try:
            value.encode()
        except UnicodeEncodeError:
            detail = "Holds half of a UTF-16 surrogate pair. Was the text cut inside an emoji?"
            raise Invalid.at(pointer_to(path), detail) from None
    elif isinstance(value, dict | list):
        if len(path) >= MAX_DEPTH:
            raise Invalid.at(pointer_to(path), _TOO_DEEP)
        for step, member in value.items() if isinstance(value, dict) else enumerate(value):
            _check(step, path)
            path.append(step)
            _check(member, path)
            path.pop()


def digest(value: Any) -> str:
    """A name for the value, the same in any order of keys, and for 1.5 as for 1.50."""
    canonical = simplejson.dumps(value, sort_keys=True, use_decimal=False, default=_canonical)
    return "sha256:" + hashlib.sha256(canonical.encode()).hexdigest()


def _canonical(number: Decimal) -> simplejson.RawJSON:
    sign, digits, exponent = number.as_tuple()
    significant = "".join(map(str, digits)).rstrip("0")
    if not significant:
        return simplejson.RawJSON("0e0")
    exponent = int(exponent) + len(digits) - len(significant)
    return simplejson.RawJSON(f"{'-' * sign}{significant}e{exponent}")
