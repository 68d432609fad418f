"""The peer: the same cycle and the same flow in DBOS, behind a bare ASGI handler.

It answers on Waypost's paths, so that one client drives both. It has no authentication, no policy
and no audit trail to pay for.
"""

import asyncio
import gc
import json
import os
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from typing import Any

import urllib3
from dbos import DBOS, SetWorkflowID
from standardwebhooks.webhooks import Webhook

Message = dict[str, Any]

_A_DAY = 24 * 3600
_connections = urllib3.PoolManager(maxsize=16)
_threads = ThreadPoolExecutor(16)


@DBOS.step(retries_allowed=True)
def deliver(url: str, decision: dict[str, Any]) -> None:
    body, now = json.dumps(decision), datetime.now(UTC)
    signer = Webhook(os.environ["PEER_WEBHOOK_SECRET"])
    headers = {
        "webhook-id": decision["approval_id"],
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": signer.sign(decision["approval_id"], now, body),
    }
    status = _connections.request("POST", url, body=body, headers=headers).status
    if status != 200:
        raise RuntimeError(f"The receiver answered {status}.")


@DBOS.workflow()
def approval(registration: dict[str, Any]) -> None:
    ballot = DBOS.recv("vote", timeout_seconds=_A_DAY)
    decision = {
        "approval_id": DBOS.workflow_id,
        "approved": ballot is not None and ballot["action"] == "approve",
        "draft": registration["draft"],
    }
    deliver(registration["target"]["url"], decision)


@DBOS.step()
def nothing() -> None:
    pass


@DBOS.workflow()
def ten_steps() -> None:
    for _ in range(10):
        nothing()


def answer(path: list[str], body: Any) -> dict[str, Any]:
    match path:
        case ["api", "v1", "approvals"]:
            with SetWorkflowID(body["key"]):
                DBOS.start_workflow(approval, body)
            return {"id": body["key"], "key": body["key"], "draft_hash": ""}
        case ["api", "v1", "approvals", approval_id, "votes"]:
            DBOS.send(approval_id, body, "vote")
            return {}
        case ["api", "v1", "runs"]:
            with SetWorkflowID(body["key"]):
                ten_steps()
            return {"status": "completed"}
    return {}


def launch(tuned_workers: int) -> None:
    """Tuned, it has what `waypost serve` does for its own process, and any server could."""
    if tuned_workers:
        # Imported here, or the stock peer would search Django for garbage too.
        from approvals.work import cores
        from approvals.work.threads import take_turns

        take_turns()
        cores.share_among(tuned_workers)
        cores.take_one()
    DBOS(config={"name": "peer", "system_database_url": os.environ["DATABASE_URL"]})
    DBOS.launch()
    if tuned_workers:
        gc.freeze()


async def application(
    scope: Message,
    receive: Callable[[], Awaitable[Message]],
    send: Callable[[Message], Awaitable[None]],
) -> None:
    if scope["type"] == "lifespan":
        await receive()
        launch(int(os.environ["PEER_TUNED_WORKERS"]))
        await send({"type": "lifespan.startup.complete"})
        await receive()
        return
    message = await receive()
    content = message["body"]
    while message.get("more_body"):
        message = await receive()
        content += message["body"]
    path, body = scope["path"].strip("/").split("/"), json.loads(content or "null")
    result = json.dumps(await asyncio.wrap_future(_threads.submit(answer, path, body))).encode()
    headers = [(b"content-length", b"%d" % len(result))]
    await send({"type": "http.response.start", "status": 200, "headers": headers})
    await send({"type": "http.response.body", "body": result})
