"""One cycle: register a 2 KB draft, approve it, and receive the signed decision."""

import time
from dataclasses import dataclass
from typing import Any
from uuid import uuid4

from standardwebhooks.webhooks import Webhook

from benchmarks.client import PATIENCE_SECONDS, Api
from benchmarks.receiver import Receiver

DRAFT = ("We are sorry that your order arrived damaged. " * 50)[:2048]
TITLE = "Refund order"


@dataclass(frozen=True)
class Credentials:
    service_token: str
    reviewer_token: str
    webhook_secret: str


class Client:
    def __init__(self, port: int, credentials: Credentials, receiver: Receiver) -> None:
        self._api = Api(port)
        self._credentials = credentials
        self._receiver = receiver

    def close(self) -> None:
        self._api.close()

    def register(self, **more: Any) -> Any:
        key = uuid4().hex
        target = {"type": "webhook", "url": f"{self._receiver.origin}/{key}"}
        registration = {"key": key, "title": TITLE, "draft": DRAFT, "target": target}
        return self._api.call(self._credentials.service_token, "/approvals", registration | more)

    def approve(self, approval: Any) -> Any:
        ballot = {"action": "approve", "draft_hash": approval["draft_hash"]}
        path = f"/approvals/{approval['id']}/votes"
        return self._api.call(self._credentials.reviewer_token, path, ballot)

    def cycle(self, think_seconds: float = 0) -> float:
        """The seconds from sending the vote to the decision's arrival."""
        approval = self.register()
        arrival = self._receiver.expect(f"/{approval['key']}")
        if think_seconds:
            time.sleep(think_seconds)
        voted_at = time.perf_counter()
        self.approve(approval)
        arrived = arrival.result(PATIENCE_SECONDS)

        decision = Webhook(self._credentials.webhook_secret).verify(arrived.body, arrived.headers)
        if (decision["approval_id"], decision["approved"]) != (approval["id"], True):
            raise RuntimeError(f"The wrong decision arrived: {decision}")
        return arrived.at - voted_at

    def run(self, flow: str) -> Any:
        """Start a run, and wait until it has completed."""
        token = self._credentials.service_token
        run = self._api.call(token, "/runs?wait=60", {"flow": flow, "key": uuid4().hex})
        while run["status"] == "running":
            run = self._api.call(token, f"/runs/{run['id']}?wait=60")
        if run["status"] != "completed":
            raise RuntimeError(f"The run is {run['status']}: {run['error']}")
        return run
