"""Arguments that Pydantic has validated: how a reviewer sees them, and how an edit gets back in.

Validation fills in defaults and converts values, so a tool often receives something other than
what the model sent. What it receives is what must be approved.
"""

import json
import math
from decimal import Decimal
from typing import Any

from pydantic import SecretStr, TypeAdapter
from pydantic_core import to_jsonable_python

from waypost_client import exact
from waypost_client.records import Json

_ANYTHING: TypeAdapter[Any] = TypeAdapter(Any)
_MASK = str(SecretStr("secret"))


class InvalidArguments(ValueError):
    """The tool's own validation refuses them."""


def shown(validated: Any) -> Any:
    """As JSON, in which a `Decimal` stays a number, so that rules can test it."""
    return _as_json(_ANYTHING.dump_python(validated, by_alias=True))


def corrected(sent: str, received: Json, approved: Json) -> str:
    """The JSON `sent`, changed only where `received`, which it leads to, is not what is `approved`.

    The rest stays as the model wrote it, because a value may not survive being validated twice.
    Raises `InvalidArguments`.
    """
    if exact.same(received, approved):
        return sent
    written = json.loads(sent or "{}", parse_float=exact.Numeral)
    text = exact.dumps(_corrected(written, received, approved))
    if text.count(_MASK) > sent.count(_MASK):
        raise InvalidArguments("A secret would be replaced by the asterisks that stand for it.")
    return text


def _corrected(sent: Any, received: Any, approved: Any) -> Any:
    if all(isinstance(each, dict) for each in (sent, received, approved)):
        kept = {name: sent[name] for name in sent if name in approved or name not in received}
        return kept | {
            name: _corrected(sent.get(name), received.get(name), value)
            for name, value in approved.items()
            if name not in received or not exact.same(received[name], value)
        }
    if all(
        isinstance(each, list) and len(each) == len(sent) for each in (sent, received, approved)
    ):
        return list(map(_corrected, sent, received, approved))
    # Read from a number, a `Decimal` has been a float on the way. Read from text, it is exact.
    if type(received) is Decimal and isinstance(approved, Decimal):
        return str(approved)
    return approved


def _as_json(value: Any) -> Any:
    match value:
        case dict():
            return {str(_as_json(name)): _as_json(member) for name, member in value.items()}
        case list() | tuple():
            return [_as_json(member) for member in value]
        case set() | frozenset():
            # Their own order differs between processes.
            return sorted(map(_as_json, value), key=exact.dumps)
        case Decimal():
            return value if value.is_finite() else str(value)
        case float() if not math.isfinite(value):
            return str(value)
    return to_jsonable_python(value, serialize_unknown=True, bytes_mode="base64")
