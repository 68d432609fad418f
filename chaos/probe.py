"""Finding out, apart from Waypost's own heartbeats, when a reviewer could have voted."""

import threading
import time
from collections.abc import Sequence
from contextlib import suppress

from chaos.api import Api
from chaos.clients import Clients
from chaos.evidence import Evidence, Json
from chaos.plan import REVIEWERS, Case
from chaos.policies import PROBE_POLICY
from chaos.waiting import Stalled

_PAUSE_SECONDS = 1


class Probe:
    """Renews a claim on each server. As a vote does, that takes a request thread and a write."""

    def __init__(
        self, api: Api, clients: Clients, evidence: Evidence, ports: Sequence[int]
    ) -> None:
        self._api, self._clients, self._evidence, self._ports = api, clients, evidence, ports
        self._approval: Json | None = None
        self._lock, self._stopped = threading.Lock(), threading.Event()

    def start(self) -> None:
        """It may be called again."""
        with self._lock:
            if self._approval:
                return
            self._approval = self._clients.register(Case("probe", "probe"), policy=PROBE_POLICY)
        for port in self._ports:
            threading.Thread(target=self._renew, args=(self._approval, port), daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()
        if self._approval:
            self._clients.cancel(self._approval)

    def _renew(self, approval: Json, port: int) -> None:
        path = f"/approvals/{approval['id']}/claim"
        with suppress(Stalled):
            while not self._stopped.wait(_PAUSE_SECONDS):
                answer = self._api.attempt("POST", path, by=REVIEWERS[0], port=port)
                if answer and answer.status == 200:
                    self._evidence.answered_at.append(time.monotonic())
