"""The one gate, for every transport. It sees each message in both directions."""

import asyncio
import time
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import partial
from typing import Any, Protocol
from uuid import uuid4

from waypost_client import exact
from waypost_client.errors import WaypostError
from waypost_client.exchanging import logger
from waypost_client.mcp import jsonrpc
from waypost_client.mcp.approver import Approver
from waypost_client.mcp.catalog import Catalog
from waypost_client.mcp.executions import Execution, Executions, round_of
from waypost_client.mcp.jsonrpc import CALL, Id, Malformed, Message, NoAnswer, member
from waypost_client.mcp.recent import Recent
from waypost_client.records import Json
from waypost_client.tools import messages, permits
from waypost_client.tools.calls import ToolCall
from waypost_client.tools.permits import NotRun, Permit

MOST_HELD = 1000
_MOST_SENT = 10_000
_LONGEST_CALL = 2 * 2**20
_LIST_WITHIN_SECONDS = 2, 10
_PROGRESS_EVERY_SECONDS = 1
_KEEP_ALIVE_EVERY_SECONDS = 15
# The ids of the gateway's own requests begin so. A gateway behind this one has another prefix.
_OWN_IDS = f"waypost-{uuid4().hex[:8]}-"
_MAY_HAVE_RUN = "The call may have had its effect. Check that before you call it again."

# An id or a progress token, with its session or else its link.
_Key = tuple[object, Id | None]


class Link(Protocol):
    """The way to one client, and the way that its messages take to the server."""

    # Requests' ids are unique within a session. Without one, they are unique within this link.
    session: str | None

    async def to_server(self, message: Message) -> None:
        """Raises `NoAnswer`. Whatever comes back goes through `Gate.from_server`."""

    async def to_client(self, raw: bytes) -> None: ...

    async def keep_alive(self) -> None: ...


@dataclass(frozen=True)
class Settings:
    name: str
    scope: str
    passed: Collection[str] = ()
    policy: str | None = None
    valid_for: str | float = permits.VALID_FOR
    is_editable: bool = False


@dataclass
class _Request:
    """One that has no answer yet."""

    message: Message
    link: Link
    execution: Execution | None = None
    # How many progress notifications the gateway has sent for it.
    progress: int = 0
    # For one of the gateway's own.
    result: asyncio.Future[Json] | None = None

    @property
    def token(self) -> Id | None:
        return jsonrpc.as_id(self.message.meta.get("progressToken"))


class Gate:
    def __init__(self, settings: Settings, approver: Approver) -> None:
        self._settings, self._approver = settings, approver
        self._catalog, self._executions = Catalog(), Executions(approver)
        self._held: dict[_Key, tuple[_Request, asyncio.Task[Any]]] = {}
        self._sent: Recent[_Key, _Request] = Recent(_MOST_SENT)
        self._by_token: Recent[_Key, _Request] = Recent(MOST_HELD)

    async def from_client(self, message: Message, link: Link) -> None:
        """Give each message its own task, which is cancelled if its client stops waiting.

        Raises `Malformed`.
        """
        if message.id is None:
            return await self._notify(message, link)
        key, request = _key(link, message.id), _Request(message, link)
        if key in self._held or key in self._sent:
            # With its id, the client would take this for the answer to the earlier request.
            raise Malformed(f"The id {message.id!r} belongs to a request that is still open.")
        if message.method == CALL and message.params["name"] not in self._settings.passed:
            if refusal := await self._hold(key, request):
                return await link.to_client(self._executions.refusal(message, refusal))
        elif answer := self._executions.about_refused_task(message):
            return await link.to_client(answer)
        else:
            request.execution = self._executions.of_task(message)
        self._sent[key] = request
        try:
            await link.to_server(request.message)
        except Exception as error:
            cause = _as_no_answer(error)
            if answer := self.give_up(link, message.id, cause):
                await link.to_client(answer)

    def from_server(self, raw: bytes, link: Link) -> bytes | None:
        """The message as the client gets it. None for an answer to the gateway itself."""
        body = jsonrpc.skim(raw)
        if body.get("method") == "notifications/tools/list_changed":
            self._catalog.forget()
        elif body.get("method") == "notifications/progress":
            token = jsonrpc.as_id(member(body, "params").get("progressToken"))
            if request := self._by_token.get(_key(link, token)):
                return _after_own_progress(raw, request.progress)
        elif "method" not in body:
            return self._answered(raw, body, link)
        return raw

    def is_open(self, link: Link, id: Id | None) -> bool:
        return _key(link, id) in self._sent

    def is_running(self, link: Link, id: Id | None) -> bool:
        """Whether it is an approved call that has no answer yet."""
        request = self._sent.get(_key(link, id))
        return bool(request and request.execution)

    def give_up(self, link: Link, id: Id | None, cause: NoAnswer) -> bytes | None:
        """For a request that the server will not answer. Gives the answer for its client."""
        if (request := self._take(link, id)) is None or request.result:
            return None
        if request.message.method == CALL and request.execution:
            self._executions.failed(request.execution, str(cause))
        if cause.error:
            return jsonrpc.written(id=id, error=cause.error)
        if request.message.method == CALL:
            return self._executions.refusal(request.message, f"{cause} {_MAY_HAVE_RUN}")
        return jsonrpc.error(id, str(cause))

    def stop_holding(self, why: str, session: str | None = None) -> list[bytes]:
        """Ends the waits of one session, or all. Gives the answers for their client."""
        keys = [key for key, (it, _) in self._held.items() if session in (None, it.link.session)]
        text = f"This call was not run. {why}"
        return [self._executions.refusal(self._release(key).message, text) for key in keys]

    def give_up_all(self, cause: NoAnswer) -> list[bytes]:
        answers = [self.give_up(it.link, it.message.id, cause) for it in list(self._sent.values())]
        return self.stop_holding(str(cause)) + [answer for answer in answers if answer]

    async def close(self) -> None:
        self.give_up_all(NoAnswer("The gateway stopped before the server answered."))
        self._executions.close()
        await self._approver.close()

    async def tool_of(self, call: Message, link: Link) -> Json:
        """The server's entry for the tool that is called."""
        shortest, longest = _LIST_WITHIN_SECONDS
        seconds = min(max(shortest, self._approver.hold / 2), longest)
        lister = partial(self._list, call, link)
        return await self._catalog.find(call.params["name"], lister, seconds)

    # From the client

    async def _notify(self, message: Message, link: Link) -> None:
        if message.method == jsonrpc.CANCELLED:
            id = jsonrpc.as_id(message.params.get("requestId"))
            # Clients without a session cannot be told apart. Stopping a call too many is safe.
            held = [
                key
                for key, (request, _) in self._held.items()
                if (request.link.session, request.message.id) == (link.session, id)
            ]
            for key in held:
                self._release(key)
            if held and link.session:
                return
            # The server may still answer an approved call, and that answer is what to report.
            if not self.is_running(link, id):
                self._take(link, id)
        await link.to_server(message)

    def _release(self, key: _Key) -> _Request:
        request, task = self._held.pop(key)
        task.cancel()
        return request

    async def _hold(self, key: _Key, request: _Request) -> str | None:
        """Makes the request ready to be sent, or gives the reason why it must not be."""
        if len(self._held) >= MOST_HELD:
            return f"This call was not run, because {MOST_HELD} calls are waiting. Try again later."
        task = asyncio.current_task()
        assert task is not None
        self._held[key] = request, task
        try:
            request.execution = await self._admit(request)
        except NotRun as refusal:
            return str(refusal)
        except Exception as error:
            if not isinstance(error, WaypostError):
                logger.exception("A call could not be held.")
            return messages.failed(error)
        finally:
            if self._held.get(key, (None,))[0] is request:
                del self._held[key]
        request.message = _as_approved(request.message, request.execution.permit)
        if request.progress:
            self._by_token[_key(request.link, request.token)] = request
        return None

    async def _admit(self, request: _Request) -> Execution:
        since, message, settings = time.monotonic(), request.message, self._settings
        if len(message.raw) > _LONGEST_CALL:
            raise WaypostError("Its arguments are too large: Waypost takes up to 2 MB.")
        call = ToolCall(message.params["name"], member(message.params, "arguments"), settings.name)
        name = permits.name_of(call, settings.scope)
        if execution := self._executions.take_round(name, message):
            return execution
        tool = await self.tool_of(message, request.link)
        schema = member(tool, "inputSchema") or None
        if fault := jsonrpc.ambiguous(call.arguments, schema):
            raise WaypostError(fault)
        call = replace(call, description=str(tool.get("description") or ""), schema=schema)
        # A round that no approved call awaits is a call of its own, and never uses another's.
        given = round_of(message)
        scope = [settings.scope, given] if given else settings.scope
        fields = {
            "policy": settings.policy,
            "valid_for": settings.valid_for,
            "editable": settings.is_editable and schema is not None,
            "context": _about_round(given) if given else None,
        }
        progress = asyncio.create_task(self._show_progress(request, call, scope))
        try:
            return Execution(name, await self._approver.permit(call, scope, fields, since))
        finally:
            progress.cancel()

    async def _show_progress(self, request: _Request, call: ToolCall, scope: object) -> None:
        name = permits.name_of(call, scope)
        while True:
            is_wanted = request.token is not None
            await asyncio.sleep(_PROGRESS_EVERY_SECONDS if is_wanted else _KEEP_ALIVE_EVERY_SECONDS)
            if not is_wanted:
                await request.link.keep_alive()
            elif (approval := self._approver.pending(name)) is not None:
                params = {
                    "progressToken": request.token,
                    "progress": request.progress,
                    "message": f"Waiting for approval at {approval.url}",
                }
                request.progress += 1
                await request.link.to_client(
                    jsonrpc.written(method="notifications/progress", params=params)
                )

    async def _list(self, call: Message, link: Link, params: Json) -> Json:
        """In the name of the client that calls, which from 2026-07-28 each request must give."""
        meta = {
            key: it for key, it in call.meta.items() if key.startswith("io.modelcontextprotocol/")
        }
        params = {**params, "_meta": meta} if call.version else params
        body = {"id": f"{_OWN_IDS}{uuid4().hex}", "method": "tools/list", "params": params}
        message = Message(jsonrpc.written(**body), body, is_own=True)
        result: asyncio.Future[Json] = asyncio.Future()
        self._sent[_key(link, message.id)] = _Request(message, link, result=result)
        try:
            await link.to_server(message)
            return await result
        finally:
            self._take(link, message.id)

    # From the server

    def _answered(self, raw: bytes, answer: Json, link: Link) -> bytes | None:
        id = jsonrpc.as_id(answer.get("id"))
        request = self._take(link, id)
        if isinstance(id, str) and id.startswith(_OWN_IDS):
            if request and request.result and not request.result.done():
                request.result.set_result(_exact_result(raw))
            return None
        if request and request.execution:
            return self._executions.answered(request.execution, request.message, raw, answer)
        if request and request.message.method == "tools/list":
            self._catalog.learn(_exact_result(raw))
        return raw

    def _take(self, link: Link, id: Id | None) -> _Request | None:
        request = self._sent.pop(_key(link, id), None)
        if request and request.progress:
            self._by_token.pop(_key(link, request.token), None)
        return request


def _key(link: Link, id: Id | None) -> _Key:
    return link.session or link, id


def _as_no_answer(error: Exception) -> NoAnswer:
    """Even a fault of the gateway's must not leave a client waiting."""
    if isinstance(error, NoAnswer):
        return error
    logger.exception("A request could not be relayed.")
    return NoAnswer(f"The gateway could not relay it ({type(error).__name__}).")


def _about_round(given: Json) -> str:
    return (
        "The client says that this continues an earlier call, but the gateway knows of none. "
        f"The server will also get this:\n\n    {exact.dumps(given)}"
    )


def _as_approved(call: Message, permit: Permit) -> Message:
    """Written anew, so that the server reads what the reviewer read."""
    params = dict(call.params)
    if permit.call.arguments or params.get("arguments"):
        params["arguments"] = permit.call.arguments
    body = {**call.body, "params": params}
    return Message(exact.dumps(body).encode(), body, is_edited=bool(permit.note))


def _exact_result(raw: bytes) -> Json:
    """A schema's bounds must keep their digits."""
    try:
        return member(exact.loads(raw), "result")
    except ValueError:
        return member(jsonrpc.skim(raw), "result")


def _after_own_progress(raw: bytes, sent: int) -> bytes:
    """Progress must only increase, and the server counts from its own start."""
    with suppress(ValueError, ArithmeticError):
        body = exact.loads(raw)
        for name in ("progress", "total"):
            if isinstance(body["params"].get(name), int | Decimal):
                body["params"][name] += sent
        return jsonrpc.written(**body)
    return raw
