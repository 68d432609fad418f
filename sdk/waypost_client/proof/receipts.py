"""Checking a receipt: that Waypost signed it, and that it allows exactly this call."""

import json
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from hashlib import sha256
from typing import Any
from unicodedata import normalize

from joserfc import jws
from joserfc.errors import JoseError
from joserfc.jwk import ECKey

from waypost_client import exact
from waypost_client.errors import BadReceipt
from waypost_client.proof.texts import text_of
from waypost_client.records import Actor, Draft, Json
from waypost_client.values import below

KeySet = Json | str | bytes
# Each file's name, with its SHA-256 digest in hex.
Digests = Mapping[str, str] | Iterable[tuple[str, str]]

# In characters. A draft of 64 KB, escaped and encoded, takes up to 175,000.
LONGEST = 1024 * 1024
_UNREADABLE = (JoseError, ValueError, TypeError, LookupError, AttributeError, RecursionError)


class _Registry(jws.JWSRegistry):
    max_payload_length = LONGEST


_ONLY_ES256 = _Registry(algorithms=["ES256"])


@dataclass(frozen=True)
class Receipt:
    """One that has passed every check. Act once for each `jti`. `raw` has all of its claims."""

    jti: str
    approval_id: str
    issuer: str
    service: str
    policy: str | None
    decided_by: Actor
    decided_at: datetime
    expires_at: datetime | None
    # Their usernames. A rule or a deadline can approve with none.
    approvers: tuple[str, ...]
    rule: str | None
    draft: Draft
    raw: Json = field(repr=False)


def verify_receipt(
    receipt: str | bytes | None,
    *,
    keys: KeySet,
    policy: str | None,
    service: str,
    data: Any,
    text: str | None = None,
    attachments: Digests | None = None,
    issuer: str | None = None,
    draft_json: str | bytes | None = None,
) -> Receipt:
    """Raises `BadReceipt` unless it is approved, unexpired, and for exactly these.

    `policy=None` means an inline policy, and `data=None` a draft without data. `text`,
    `attachments` (names with their SHA-256 digests) and `issuer` are checked if they are given.
    A draft that has only text needs `text`, and one of over 64 KB needs `draft_json`.
    """
    claims = read_receipt(receipt, keys)
    try:
        _check_decision(claims, issuer, service, policy)
        verified = _as_receipt(claims, _draft_of(claims, draft_json))
        attached = sorted((each["name"], each["sha256"]) for each in claims["attachments"])
    except _UNREADABLE:
        raise BadReceipt("What was signed is not a receipt.", "malformed") from None
    _check_draft(verified.draft, data, text)
    if attachments is not None and _listed(attachments) != attached:
        raise BadReceipt("These are not the files that were approved.", "wrong_attachments")
    return verified


def read_receipt(receipt: str | bytes | None, keys: KeySet) -> dict[str, Any]:
    """Its claims, or `BadReceipt`. This checks only the signature: it may be for a rejection."""
    listed = _receipt_keys(keys)
    signed = _parsed(receipt)
    if signed.protected["alg"] != "ES256":
        raise BadReceipt("The receipt is not signed with ES256.", "bad_signature")
    kid = signed.protected.get("kid")
    if not isinstance(kid, str) or kid not in listed:
        detail = f"The receipt's key, {kid!r:.60}, is not among the keys given for receipts."
        raise BadReceipt(f"{detail} Has Waypost's key been rotated?", "unknown_key")
    try:
        if not jws.validate_compact(signed, listed[kid], registry=_ONLY_ES256):
            raise BadReceipt("The receipt was altered, or is not Waypost's.", "bad_signature")
        return {**json.loads(signed.payload)}
    except _UNREADABLE:
        raise BadReceipt("The receipt's header or claims cannot be read.", "malformed") from None


def _receipt_keys(keys: KeySet) -> dict[str, ECKey]:
    try:
        jwks = json.loads(text_of(keys)) if isinstance(keys, str | bytes) else keys
        return {
            key["kid"]: ECKey.import_key(dict(key))
            for key in jwks["keys"]
            if key.get("crv") == "P-256"
        }
    except _UNREADABLE:
        detail = "`keys` is not a set of keys. Give the content of /.well-known/jwks.json."
        raise BadReceipt(detail, "bad_keys") from None


def _parsed(receipt: str | bytes | None) -> jws.CompactSignature:
    if not receipt or not isinstance(receipt, str | bytes):
        raise BadReceipt("There is no receipt. One is a line of text.", "malformed")
    if len(receipt) > LONGEST:
        raise BadReceipt("This is over 1 MB, and no receipt is that long.", "malformed")
    try:
        signed = jws.extract_compact(text_of(receipt).encode(), registry=_ONLY_ES256)
        if isinstance(signed.protected["alg"], str):
            return signed
    except _UNREADABLE:
        pass
    raise BadReceipt("This is not a receipt: three parts in base64, joined by dots.", "malformed")


def has_expired(claims: Json) -> bool:
    return "exp" in claims and not time.time() < claims["exp"]


def signed_draft(claims: Json, draft_json: Any) -> str:
    """The text of the draft, if it is the one whose digest is in the receipt."""
    with suppress(UnicodeError):
        text = text_of(draft_json) if isinstance(draft_json, str | bytes) else ""
        if sha256(text.encode()).hexdigest() == claims["draft_sha256"]:
            return text
    raise BadReceipt("`draft_json` is not the text that the receipt names.", "wrong_draft")


def _check_decision(claims: Json, issuer: str | None, service: str, policy: str | None) -> None:
    if issuer is not None and _address(issuer) != _address(claims["iss"]):
        raise BadReceipt(f"The receipt is from {claims['iss']}, not {issuer}.", "wrong_issuer")
    if claims["approved"] is not True or claims["outcome"] != "approved":
        outcome = claims["outcome"].replace("_", " ")
        raise BadReceipt(f"The approval ended as {outcome}.", "not_approved")
    if has_expired(claims):
        raise BadReceipt(f"The receipt expired at {_time(claims['exp']).isoformat()}.", "expired")
    if not _is_named(claims["service"], service):
        detail = f"The receipt is for the service {claims['service']!r}, not {service!r}."
        raise BadReceipt(detail, "wrong_service")
    if not _is_named(claims["policy"], policy):
        its, wanted = (
            "an inline policy" if name is None else f"the policy {name!r}"
            for name in (claims["policy"], policy)
        )
        raise BadReceipt(f"The receipt is for {its}, not {wanted}.", "wrong_policy")


def _is_named(stored: str | None, typed: object) -> bool:
    """Waypost keeps each name in one spelling, however it was typed."""
    if isinstance(typed, str) and stored != typed:
        typed = " ".join(normalize("NFC", typed.lower()).split())
    return stored == typed


def _address(url: object) -> str:
    return str(url).strip().rstrip("/").lower()


def _draft_of(claims: Json, given: str | bytes | None) -> Draft:
    draft_json = claims["draft_json"] if given is None else given
    if draft_json is None:
        detail = "The draft is over 64 KB, so the receipt lacks it. Give it as `draft_json`."
        raise BadReceipt(detail, "draft_needed")
    return Draft.from_json(exact.loads(signed_draft(claims, draft_json)))


def _as_receipt(claims: Json, draft: Draft) -> Receipt:
    return Receipt(
        jti=claims["jti"],
        approval_id=claims["sub"],
        issuer=claims["iss"],
        service=claims["service"],
        policy=claims["policy"],
        decided_by=Actor.from_json(claims["decided_by"]),
        decided_at=_time(claims["iat"]),
        expires_at=_time(claims["exp"]) if "exp" in claims else None,
        approvers=tuple(each["id"] for each in claims["approvers"]),
        rule=claims["rule"],
        draft=draft,
        raw=claims,
    )


def _time(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


def _check_draft(draft: Draft, data: Any, text: str | None) -> None:
    try:
        is_same = exact.same(data, draft.data)
    except (TypeError, ValueError, ArithmeticError, RecursionError) as error:
        raise BadReceipt(f"The data is not JSON. {error}", "wrong_data") from None
    if not is_same:
        place = _first_difference(data, draft.data)
        where = f" It differs at {place[:200]!r}." if place else ""
        raise BadReceipt(f"This is not the data that was approved.{where}", "wrong_data")
    if text is None and draft.data is None and draft.text is not None:
        raise BadReceipt("What was approved is a text. Give it as `text`.", "wrong_text")
    if text is not None and text != draft.text:
        raise BadReceipt("This is not the text that was approved.", "wrong_text")


def _listed(files: Digests) -> list[tuple[str, str]] | None:
    """None if they are not names with digests. They may come straight from a request."""
    try:
        pairs = files.items() if isinstance(files, Mapping) else files
        return sorted((name, digest.lower()) for name, digest in pairs)
    except (AttributeError, TypeError, ValueError):
        return None


def _first_difference(given: Any, approved: Any, at: str = "") -> str:
    """A JSON pointer to a field, for two values that differ. It shows neither of them."""
    if isinstance(given, dict) and isinstance(approved, dict):
        for name in {**approved, **given}:
            if name not in given or name not in approved:
                return below(at, name)
            if not exact.same(given[name], approved[name]):
                return _first_difference(given[name], approved[name], below(at, name))
    return at
