"""Checking the file that proves one approval's trail, step by step as docs/audit-format.md does."""

import json
import re
from base64 import b64decode, b64encode
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from hashlib import sha256
from typing import Any

from waypost_client import exact
from waypost_client.errors import BadEvidence
from waypost_client.proof.keys import SealKeys, has_signed, seal_keys
from waypost_client.proof.seals import Seal, seals_in
from waypost_client.proof.texts import text_of
from waypost_client.proof.tree import leaf_hash, node_hash, siblings
from waypost_client.records import Actor, Json

FORMAT = "waypost/1 evidence"
REGISTERED, DECIDED = "approval.registered", "approval.decided"
CHECKED, ERASED = "approval.checked", "approval.erased"

_TEXT_OR_NULL = (str, type(None))
_FIELDS = {
    **dict.fromkeys(["format", "approval_id", "issued_at", "seal", "kid", "signature"], (str,)),
    "events": (list,),
}
_EVENT_FIELDS = {
    **dict.fromkeys(["entry", "facts"], (str,)),
    **dict.fromkeys(["salt", "data", "record"], _TEXT_OR_NULL),
    "position": (int,),
    "proof": (list,),
}
_HEX = "[0-9a-f]{64}"
_ENTRY = re.compile(
    r"waypost/1 (?P<id>[0-9]{1,19}) (?P<trail>[0-9a-f]{32}|-) (?P<number>[0-9]{1,19}) "
    rf"(?P<facts>{_HEX}) (?P<data>{_HEX}) (?P<record>{_HEX}|-)"
)
_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z", re.ASCII)


@dataclass(frozen=True)
class ProvedEvent:
    id: int
    type: str
    at: datetime
    actor: Actor
    # Of an erased event, only the fields that outlive erasure.
    data: Json
    # What it stored outside the trail, if anything. Erasure removes it.
    record: Json | None
    erased: bool


@dataclass(frozen=True)
class Evidence:
    """One approval's whole trail, as it was at `issued_at`. It holds only what was verified."""

    approval_id: str
    issued_at: datetime
    seal: Seal
    kid: str
    events: tuple[ProvedEvent, ...]

    @property
    def outcome(self) -> str | None:
        """None if it was still pending."""
        decided = self.last(DECIDED)
        return decided.data["outcome"] if decided else None

    def last(self, type: str) -> ProvedEvent | None:
        return next((each for each in reversed(self.events) if each.type == type), None)

    def __bool__(self) -> bool:
        raise TypeError("A rejection has evidence too. Test `evidence.outcome`.")


def verify_evidence(evidence: str | bytes | Json, *, keys: str | bytes | Json) -> Evidence:
    """Raises `BadEvidence`. `keys` is what /.well-known/jwks.json gives."""
    try:
        trusted = seal_keys(_as_json(keys))
    except ValueError:
        detail = "`keys` is not a set of keys. Give the content of /.well-known/jwks.json."
        raise BadEvidence(detail, "bad_keys") from None
    file = _parsed(evidence)
    seal = _seal(file["seal"], file["kid"], trusted)
    # Before the file's own signature, which could not say which event is at fault.
    events = _trail(file, seal)
    _check_erasure(file, events, seal, trusted)
    _check_signature(file, events, seal, trusted)
    issued_at = datetime.fromisoformat(file["issued_at"])
    return Evidence(file["approval_id"], issued_at, seal, file["kid"], tuple(events))


def _as_json(given: str | bytes | Json) -> Any:
    return exact.loads(text_of(given)) if isinstance(given, str | bytes) else given


def _parsed(evidence: str | bytes | Json) -> Json:
    try:
        file = _as_json(evidence)
    except ValueError as error:
        raise BadEvidence(f"The evidence is not JSON. {error}", "malformed") from None
    if not isinstance(file, Mapping) or file.get("format") != FORMAT:
        detail = f"This is not evidence that this client reads: its format is not {FORMAT!r}."
        raise BadEvidence(detail, "malformed")
    _check_fields(file, _FIELDS, "The evidence")
    if not _TIME.fullmatch(file["issued_at"]):
        raise BadEvidence("The evidence's issued_at is not a time as Waypost writes one.")
    return file


def _check_fields(found: Any, kinds: Mapping[str, tuple[type, ...]], name: str) -> None:
    if not isinstance(found, Mapping):
        raise BadEvidence(f"{name} is not an object.")
    # Whoever opens a file that has passed would believe all of it.
    for field in found.keys() - kinds.keys():
        raise BadEvidence(f"{name} has a field that nothing proves: {field!a:.60}.")
    for field, allowed in kinds.items():
        if field not in found or type(found[field]) not in allowed:
            raise BadEvidence(f"{name} has no valid {field}.")


def _seal(text: str, kid: str, keys: SealKeys) -> Seal:
    # A seal has 200 characters or so.
    seal = next(seals_in(text[:1000]), None)
    if seal is None or str(seal) != text:
        raise BadEvidence("The evidence's seal is not a seal as Waypost writes one.")
    # One key signs both, so it is unknown only if neither names one that is given.
    if kid not in keys and seal.is_genuine(keys) is None:
        raise _unknown_key("The evidence")
    if kid not in keys or not seal.is_genuine({kid: keys[kid]}):
        raise BadEvidence("The seal or the evidence's kid was changed after it was signed.")
    return seal


def _trail(file: Json, seal: Seal) -> list[ProvedEvent]:
    events: list[ProvedEvent] = []
    counted, position = 0, -1
    for place, given in enumerate(file["events"], 1):
        _check_fields(given, _EVENT_FIELDS, _name(place))
        entry = _ENTRY.fullmatch(given["entry"])
        if not entry or not _is_in_the_tree(given, seal):
            raise BadEvidence(
                f"{_name(place)} is not in the log: its entry, position or proof was changed."
            )
        event = _opened(given, entry, place)
        name = _name(place, event.type)
        if entry["trail"] != file["approval_id"]:
            raise BadEvidence(f"{name} is not of the approval that the evidence names.")
        if given["position"] <= position:
            raise BadEvidence(f"{name} is repeated, or out of order.")
        position = given["position"]
        counted += event.type != CHECKED
        if int(entry["number"]) != (0 if event.type == CHECKED else counted):
            raise BadEvidence(
                f"{name} is number {entry['number']} of its trail, where {counted} is due. "
                "An event is missing, or out of order."
            )
        events.append(event)
    if not events or events[0].type != REGISTERED:
        raise BadEvidence(f"Event 1 must be {REGISTERED}, and is missing.")
    return events


def _is_in_the_tree(given: Json, seal: Seal) -> bool:
    position, proof = given["position"], given["proof"]
    if not 0 <= position < seal.size or len(proof) != len(runs := siblings(position, seal.size)):
        return False
    reached = leaf_hash(given["entry"])
    for run, beside in zip(runs, map(_from_base64, proof), strict=True):
        if len(beside) != len(reached):
            return False
        reached = node_hash(*((beside, reached) if run.start < position else (reached, beside)))
    return reached == seal.root


def _opened(given: Json, entry: re.Match[str], place: int) -> ProvedEvent:
    """Nothing is parsed until its digest has been checked."""
    if _digest("", given["facts"]) != entry["facts"]:
        raise BadEvidence(f"{_name(place)} has other facts than were sealed.")
    try:
        facts = exact.loads(given["facts"])
        erased = given["salt"] is given["data"] is given["record"] is None
        if not erased:
            _check_content(given, entry, _name(place, facts["type"]))
        return ProvedEvent(
            id=int(entry["id"]),
            type=facts["type"],
            at=datetime.fromisoformat(facts["at"]),
            actor=Actor.from_json(facts["actor"]),
            data={**(facts["data"] if erased else exact.loads(given["data"]))},
            record=given["record"] and {**exact.loads(given["record"])},
            erased=erased,
        )
    except (KeyError, TypeError, ValueError):
        raise BadEvidence(f"{_name(place)} was sealed, but Waypost writes no such event.") from None


def _check_content(given: Json, entry: re.Match[str], name: str) -> None:
    # A longer salt could take in the first bytes of the content.
    if not re.fullmatch(_HEX, given["salt"] or ""):
        raise BadEvidence(f"{name} has no valid salt.")
    for part in ("data", "record"):
        if ("-" if given[part] is None else _digest(given["salt"], given[part])) != entry[part]:
            raise BadEvidence(f"{name} was changed: its {part} or its salt is not what was sealed.")


def _check_erasure(file: Json, events: list[ProvedEvent], seal: Seal, keys: SealKeys) -> None:
    is_explained = False
    for place, event in reversed(list(enumerate(events, 1))):
        name = _name(place, event.type)
        if event.erased and not is_explained:
            raise BadEvidence(f"{name} lacks its content, and no erasure follows it.")
        if event.type == ERASED and not event.erased:
            text = _as_signed(file["events"][place - 1], file["approval_id"])
            if not _is_signed(text, event.data, keys, name):
                raise BadEvidence(f"{name} was not signed by Waypost.")
            if event.data.get("altered") and event.data.get("log") == seal.origin:
                raise BadEvidence(f"{name} says that what it erased had been tampered with.")
            is_explained = True


def _as_signed(given: Json, trail: str) -> str:
    facts, from_actor = json.loads(given["facts"]), given["facts"].partition(',"actor":')[2]
    actor = from_actor.rpartition(',"approval_id":')[0]
    data = given["data"].rpartition(',"signature":')[0] + "}"
    return f"waypost/1 event\n{facts['type']}\n{trail}\n{facts['at']}\n{actor}\n{data}\n"


def _check_signature(file: Json, events: list[ProvedEvent], seal: Seal, keys: SealKeys) -> None:
    positions = " ".join(str(each["position"]) for each in file["events"])
    text = f"{FORMAT}\n{file['approval_id']}\n{file['issued_at']}\n{seal.body}{positions}\n"
    if not _is_signed(text, file, keys, "The evidence"):
        raise BadEvidence(
            f"The evidence's signature does not fit. {_name(len(events), events[-1].type)} is not "
            "the last that was signed for, a spot check was removed or added, "
            "or issued_at or the signature was changed."
        )


def _is_signed(text: str, signed: Json, keys: SealKeys, name: str) -> bool:
    if not isinstance(kid := signed.get("kid"), str):
        return False
    if kid not in keys:
        raise _unknown_key(name)
    return has_signed(keys[kid], text, _from_base64(signed.get("signature")))


def _unknown_key(name: str) -> BadEvidence:
    return BadEvidence(
        f"{name} names a key that is not among those given, so it cannot be checked. "
        "The key may have been retired, or be another installation's.",
        "unknown_key",
    )


def _name(place: int, type: str | None = None) -> str:
    """By its place in the file. A type is given only once it is proved."""
    return f"Event {place} ({type})" if type else f"Event {place}"


def _digest(salt: str, text: str) -> str:
    return sha256(bytes.fromhex(salt) + text.encode(errors="surrogatepass")).hexdigest()


def _from_base64(text: Any) -> bytes:
    """Empty unless this is the one spelling of its bytes."""
    try:
        decoded = b64decode(text)
    except (TypeError, ValueError):
        return b""
    return decoded if b64encode(decoded).decode() == text else b""
