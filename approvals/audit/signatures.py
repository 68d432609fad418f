"""The signed events: erasures and prunings.

A forged event is sealed like any other. So one that excuses a deletion must also show that it was
written with a key, which the database does not hold.
"""

from base64 import b64decode, b64encode
from dataclasses import dataclass, replace
from typing import Any

from waypost_client.proof.keys import SealKeys, has_signed
from waypost_client.proof.seals import Seal

from approvals import clock, jsontext
from approvals.audit import contents, keys
from approvals.audit.rows import EventRow
from approvals.audit.writer import Entry
from approvals.models import EventType

ERASURES = (EventType.ERASED, EventType.RUN_ERASED)


@dataclass(frozen=True)
class Signed:
    event: EventRow
    fields: dict[str, Any]
    # None if its key is not among those given.
    is_genuine: bool | None

    def altered_in(self, seal: Seal | None) -> list[str]:
        """The ids of what it removed that had been tampered with, since that log was begun."""
        is_of_log = seal is not None and self.fields.get("log") == seal.origin
        return str(self.fields.get("altered")).split() if is_of_log else []


def sign(entry: Entry) -> Entry:
    fields = {**entry.data, "kid": keys.signing().for_seals.kid}
    trail = entry.approval_id or entry.run_id
    actor = jsontext.dumps(entry.actor.as_json())
    text = _text(entry.type, trail.hex if trail else None, clock.stamp(entry.at), actor, fields)
    return replace(entry, data={**fields, "signature": signature_of(text)})


def signature_of(text: str) -> str:
    return b64encode(keys.signing().seal_key.sign(text.encode())).decode()


def read(event: EventRow, public: SealKeys) -> Signed:
    fields = contents.fields_of(event.data)
    try:
        kid, signature = fields["kid"], b64decode(fields.pop("signature"), validate=True)
        if kid not in public:
            return Signed(event, fields, None)
        text = _text(event.type, event.trail, event.at, event.actor, fields)
        return Signed(event, fields, has_signed(public[kid], text, signature))
    except (KeyError, TypeError, ValueError):
        return Signed(event, fields, False)


def _text(type: str, trail: str | None, at: str, actor: str, fields: dict[str, Any]) -> str:
    return f"waypost/1 event\n{type}\n{trail or '-'}\n{at}\n{actor}\n{jsontext.dumps(fields)}\n"
