"""A local run as a target of the outbox: delivering a decision gives it to the planner."""

from collections.abc import Mapping
from typing import Any, Literal
from uuid import UUID

from approvals import jsontext
from approvals.delivery.attempts import Attempt, Parcel, Result
from approvals.delivery.targets import Target
from approvals.models import Service
from runs.connections import in_database
from runs.definition.outline import Outline
from runs.engine import catalog
from runs.engine.turns import taking_turn
from runs.models import Run
from runs.planner import events, rounds


class RunTarget(Target):
    type: Literal["run"] = "run"
    run: str
    step: str
    gate: str

    @property
    def origin(self) -> str:
        return "waypost"

    @property
    def page(self) -> str:
        return f"/runs/{self.run}"

    def warning_about_changes(self) -> str | None:
        return rounds.warning_about_changes(self._outline(), self.step)

    def goes_on_after(self, outcome: str) -> bool:
        return self._outline().nodes[self.step.rpartition("/")[2]].goes_on_after(outcome)

    def _outline(self) -> Outline:
        return catalog.outline(Run.objects.values_list("flow_id", flat=True).get(pk=self.run))

    def authorize(self, service: Service) -> None:
        """Only the engine can name this kind of target."""

    def send(self, parcel: Parcel) -> Attempt:
        decision = jsontext.loads(parcel.body.decode())
        in_database(lambda: self._resume(decision), locks_a_run=True).result()
        return Attempt(Result.ACCEPTED)

    def _resume(self, decision: Mapping[str, Any]) -> None:
        with taking_turn(UUID(self.run)) as turn:
            events.decided(turn, turn.ledger.get(self.step), self.gate, decision)
