"""The service and its reviewers. They write down all that they send and are told."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from chaos.api import Answer, Api
from chaos.evidence import RUN_ENDINGS, Ballot, Evidence, Json
from chaos.outlines import REFUND_FLOW
from chaos.plan import Case, Move
from chaos.waiting import LONGEST_WAIT, until, within

T = TypeVar("T")


class Clients:
    """An approval or a run that has vanished is left alone here, for the checker to find."""

    def __init__(self, api: Api, evidence: Evidence, target_origin: str) -> None:
        self._api, self._evidence, self._target_origin = api, evidence, target_origin

    def race(
        self,
        moves: Sequence[Move],
        approval: Json | None,
        run: Json | None = None,
        edit: Json | None = None,
    ) -> None:
        """With a run, a cancellation is of the run. Its approval is None if it has none yet."""

        def make(move: Move) -> None:
            time.sleep(move.after_seconds)
            if move.action == "cancel":
                self.cancel(run or approval or {})
            elif approval:
                self.vote(approval, move, edit if move.action == "approve" else None)

        at_once(make, moves)

    def race_at_gate(
        self, case: Case, run: Json, edit: Callable[[Json], Json] | None = None
    ) -> None:
        gate = self.await_gate(run) if case.awaits_gate and case.moves else None
        self.race(case.moves, gate, run, edit(gate) if edit and gate else None)

    def register(self, case: Case, target_path: str = "/decisions", **fields: Any) -> Json:
        registration = {
            "key": case.key,
            "title": f"Refund {case.key}",
            "draft": f"Dear customer, here is {case.key}. Grüße 👋",
            "deadline": case.deadline,
            "target": {"type": "webhook", "url": self._target_origin + target_path},
        }
        return self._begin("/approvals", case, registration | fields, self._evidence.approvals_told)

    def start_run(self, case: Case, flow: str = REFUND_FLOW, **input: Any) -> Json:
        request = {"flow": flow, "key": case.key, "input": {"deadline": case.deadline, **input}}
        return self._begin("/runs", case, request, self._evidence.runs_told)

    def await_gate(self, run: Json) -> Json | None:
        """The run's latest approval, unless it never gets that far."""

        def has_come_to_rest() -> Answer | None:
            answer = self._api.call("GET", f"/runs/{run['id']}")
            is_at_rest = answer.status != 200 or answer.body["status"] in ("waiting", *RUN_ENDINGS)
            return answer if is_at_rest else None

        if answer := within(LONGEST_WAIT, has_come_to_rest, pause=0.4):
            _note(answer, self._evidence.runs_told)
        gates: list[Json] = self._api.expect("GET", f"/approvals?run={run['id']}")["results"]
        self._evidence.approvals_told.extend(gates)
        return gates[0] if gates else None

    def read(self, approval: Json) -> Json:
        answer = self._api.call("GET", f"/approvals/{approval['id']}")
        _note(answer, self._evidence.approvals_told)
        return answer.body if answer.status == 200 else approval

    def await_ending(self, approval_id: str) -> None:
        path = f"/approvals/{approval_id}?wait=30"
        until("an approval to end", lambda: self._api.expect("GET", path)["decision"])

    def vote(self, approval: Json, move: Move, edit: Json | None = None) -> Answer:
        id, draft_hash, sent_at = approval["id"], approval["draft_hash"], time.monotonic()
        vote = {"action": move.action, "draft_hash": draft_hash} | ({"draft": edit} if edit else {})
        answer = self._api.call("POST", f"/approvals/{id}/votes", vote, by=move.person)
        draft = edit or approval["current_draft"]
        self._evidence.ballots.append(
            Ballot(id, move.person, move.action, draft, sent_at, answer.status, answer.failed_at)
        )
        _note(answer, self._evidence.approvals_told)
        return answer

    def cancel(self, subject: Json) -> None:
        self._evidence.cancelled.add(subject["id"])
        is_run = "flow" in subject
        route = "runs" if is_run else "approvals"
        answer = self._api.call("POST", f"/{route}/{subject['id']}/cancel")
        _note(answer, self._evidence.runs_told if is_run else self._evidence.approvals_told)

    def _begin(self, path: str, case: Case, body: Json, told: list[Json]) -> Json:
        subjects = {"subjects": [case.subject]} if case.subject else {}
        told.append(begun := self._api.expect("POST", path, {**body, **subjects}))
        if case.subject:
            self._evidence.subjects.setdefault(case.subject, []).append(begun)
        return begun


def at_once(act: Callable[[T], object], racers: Sequence[T]) -> None:
    with ThreadPoolExecutor() as threads:
        list(threads.map(act, racers))


def _note(answer: Answer, told: list[Json]) -> None:
    if answer.status == 200:
        told.append(answer.body)
