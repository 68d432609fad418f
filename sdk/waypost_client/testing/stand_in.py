"""The stand-in's two faces: the reviewer's, for the test, and the API, for the code under test."""

import asyncio
import json
import threading
from collections.abc import Callable
from typing import Any

import httpx

from waypost_client import values
from waypost_client.clients import AsyncClient, Client
from waypost_client.errors import Conflict, KeyReused, NotFound, Refused
from waypost_client.records import Approval, Json
from waypost_client.testing import approvals, filters
from waypost_client.testing.approvals import SERVICE, URL, StoredApproval

# A poll is let go this soon, so that no thread outlives a test that cancels its wait.
_LONGEST_HOLD_SECONDS = 0.1


class FakeWaypost:
    """`on_ask` is called with each new approval, so that it can decide before the caller waits.

    It knows approvals, not runs. It has no policies and no clock: one vote decides, a deadline
    passes only by `expire`, and a rule decides only when `approve` or `reject` names one. Done in
    `on_ask`, that is in the answer to the registration, as on the server.
    """

    def __init__(self, on_ask: Callable[[Approval], object] | None = None) -> None:
        self.on_ask = on_ask
        self._by_id: dict[str, StoredApproval] = {}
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

    def _pending(self, approval: Approval | str) -> StoredApproval:
        key = approval if isinstance(approval, str) else approval.key
        if not (found := self._matching({"key": key})):
            raise NotFound(f"Nothing has been asked under the key {key!r}.", 404, "not_found")
        if found[0].body["decision"]:
            raise Conflict(f"{key!r} is already {found[0].body['status']}.", 409, "already_ended")
        return found[0]

    def _end(self, stored: StoredApproval, *ending: Any, **why: Any) -> None:
        stored.end(*ending, **why)
        self._changed.notify_all()

    def _matching(self, query: Json) -> list[StoredApproval]:
        return filters.matching(reversed(self._by_id.values()), query)

    def _answer(self, request: httpx.Request) -> httpx.Response:
        with self._changed:
            try:
                return httpx.Response(200, json=self._route(request))
            except Refused as refusal:
                return _as_problem(refusal)

    def _route(self, request: httpx.Request) -> Json:
        query = dict(request.url.params)
        match request.method, request.url.path.removeprefix("/api/v1/").split("/"):
            case "POST", ["approvals"]:
                return self._register(json.loads(request.content)).body
            case "GET", ["approvals"]:
                return {"results": [each.body for each in self._matching(query)], "next": None}
            case _, ["approvals", id, *action] if id in self._by_id:
                return self._act(self._by_id[id], "/".join(action), float(query.get("wait", 0)))
            case _, ["runs", *_]:
                raise NotImplementedError("The stand-in has no runs. Rehearse a flow instead.")
        raise NotFound("There is no such approval.", 404, "not_found")

    def _register(self, body: Json) -> StoredApproval:
        values.check(body)
        request = {name: value for name, value in body.items() if value is not None}
        new = StoredApproval(request)
        for earlier in self._matching({"key": request["key"]}):
            if json.dumps(earlier.request, sort_keys=True) != json.dumps(request, sort_keys=True):
                detail = "This key was registered with a different body."
                raise KeyReused(f"/key: {detail}", 422, "key_reused", {"/key": detail})
            return earlier
        self._by_id[new.id] = new
        if self.on_ask:
            self.on_ask(_copy_of(new))
        return new

    def _act(self, stored: StoredApproval, action: str, wait: float) -> Json:
        has_ended = stored.body["decision"] is not None
        if action == "events":
            return {"results": stored.events, "next": None}
        if action == "cancel" and not has_ended:
            self._end(stored, "cancelled", SERVICE)
        if action == "ack" and not has_ended:
            raise Conflict("This approval is still pending.", 409, "still_pending")
        if action == "ack" and stored.events[-1]["type"] != "delivery.acknowledged":
            stored.record("delivery.acknowledged", SERVICE)
        self._changed.wait_for(lambda: stored.body["decision"], min(wait, _LONGEST_HOLD_SECONDS))
        return stored.body


def _as_problem(refusal: Refused) -> httpx.Response:
    errors = [{"pointer": pointer, "detail": detail} for pointer, detail in refusal.errors.items()]
    problem = {"code": refusal.code, "detail": str(refusal), "errors": errors}
    headers = {"Content-Type": "application/problem+json"}
    return httpx.Response(refusal.status, json=problem, headers=headers)


def _copy_of(stored: StoredApproval) -> Approval:
    return Approval.from_json(json.loads(json.dumps(stored.body)))
