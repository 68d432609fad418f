"""What Waypost answers. Each keeps its whole JSON as `raw`, with any fields that are newer."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NoReturn, Self

Json = Mapping[str, Any]


@dataclass(frozen=True)
class Actor:
    type: str
    id: str
    name: str
    email: str

    @classmethod
    def from_json(cls, raw: Json) -> Self:
        return cls(raw["type"], raw["id"], raw["name"], raw["email"])


@dataclass(frozen=True)
class Draft:
    text: str | None = None
    format: str = "markdown"
    data: Any = None

    @classmethod
    def from_json(cls, raw: Json | None) -> Self:
        raw = raw or {}
        return cls(raw.get("text"), raw.get("format", "markdown"), raw.get("data"))


@dataclass(frozen=True)
class Attachment:
    """A file that Waypost has. `type` is the media type that it found in the bytes."""

    id: str
    name: str
    size: int
    sha256: str
    type: str
    # Only an approval's have it.
    url: str | None = field(default=None, compare=False)

    @classmethod
    def from_json(cls, raw: Json) -> Self:
        return cls(raw["id"], raw["name"], raw["size"], raw["sha256"], raw["type"], raw.get("url"))


def _attachments_in(raw: Json) -> tuple[Attachment, ...]:
    """An earlier server, and a decision that one stored, lack the key."""
    return tuple(map(Attachment.from_json, raw.get("attachments", ())))


def _erasure_in(raw: Json) -> dict[str, Any]:
    """An earlier server lacks both keys."""
    at = datetime.fromisoformat(raw["erased_at"]) if raw.get("erased_at") else None
    return {"subjects": tuple(raw.get("subjects") or ()), "erased_at": at}


@dataclass(frozen=True)
class Decision:
    """True only if it is an approval. `draft` has the reviewer's edits: it is the one to act on."""

    outcome: str
    approval_id: str
    decision_id: str
    key: str
    decided_by: Actor
    decided_at: datetime
    comment: str
    draft: Draft
    edited: bool
    answers: Json
    metadata: Json
    raw: Json = field(repr=False)
    # The name of the policy's rule that decided, if no person did.
    rule: str | None = None
    # Why a reviewer rejected it, if its policy has a list of reasons.
    reason: str | None = None
    attachments: tuple[Attachment, ...] = ()

    @classmethod
    def from_json(cls, raw: Json) -> Self:
        same = ("outcome", "approval_id", "decision_id", "key", "comment", "edited", "answers")
        return cls(
            **{name: raw[name] for name in (*same, "metadata")},
            decided_by=Actor.from_json(raw["decided_by"]),
            decided_at=datetime.fromisoformat(raw["decided_at"]),
            draft=Draft.from_json(raw["draft"]),
            raw=raw,
            # A decision that an earlier release stored lacks these.
            rule=raw.get("rule"),
            reason=raw.get("reason"),
            attachments=_attachments_in(raw),
        )

    @property
    def approved(self) -> bool:
        return self.outcome == "approved" and self.raw["approved"] is True

    def __bool__(self) -> bool:
        return self.approved

    @property
    def byline(self) -> str:
        """Such as "by finance-1 (reason: fraud)". It has only names, and no free text."""
        who = f"the rule {self.rule!r}" if self.rule else self.decided_by.id
        return f"by {who} (reason: {self.reason})" if self.reason else f"by {who}"

    def __str__(self) -> str:
        said = f": {self.comment}" if self.comment else "."
        return f"{self.outcome.replace('_', ' ').capitalize()} {self.byline}{said}"


@dataclass(frozen=True)
class Use:
    """What was done with a decision. `matches` says whether that was what had been approved."""

    redeemed_at: datetime | None
    by: str | None
    result: str | None
    detail: str | None
    matches: bool | None

    @classmethod
    def from_json(cls, raw: Json) -> Self:
        at = datetime.fromisoformat(raw["redeemed_at"]) if raw["redeemed_at"] else None
        return cls(at, raw["by"], raw["result"], raw["detail"], raw["matches"])


@dataclass(frozen=True)
class Approval:
    id: str
    url: str
    key: str
    run: str | None
    title: str
    status: str
    draft: Draft
    deadline_at: datetime
    warnings: list[str]
    # None while it is pending.
    decision: Decision | None
    raw: Json = field(repr=False)
    # None until it is redeemed, or a result is reported.
    use: Use | None = None
    attachments: tuple[Attachment, ...] = ()
    subjects: tuple[str, ...] = ()
    # Once this is set, the outcome is left but the content is not, so do not act on it.
    erased_at: datetime | None = None

    @classmethod
    def from_json(cls, raw: Json) -> Self:
        same = ("id", "url", "key", "run", "title", "status", "warnings")
        return cls(
            **{name: raw[name] for name in same},
            draft=Draft.from_json(raw["draft"]),
            deadline_at=datetime.fromisoformat(raw["deadline_at"]),
            decision=Decision.from_json(raw["decision"]) if raw["decision"] else None,
            raw=raw,
            use=Use.from_json(raw["use"]) if raw.get("use") else None,
            attachments=_attachments_in(raw),
            **_erasure_in(raw),
        )

    def __bool__(self) -> NoReturn:
        raise TypeError("An approval is a question, not a yes. Test `approval.decision`.")


@dataclass(frozen=True)
class Event:
    id: int
    type: str
    at: datetime
    actor: Actor
    data: Json

    @classmethod
    def from_json(cls, raw: Json) -> Self:
        at, actor = datetime.fromisoformat(raw["at"]), Actor.from_json(raw["actor"])
        return cls(raw["id"], raw["type"], at, actor, raw["data"])


@dataclass(frozen=True)
class Run:
    """True only once it has completed."""

    id: str
    url: str
    key: str
    flow: str
    status: str
    state: Json
    error: str | None
    stuck: str | None
    raw: Json = field(repr=False)
    subjects: tuple[str, ...] = ()
    erased_at: datetime | None = None

    @classmethod
    def from_json(cls, raw: Json) -> Self:
        same = ("id", "url", "key", "flow", "status", "state", "error", "stuck")
        return cls(**{name: raw[name] for name in same}, raw=raw, **_erasure_in(raw))

    def __bool__(self) -> bool:
        return self.status == "completed"
