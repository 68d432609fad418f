"""What `waypost-verify` prints of evidence or a receipt that has been verified.

Users' text stands only to the right of a bar, and is wrapped here, so it can never begin a line.
"""

import re
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from typing import Any
from unicodedata import east_asian_width

from waypost_client import exact
from waypost_client.proof.evidence import DECIDED, ERASED, Evidence, ProvedEvent
from waypost_client.records import Actor, Json

_EDITED, _VOTED = "approval.edited", "approval.voted"
# With the labels, these fill a terminal of 80 columns.
_COLUMNS = 64
# Only a program could make sense of these, or they are shown elsewhere.
_NOT_SHOWN = {"draft_hash", "previous_draft_hash", "attachments", "remains", "kid", "signature"}


def of_evidence(evidence: Evidence) -> Iterator[str]:
    registration, decision = evidence.events[0], evidence.last(DECIDED)
    record = registration.record or {}
    yield "This evidence is genuine."
    yield f"It has the approval's whole trail up to {_time(evidence.issued_at)}."
    yield ""
    yield from _row("Approval", evidence.approval_id)
    yield from _row("Title", record.get("title"))
    yield from _row("Outcome", _words(evidence.outcome or "pending"))
    if decision:
        yield from _row("Decided by", _who(decision.actor))
        yield from _row("Rule", decision.data.get("rule"))
        yield from _row("Decided at", _time(decision.at))
    if erasure := evidence.last(ERASED):
        yield "\nIts content was erased. Who did what, and when, is still proved."
        yield from _row("Erased by", _who(erasure.actor))
        yield from _row("Erased at", _time(erasure.at))
        yield from _row("Reason", erasure.data.get("comment"))

    yield "\nWhat was registered"
    yield from _row("By", _who(registration.actor))
    yield from _row("Policy", registration.data.get("policy"))
    for name in ("key", "run", "requested_by", "revises", "metadata"):
        yield from _row(_words(name), record.get(name))
    yield from _row("Context", record.get("context"), keeps_lines=True)
    yield from _draft(record.get("draft"))
    yield from _attachments(record.get("attachments"))

    yield "\nEvents"
    for place, event in enumerate(evidence.events, 1):
        yield from _event(place, event)
    yield from _section("Votes", _votes(evidence))
    heading = "The final draft" if decision else "The draft so far"
    yield from _section(heading, _latest_draft(evidence))
    yield "\nThe seal"
    yield from _seal(evidence)


def of_receipt(claims: Json) -> Iterator[str]:
    yield from _row("Approval", claims["sub"])
    yield from _row("Outcome", _words(claims["outcome"]))
    yield from _row("Decided by", _who(Actor.from_json(claims["decided_by"])))
    yield from _row("Rule", claims["rule"])
    yield from _row("Decided at", _time(claims["iat"]))
    yield from _row("Valid until", _time(claims["exp"]) if "exp" in claims else None)
    for each in claims["approvers"]:
        approver = Actor("user", each["id"], each["name"], each["email"])
        yield from _row("Approver", _voter(approver, each))
    yield from _row("Service", claims["service"])
    yield from _row("Policy", claims["policy"])
    yield from _row("Issuer", claims["iss"])
    yield from _row("Decision id", claims["jti"])
    yield "\nThe final draft"
    if claims["draft_json"] is None:
        yield "It is over 64 KB, so the receipt has only its digest."
    else:
        yield from _draft(exact.loads(claims["draft_json"]))
    yield from _row("Draft SHA-256", claims["draft_sha256"])
    yield from _attachments(claims["attachments"])


def escaped(text: str) -> str:
    """Without anything that a terminal would obey, or that would not show."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def _event(place: int, event: ProvedEvent) -> Iterator[str]:
    yield from _row(f"Event {place}", f"{_time(event.at)}  {event.type}")
    yield from _row("  by", _who(event.actor))
    for name, value in event.data.items():
        if name not in _NOT_SHOWN and value not in (None, "", [], {}):
            yield from _row("  with", f"{name}: {_json(value)}")


def _votes(evidence: Evidence) -> Iterator[str]:
    edit = evidence.last(_EDITED)
    for vote in (each for each in evidence.events if each.type == _VOTED):
        label = "Voided" if edit and edit.id > vote.id else "Vote"
        yield from _row(label, f"{_words(vote.data['action'])}: {_voter(vote.actor, vote.data)}")


def _voter(actor: Actor, vote: Json) -> str:
    absent = vote.get("on_behalf_of")
    stands_in = f", for {_who(Actor.from_json(absent))}" if absent else ""
    return f"{_who(actor)}{stands_in}, in stage {vote['stage']}"


def _latest_draft(evidence: Evidence) -> Iterator[str]:
    drafts = [each.record.get("draft") for each in evidence.events if each.record]
    decided = (decision.record if (decision := evidence.last(DECIDED)) else None) or {}
    latest = next((each for each in reversed(drafts) if each is not None), None)
    if latest is not None:
        yield "It is as registered." if latest is drafts[0] else "A reviewer edited it."
    yield from _draft(latest)
    yield from _row("Answers", decided.get("answers"))


def _draft(draft: Json | None) -> Iterator[str]:
    if draft:
        yield from _row("Draft text", draft.get("text"), keeps_lines=True)
        if draft.get("data") is not None:
            yield from _row("Draft data", _json(draft["data"]))


def _attachments(files: list[Json] | None) -> Iterator[str]:
    for each in files or ():
        yield from _row("Attachment", each["name"])
        yield from _row("  SHA-256", each["sha256"])


def _seal(evidence: Evidence) -> Iterator[str]:
    seal = evidence.seal
    for label, line in zip(("Log", "Log size", "Root"), seal.body.splitlines(), strict=True):
        yield from _row(label, line)
    yield from _row("Key", evidence.kid)
    if earlier := sum(each.at < seal.begun_at for each in evidence.events):
        yield f"The log was begun at {_time(seal.begun_at)}, after event {earlier}."
        yield "It proves nothing about changes that were made before then."


def _section(heading: str, lines: Iterator[str]) -> Iterator[str]:
    if (first := next(lines, None)) is not None:
        yield from (f"\n{heading}", first)
        yield from lines


def _row(label: str, value: Any, *, keeps_lines: bool = False) -> Iterator[str]:
    """Nothing for an empty value, since a user could type any placeholder."""
    if not value:
        return
    text = _json(value) if isinstance(value, Mapping) else str(value)
    for line in map(escaped, re.split(r"\r?\n", text) if keeps_lines else [text]):
        is_wide = not line.isascii() and any(east_asian_width(each) in "WF" for each in line)
        most = _COLUMNS // 2 if is_wide else _COLUMNS
        for part in re.findall(rf".{{1,{most}}}(?: |$)|.{{{most}}}", line) or [""]:
            yield f"{label:<13} | {part}".rstrip()
            label = ""


def _who(actor: Actor) -> str:
    if actor.type != "user":
        return f"{actor.id} ({actor.type})"
    return actor.id if actor.name in ("", actor.id) else f"{actor.id} {_json(actor.name)}"


def _time(moment: datetime | float) -> str:
    if not isinstance(moment, datetime):
        moment = datetime.fromtimestamp(moment, UTC)
    return f"{moment:%Y-%m-%d %H:%M:%S} UTC"


def _words(name: str) -> str:
    return name.replace("_", " ").capitalize()


def _json(value: Any) -> str:
    return exact.dumps(value, ensure_ascii=False)
