"""The approvals of a paused agent. Its next process knows nothing of them but their keys."""

import json
from collections.abc import Iterable
from contextlib import suppress
from hashlib import sha256
from typing import Any

from waypost_client import attachments, calls
from waypost_client.errors import NotFound, Pruned, refuse_if_erased
from waypost_client.exchanging import Call
from waypost_client.records import Approval, Json


def digest(*parts: Any) -> str:
    """A name for some JSON, short enough for a key."""
    return sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def find_or_register(key: str, fields: Json) -> Call[Approval]:
    """Looking first keeps a decision within reach after a deploy has changed, say, the policy."""
    if found := (yield from calls.approvals(key=key)):
        refuse_if_erased(found[0])
        yield from attachments.check_unchanged(found[0], fields.get("attachments"))
        return found[0]
    return (yield from calls.register(key=key, **fields))


def acknowledge(keys: Iterable[str]) -> Call[None]:
    """Safe to repeat, so a later process can make up for one that died before it did this."""
    for key in keys:
        with suppress(NotFound, Pruned):
            for approval in (yield from calls.approvals(key=key)):
                yield from calls.ack(approval)
