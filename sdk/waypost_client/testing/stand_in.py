"""The stand-in's two faces: the reviewer's, for the test, and the API, for the code under test."""

import asyncio
import json
import threading
from collections.abc import Callable
from datetime import timedelta
from decimal import Decimal
from typing import Any
from urllib.parse import urlencode

import httpx

from waypost_client import exact, values
from waypost_client.clients import AsyncClient, Client
from waypost_client.errors import Conflict, KeyReused, NotFound, Refused
from waypost_client.records import Approval, Json
from waypost_client.testing import approvals, filters, receipts, uses
from waypost_client.testing.approvals import URL, StoredApproval
from waypost_client.testing.files import Files

# A poll is let go this soon, so that no thread outlives a test that cancels its wait.
_LONGEST_HOLD_SECONDS = 0.1


class FakeWaypost:
    """`on_ask` is called with each new approval, so that it can decide before the caller waits.

    It knows approvals, not runs. It has no policies: one vote decides, a deadline passes only by
    `expire`, and a rule decides only when `approve` or `reject` names one. Done in `on_ask`, that
    is in the answer to the registration, as on the server. `service` is the caller's name.
    """

    def __init__(
        self, on_ask: Callable[[Approval], object] | None = None, *, service: str = "service"
    ) -> None:
        self.on_ask, self._service = on_ask, service
        self._by_id: dict[str, StoredApproval] = {}
        self._files = Files()
        self._key = receipts.new_key()
        self._changed = threading.Condition()

    def client(self) -> Client:
        return Client(URL, "stand-in", transport=httpx.MockTransport(self._answer))

    def async_client(self) -> AsyncClient:
        async def answer(request: httpx.Request) -> httpx.Response:
            return await asyncio.to_thread(self._answer, request)

        return AsyncClient(URL, "stand-in", transport=httpx.MockTransport(answer))

    @property
    def asked(self) -> list[Approval]:
        """Oldest first."""
        with self._changed:
            return [_copy_of(each) for each in self._by_id.values()]

    @property
    def keys(self) -> Json:
        """For `verify_receipt`."""
        return {"keys": [self._key.as_dict(private=False)]}

    def approve(
        self,
        approval: Approval | str,
        comment: str = "",
        *,
        draft: str | Json | None = None,
        answers: Json | None = None,
        by: str = "reviewer-1",
        rule: str | None = None,
    ) -> None:
        """An approval is named by itself or by its key. `draft` is an edit: a whole new draft."""
        if rule and (draft is not None or answers):
            raise ValueError("A rule neither edits a draft nor answers a form.")
        with self._changed:
            stored = self._pending(approval)
            if draft is not None:
                stored.edit(draft)
            actor = stored.policy_actor if rule else approvals.person(by)
            self._end(stored, "approved", actor, comment, answers, rule=rule)

    def reject(
        self,
        approval: Approval | str,
        comment: str = "",
        *,
        reason: str | None = None,
        by: str = "reviewer-1",
        rule: str | None = None,
    ) -> None:
        if rule and reason:
            raise ValueError("A rule gives no reason. Give it a comment.")
        with self._changed:
            stored = self._pending(approval)
            actor = stored.policy_actor if rule else approvals.person(by)
            self._end(stored, "rejected", actor, comment, rule=rule, reason=reason)

    def request_changes(
        self, approval: Approval | str, comment: str = "", *, by: str = "reviewer-1"
    ) -> None:
        with self._changed:
            stored = self._pending(approval)
            if not stored.body["revisable"]:
                raise approvals.invalid("/action", "This approval is not revisable.")
            self._end(stored, "changes_requested", approvals.person(by), comment)

    def expire(self, approval: Approval | str) -> None:
        with self._changed:
            stored = self._pending(approval)
            self._end(stored, "expired", stored.policy_actor)

    def outdate(self, approval: Approval | str) -> None:
        """Moves its decision back by more than its `valid_for`, so that it is too old to use."""
        with self._changed:
            stored = self._named(approval)
            if stored.body["status"] != "approved" or stored.body["valid_for"] is None:
                raise ValueError("Only an approval that is approved and has `valid_for` gets old.")
            age = timedelta(seconds=stored.body["valid_for"] + 1)
            stored.body["decision"]["decided_at"] = approvals.stamp(-age)

    def erase(self, approval: Approval | str) -> None:
        """As `waypost erase` does, to one that has ended."""
        with self._changed:
            uses.refuse_pending(stored := self._named(approval))
            if not stored.body["erased_at"]:
                stored.erase()

    def _named(self, approval: Approval | str) -> StoredApproval:
        key = approval if isinstance(approval, str) else approval.key
        if not (found := self._matching({"key": key})):
            raise NotFound(f"Nothing has been asked under the key {key!r}.", 404, "not_found")
        return found[0]

    def _pending(self, approval: Approval | str) -> StoredApproval:
        stored = self._named(approval)
        if (status := stored.body["status"]) != "pending":
            raise Conflict(f"{stored.body['key']!r} is already {status}.", 409, "already_ended")
        return stored

    def _end(self, stored: StoredApproval, *ending: Any, **why: Any) -> None:
        stored.end(*ending, **why)
        self._changed.notify_all()

    def _matching(self, query: Json) -> list[StoredApproval]:
        return filters.matching(reversed(self._by_id.values()), query)

    def _answer(self, request: httpx.Request) -> httpx.Response:
        with self._changed:
            try:
                answer = self._route(request)
                if isinstance(answer, bytes):
                    return httpx.Response(200, content=answer)
                content = exact.dumps(answer)
            except Refused as refusal:
                return _as_problem(refusal)
        return httpx.Response(200, content=content, headers={"Content-Type": "application/json"})

    def _route(self, request: httpx.Request) -> Json | bytes:
        query, path = dict(request.url.params), request.url.path.removeprefix("/api/v1/")
        if path == "files":
            return self._files.upload(query["name"], request.content)
        body = exact.loads(request.content or "{}")
        values.check(body, numbers=Decimal)
        match request.method, path.split("/"):
            case "POST", ["approvals"]:
                return self._register(body).body
            case "GET", ["approvals"]:
                return self._page(query)
            case "GET", ["approvals", id, "files", file_id] if id in self._by_id:
                return self._files.download(self._by_id[id], file_id)
            case _, ["audit", *_] | ["approvals", _, "evidence"]:
                raise NotImplementedError("The stand-in has no audit log.")
            case _, ["approvals", id, *action] if id in self._by_id:
                wait = float(query.get("wait", 0))
                return self._act(self._by_id[id], "/".join(action), body, wait)
            case _, ["runs", *_]:
                raise NotImplementedError("The stand-in has no runs. Rehearse a flow instead.")
        raise NotFound("There is no such approval.", 404, "not_found")

    def _page(self, query: dict[str, str]) -> Json:
        """The cursor counts from the oldest, so that new approvals do not move it."""
        limit, cursor = int(query.pop("limit")), int(query.pop("cursor", len(self._by_id)))
        if limit < 1:
            raise approvals.invalid("/limit", "Must be at least 1.")
        older = list(self._by_id.values())[:cursor]
        found, following = filters.matching(reversed(older), query), None
        if len(found) > limit:
            rest = {**query, "limit": limit, "cursor": older.index(found[limit - 1])}
            following = f"{URL}/api/v1/approvals?{urlencode(rest)}"
        return {"results": [each.body for each in found[:limit]], "next": following}

    def _register(self, body: Json) -> StoredApproval:
        request = {name: value for name, value in body.items() if value is not None}
        files = self._files.describe(request.get("attachments", []))
        new = StoredApproval(request, files, self._service)
        for earlier in self._matching({"key": request["key"]}):
            earlier.refuse_if_erased()
            if not exact.same(earlier.request, request):
                detail = "This key was registered with a different body."
                raise KeyReused(f"/key: {detail}", 422, "key_reused", {"/key": detail})
            return earlier
        if "revises" in request:
            self._check_revision(new)
        self._by_id[new.id] = new
        if self.on_ask:
            self.on_ask(_copy_of(new))
        return new

    def _check_revision(self, new: StoredApproval) -> None:
        earlier = self._by_id.get(str(new.body["revises"]))
        if earlier is not None:
            earlier.refuse_if_erased()
        if earlier is None:
            detail = "This service has no such approval."
        elif (status := earlier.body["status"]) in ("pending", "approved"):
            detail = f"That approval is {status}, so there is nothing to revise."
        elif earlier.policy != new.policy:
            detail = "A revision must have the same policy as the approval that it revises."
        elif any(each.body["revises"] == earlier.id for each in self._by_id.values()):
            detail = "That approval has already been revised."
        else:
            return
        raise approvals.invalid("/revises", detail)

    def _act(self, stored: StoredApproval, action: str, body: Json, wait: float) -> Json:
        if action == "events":
            return {"results": stored.events, "next": None}
        if action in ("receipt", "redeem"):
            stored.refuse_if_erased()
        if action == "receipt":
            return receipts.of(stored, self._key)
        if action == "ack":
            warnings = uses.acknowledge(stored, body)
            return {**stored.body, "warnings": warnings}
        if action == "redeem":
            uses.redeem(stored, body["by"], body.get("data"))
        if action == "cancel" and stored.body["decision"] is None:
            self._end(stored, "cancelled", stored.service, body.get("comment", ""))
        self._changed.wait_for(lambda: stored.body["decision"], min(wait, _LONGEST_HOLD_SECONDS))
        return stored.body


def _as_problem(refusal: Refused) -> httpx.Response:
    errors = [{"pointer": pointer, "detail": detail} for pointer, detail in refusal.errors.items()]
    problem = {"code": refusal.code, "detail": str(refusal), "errors": errors}
    headers = {"Content-Type": "application/problem+json"}
    return httpx.Response(refusal.status, json=problem, headers=headers)


def _copy_of(stored: StoredApproval) -> Approval:
    return Approval.from_json(json.loads(exact.dumps(stored.body), parse_float=_fraction))


def _fraction(spelling: str) -> float | Decimal:
    """A float if one could have been sent, and otherwise every digit."""
    return float(spelling) if repr(float(spelling)) == spelling else exact.Numeral(spelling)
