"""An approval in the stand-in's memory, in the shapes that the server gives."""

import re
from copy import deepcopy
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from hashlib import sha256
from typing import Any
from uuid import uuid4

from waypost_client import exact
from waypost_client.calls import Fields
from waypost_client.errors import Erased, Invalid
from waypost_client.records import Json
from waypost_client.subjects import spelling_of
from waypost_client.values import below

URL = "http://waypost.invalid"

_BLANK_DRAFT = {"text": None, "format": "markdown", "data": None}
_DEFAULTS = {
    **dict.fromkeys(Fields.__annotations__),
    **{"policy": "default", "editable": False, "revisable": False, "metadata": {}},
}
_WORDS_IN_EVENTS = {"comment", "reason", "by", "detail"}
_SECONDS_IN = {"w": 604_800, "d": 86_400, "h": 3600, "m": 60, "s": 1, "": 1}
_LENGTH = r"(\d+(?:\.\d+)?) ?(?:(?!mo|ms|mil)([wdhms])[a-z]*|$)"


def person(name: str) -> Json:
    return {"type": "user", "id": name, "name": name, "email": f"{name}@example.com"}


def stamp(later: timedelta = timedelta()) -> str:
    return (datetime.now(UTC) + later).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def invalid(pointer: str, detail: str, code: str = "invalid") -> Invalid:
    return Invalid(f"{pointer}: {detail}", 400, code, {pointer: detail})


class StoredApproval:
    def __init__(self, request: Json, files: list[Json], service: str) -> None:
        for name in sorted(request.keys() - {"key", "title", *_DEFAULTS}):
            raise invalid(f"/{name}", "Unknown field.")
        for name in ("key", "title"):
            if not (
                isinstance(text := request.get(name), str) and text.strip() and len(text) <= 500
            ):
                raise invalid(f"/{name}", "Must be text of 1 to 500 characters.")
        self.request, self.files, self.id = request, files, uuid4().hex
        self.service = {"type": "service", "id": service, "name": service, "email": ""}
        links = f"{URL}/api/v1/approvals/{self.id}/files"
        draft = _read_draft(request["draft"]) if "draft" in request else None
        self.body: dict[str, Any] = {
            **_DEFAULTS,
            **request,
            **{"id": self.id, "url": f"{URL}/approvals/{self.id}", "service": service},
            **{"status": "pending", "draft": draft, "current_draft": draft, "decision": None},
            **{"created_at": stamp(), "deadline_at": stamp(timedelta(days=1)), "warnings": []},
            **{"reasons": [], "valid_for": _valid_for(request), "use": None, "claims": []},
            **{"subjects": _read_subjects(request.get("subjects", [])), "erased_at": None},
            "attachments": [{**each, "url": f"{links}/{each['id']}"} for each in files],
        }
        self.is_acknowledged = False
        self.events: list[dict[str, Any]] = []
        self.record("approval.registered", self.service)

    @property
    def policy_name(self) -> str | None:
        """An inline policy has none."""
        policy = self.body["policy"]
        return policy.strip().lower() if isinstance(policy, str) else None

    @property
    def policy(self) -> Any:
        return self.policy_name or self.body["policy"]

    @property
    def policy_actor(self) -> Json:
        name = self.policy_name or "inline"
        return {"type": "policy", "id": name, "name": name, "email": ""}

    @property
    def created_at(self) -> datetime:
        return datetime.fromisoformat(self.body["created_at"])

    @property
    def is_edited(self) -> bool:
        return bool(_changes(self.body["draft"], self.body["current_draft"]))

    def record(self, type: str, actor: Json, **data: Any) -> None:
        event = {"id": len(self.events) + 1, "type": type, "at": stamp()}
        self.events.append({**event, "actor": actor, "data": data})

    def edit(self, draft: str | Json) -> None:
        """Holds an edit to the pointers of `editable`, but not to their schemas."""
        before, editable = self.body["draft"], self.body["editable"]
        after = _read_draft(draft, format=before["format"] if before else "markdown")
        allowed = [""] if editable is True else editable or []
        for pointer in _changes(before, after):
            if not any(f"{pointer}/".startswith(f"{each}/") for each in allowed):
                raise invalid(f"/draft{pointer}", "This is not editable.", "edit_not_allowed")
        self.body["current_draft"] = after

    def end(
        self,
        outcome: str,
        by: Json,
        comment: str = "",
        answers: Json | None = None,
        *,
        rule: str | None = None,
        reason: str | None = None,
    ) -> None:
        body, at, approved = self.body, stamp(), outcome == "approved"
        approver = {name: by[name] for name in ("id", "name", "email")}
        approvers = [{**approver, "stage": 1, "on_behalf_of": None, "at": at}]
        body["status"] = outcome
        body["decision"] = {
            **{name: body[name] for name in ("key", "run", "metadata")},
            **{"policy": self.policy_name, "rule": rule, "reason": reason},
            **{"approved": approved, "outcome": outcome, "decided_by": by, "decided_at": at},
            **{"decision_id": uuid4().hex, "approval_id": self.id, "comment": comment},
            "approvers": approvers if approved and not rule else [],
            "answers": deepcopy(answers or {}),
            "draft": body["current_draft"],
            "attachments": self.files,
            "edited": self.is_edited,
            "draft_omitted": False,
            "draft_hash": f"sha256:{sha256(exact.dumps(body).encode()).hexdigest()}",
        }
        why = {name: value for name, value in {"rule": rule, "reason": reason}.items() if value}
        if by["type"] == "user":
            self.record("approval.voted", by, comment=comment, **why)
        self.record("approval.decided", by, outcome=outcome, comment=comment, **why)

    def erase(self) -> None:
        at, self.request, self.files = stamp(), {}, []
        shared: Json = {"run": None, "draft": None, "metadata": {}, "attachments": []}
        self.body["decision"] |= {
            **shared,
            **{"comment": "", "answers": {}, "reason": None, "draft_hash": ""},
            "draft_omitted": self.body["decision"]["draft"] is not None,
        }
        self.body |= {
            **shared,
            **dict.fromkeys(("current_draft", "context", "form", "requested_by", "target")),
            **{"title": "", "editable": False, "subjects": [], "erased_at": at},
        }
        if use := self.body["use"]:
            use |= {"by": use["by"] and "", "detail": None}
        for event in self.events:
            event["data"] |= dict.fromkeys(event["data"].keys() & _WORDS_IN_EVENTS, "")
        self.record("approval.erased", person("admin-1"))

    def refuse_if_erased(self) -> None:
        if self.body["erased_at"]:
            raise Erased("This approval's content was erased.", 410, "erased")


def _read_subjects(given: Any) -> list[str]:
    if not isinstance(given, list) or len(given) > 20:
        raise invalid("/subjects", "Must be a list of at most 20.")
    first: dict[str, str] = {}
    for index, each in enumerate(given):
        if not (
            isinstance(each, str) and len(each.strip()) <= 200 and 0 < len(spelling_of(each)) <= 200
        ):
            raise invalid(f"/subjects/{index}", "Must be text of 1 to 200 characters.")
        first.setdefault(spelling_of(each), each.strip())
    return list(first.values())


def _valid_for(request: Json) -> float | None:
    policy = request.get("policy")
    limits = {
        "/valid_for": request.get("valid_for"),
        "/policy/valid_for": policy.get("valid_for") if isinstance(policy, dict) else None,
    }
    lengths = [_seconds(each, pointer) for pointer, each in limits.items() if each is not None]
    return min(lengths, default=None)


def _seconds(given: Any, pointer: str) -> float:
    text, seconds = " ".join(str(given).lower().split()), 0.0
    if isinstance(given, int | Decimal) and not isinstance(given, bool):
        seconds = float(Decimal(given))
    elif re.fullmatch(rf"p?(?:t?{_LENGTH}(?:,? (?:and )?)?)++", text):
        seconds = sum(float(count) * _SECONDS_IN[unit] for count, unit in re.findall(_LENGTH, text))
    if not 0.001 <= seconds <= 365 * _SECONDS_IN["d"]:
        raise invalid(pointer, "Must be a duration of up to a year, such as 90, 15m or 1h30m.")
    return int(seconds) if seconds.is_integer() else seconds


def _read_draft(given: Any, format: str = "markdown") -> Json:
    given = {"text": given} if isinstance(given, str) else given
    if not isinstance(given, dict):
        raise invalid("/draft", 'Must be text, or an object with "text", "data" or both.')
    for name in sorted(given.keys() - _BLANK_DRAFT.keys()):
        raise invalid(f"/draft/{name}", "Unknown field.")
    if given.get("text") is None and given.get("data") is None:
        raise invalid("/draft", 'Must have "text", "data" or both.')
    return {**_BLANK_DRAFT, **deepcopy(given), "format": given.get("format") or format}


def _changes(before: Any, after: Any, pointer: str = "") -> list[str]:
    if isinstance(before, list) and isinstance(after, list) and len(before) == len(after):
        before, after = dict(enumerate(before)), dict(enumerate(after))
    if not (isinstance(before, dict) and isinstance(after, dict) and before.keys() == after.keys()):
        return [] if exact.same(before, after) else [pointer]
    return [
        change
        for name in before
        for change in _changes(before[name], after[name], below(pointer, name))
    ]
