"""An approved call, from when it is sent until its result, which may take further requests.

The server may ask the client for input, and the client then calls again: that is a round. Or the
server may answer with a task, whose result the client fetches later.
"""

import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Literal
from uuid import uuid4

from waypost_client import exact
from waypost_client.mcp import jsonrpc
from waypost_client.mcp.approver import Approver
from waypost_client.mcp.jsonrpc import Message, member
from waypost_client.mcp.recent import Recent
from waypost_client.records import Json
from waypost_client.tools.permits import Permit

_REMEMBERED = 1000
_NEXT_ROUND_WITHIN_SECONDS = 3600
_TASK_METHODS = ("tasks/get", "tasks/result", "tasks/cancel")


@dataclass(eq=False)
class Execution:
    # The name of the call as the client made it, before any edit.
    name: str
    permit: Permit
    is_reported: bool = False


def round_of(call: Message) -> Json:
    """What a further round adds to a call. Empty for a first one."""
    given = {name: call.params.get(name) for name in ("requestState", "inputResponses")}
    return {name: value for name, value in given.items() if value is not None}


class Executions:
    def __init__(self, approver: Approver) -> None:
        self._approver = approver
        # Those whose server awaits a round: the state that it gave, and until when it is taken.
        self._rounds: Recent[Execution, tuple[Any, float]] = Recent(_REMEMBERED)
        self._tasks: Recent[str, Execution] = Recent(_REMEMBERED)
        self._refused_tasks: Recent[str, Json] = Recent(_REMEMBERED)

    def take_round(self, name: str, call: Message) -> Execution | None:
        """The one that this call continues. Each request for input allows one further call."""
        if given := round_of(call):
            for execution, (state, until) in self._rounds.items():
                is_same = (execution.name, state) == (name, given.get("requestState"))
                if is_same and time.monotonic() < until:
                    del self._rounds[execution]
                    return execution
        return None

    def of_task(self, request: Message) -> Execution | None:
        return self._tasks.get(_task_asked_about(request))

    def answered(self, execution: Execution, request: Message, raw: bytes, answer: Json) -> bytes:
        """Takes note of the server's answer, and gives it as the client gets it."""
        result = member(answer, "result")
        if request.method in ("tasks/get", "tasks/cancel"):
            return self._polled(execution, raw, result)
        task = result if result.get("resultType") == "task" else member(result, "task")
        if result.get("resultType") == "input_required":
            until = time.monotonic() + _NEXT_ROUND_WITHIN_SECONDS
            if request.method == jsonrpc.CALL:
                self._rounds[execution] = result.get("requestState"), until
        elif "taskId" in task and request.method == jsonrpc.CALL:
            self._tasks[str(task["taskId"])] = execution
        else:
            self._ended(execution, answer)
            return _with_note(raw, execution.permit.note, depth=1)
        return raw

    def failed(self, execution: Execution, why: str) -> None:
        self._report(execution, "failed", why)

    def refusal(self, call: Message, text: str) -> bytes:
        """The answer to a call that did not run. A client that asked for a task must get one."""
        result = jsonrpc.tool_error(call, text)
        if "task" in call.params and not call.version:
            now = datetime.now(UTC).isoformat()
            task_id, times = f"waypost-{uuid4().hex}", {"createdAt": now, "lastUpdatedAt": now}
            # Clients do not fetch the result of a task that has failed, and it has the reason.
            status = {"status": "completed", "statusMessage": text, "ttl": None}
            result["task"] = {"taskId": task_id, **status, **times}
            self._refused_tasks[task_id] = result
        return jsonrpc.written(id=call.id, result=result)

    def about_refused_task(self, request: Message) -> bytes | None:
        """The server has never heard of such a task, so the gateway answers for it."""
        if (result := self._refused_tasks.get(_task_asked_about(request))) is None:
            return None
        wants_result = request.method == "tasks/result"
        return jsonrpc.written(id=request.id, result=result if wants_result else result["task"])

    def close(self) -> None:
        for execution in self._rounds:
            self.failed(execution, "The server asked for input, and the client never gave it.")

    def _polled(self, execution: Execution, raw: bytes, task: Json) -> bytes:
        if "result" in task or "error" in task:
            self._ended(execution, task)
            return _with_note(raw, execution.permit.note, depth=2)
        if task.get("status") in ("failed", "cancelled"):
            self.failed(execution, str(task.get("statusMessage") or f"Its task {task['status']}."))
        return raw

    def _ended(self, execution: Execution, answer: Json) -> None:
        result = member(answer, "result")
        if "result" not in answer:
            self.failed(execution, str(member(answer, "error").get("message", "")))
        elif result.get("isError"):
            texts = (each.get("text") for each in _content(result) if isinstance(each, dict))
            self.failed(execution, "\n".join(each for each in texts if isinstance(each, str)))
        else:
            self._report(execution, "done")

    def _report(
        self, execution: Execution, result: Literal["done", "failed"], detail: str = ""
    ) -> None:
        if not execution.is_reported:
            execution.is_reported = True
            self._approver.report(execution.permit, result, detail)


def _task_asked_about(request: Message) -> str:
    return str(request.params.get("taskId")) if request.method in _TASK_METHODS else ""


def _content(result: Json) -> list[Any]:
    content = result.get("content")
    return content if isinstance(content, list) else []


def _with_note(raw: bytes, note: str, depth: int) -> bytes:
    """The note goes last, since programs read the first block. `depth` counts nested results."""
    if not note:
        return raw
    # An answer that cannot be written again is better without the note than lost.
    with suppress(ValueError, KeyError, TypeError):
        holder = whole = exact.loads(raw)
        for _ in range(depth - 1):
            holder = holder["result"]
        if "result" in holder:
            block = {"type": "text", "text": note}
            holder["result"]["content"] = [*_content(member(holder, "result")), block]
        else:
            holder["error"]["message"] += f"\n{note}"
        return jsonrpc.written(**whole)
    return raw
