"""Values as they pass between users' code and the database."""

import json
from collections.abc import Callable, Mapping
from datetime import datetime, timedelta
from typing import Any

from waypost_client.exact import Numeral

from approvals import jsontext
from approvals.problems import Invalid

LARGEST_RESULT = 256 * 1024


class NotStorable(Exception):
    pass


def as_result(value: Any, largest: int = LARGEST_RESULT) -> Any:
    """The value as it will be read back, so that a resumed run sees what an unbroken one would."""
    if value is None:
        return None
    text = _encode(value, _mapping)
    if len(text) > largest:
        raise NotStorable(
            f"Its result is {len(text):,} bytes, and the limit is {largest:,}. Store it as an "
            "artifact, and return the reference: ctx.save_artifact(name, content)."
        )
    return _decode(text)


def as_fields(fields: Mapping[str, Any]) -> dict[str, Any]:
    """An approval's fields as a service would send them."""
    return dict(_decode(_encode(fields, _time)))


def as_message(error: str) -> str:
    """An error, which may quote anything, in a form that every database can hold."""
    printable = error[:2000].replace("\0", "\\0").encode(errors="backslashreplace").decode()
    return printable or "It gave no reason."


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {text_of(error)}"


def text_of(error: BaseException) -> str:
    """`str`, which runs code that a user wrote, and so can fail in any way."""
    try:
        # An exact `str`, because `__str__` may return a subclass with methods of its own.
        return str.__str__(str(error))
    except BaseException:
        return "Its text could not be read."


def as_plain(stored: Any) -> Any:
    """A copy for users' code, in which a number is an ordinary int or float."""
    return json.loads(jsontext.dumps(stored))


def _encode(value: Any, convert: Callable[[Any], Any]) -> bytes:
    try:
        text = json.dumps(
            value, allow_nan=False, ensure_ascii=False, separators=(",", ":"), default=convert
        )
        return text.encode()
    # Any at all, because reading a mapping or a list of a user's own class runs its code.
    except Exception as error:
        raise NotStorable(f"It returned something that is not JSON: {text_of(error)}") from None


def _decode(text: bytes) -> Any:
    try:
        return jsontext.read(text)
    except Invalid as problem:
        raise NotStorable(f"It returned JSON that cannot be kept: {problem.detail}") from None


def _mapping(value: Any) -> Any:
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"a {type(value).__name__}.")


def _time(value: Any) -> Any:
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, Numeral):
        return as_plain(value)
    return value.isoformat() if isinstance(value, datetime) else _mapping(value)
