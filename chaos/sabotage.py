"""Breaking each promise on purpose in the running system, to show that the checker can fail.

Each stages an approval or a run of its own, changes a row by SQL, and gives the id to be caught.
"""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from uuid import uuid4

from chaos.clients import Clients
from chaos.evidence import AFTER_GATE, BEFORE_GATE, GATE, Evidence, Json
from chaos.plan import Case, Move
from chaos.waiting import Stalled, until
from chaos.witness import BROKEN_PATH


@dataclass(frozen=True)
class Saboteur:
    clients: Clients
    evidence: Evidence
    tamper: Callable[[str], None]

    def drop_delivery(self) -> str:
        """It leaves the outbox as delivered, though its target has only ever failed."""
        approval = self.clients.register(Case(uuid4().hex, is_run=False), BROKEN_PATH)
        self.clients.vote(approval, Move("approve"))
        self.tamper(
            "UPDATE approvals_delivery SET status = 'delivered', due_at = NULL, lease_token = NULL "
            f"WHERE approval_id = '{approval['id']}'"
        )
        return str(approval["id"])

    def rewrite_decision(self) -> str:
        approval = self._approval()
        self.clients.vote(approval, Move("approve"))
        self.tamper(
            "UPDATE approvals_approval SET decision_text = replace(decision_text, 'Dear', 'Hi') "
            f"WHERE id = '{approval['id']}'"
        )
        return str(approval["id"])

    def expire_early(self) -> str:
        id = str(self._approval()["id"])
        now = datetime.now(UTC).isoformat(" ")
        self.tamper(
            f"UPDATE approvals_approval SET deadline_at = '{now}', due_at = '{now}' "
            f"WHERE id = '{id}'"
        )
        self.clients.await_ending(id)
        return id

    def pass_gate(self) -> str:
        """The decision of another approval goes to the run, whose own is then rejected."""
        gate, other = self._gate(), self._approval()
        self.tamper(
            "UPDATE approvals_approval SET target = "
            f"(SELECT target FROM approvals_approval WHERE id = '{gate['id']}') "
            f"WHERE id = '{other['id']}'"
        )
        self.clients.vote(other, Move("approve"))
        until("the gate to be passed", lambda: self._calls(gate["run"], AFTER_GATE[0]))
        self.clients.vote(gate, Move("reject"))
        return str(gate["run"])

    def erase_checkpoint(self) -> str:
        run, step = str(self._gate()["run"]), BEFORE_GATE[0]
        before = self._calls(run, step)
        self.tamper(
            "UPDATE runs_storedcheckpoint SET status = 'due', due_at = began_at, result = NULL "
            f"WHERE run_id = '{run}' AND name = '{step}'"
        )
        until("the step to run again", lambda: self._calls(run, step) > before)
        return run

    def strand_run(self) -> str:
        """The run forgets what it waits for, and so ignores the decision."""
        gate = self._gate()
        self.tamper(
            "UPDATE runs_storedcheckpoint SET gates = '[]' "
            f"WHERE run_id = '{gate['run']}' AND name = '{GATE}'"
        )
        self.clients.vote(gate, Move("approve"))
        return str(gate["run"])

    def change_actor(self) -> str:
        approval = self._approval()
        self.clients.vote(approval, Move("approve"))
        self.tamper(
            "UPDATE approvals_event SET actor = replace(actor, 'finance', 'support') "
            f"WHERE approval_id = '{approval['id']}' AND type = 'approval.voted'"
        )
        return str(approval["id"])

    def _approval(self) -> Json:
        return self.clients.register(Case(uuid4().hex, is_run=False))

    def _gate(self) -> Json:
        if gate := self.clients.await_gate(self.clients.start_run(Case(uuid4().hex, is_run=True))):
            return gate
        raise Stalled("A run that was to be sabotaged never reached its gate.")

    def _calls(self, run: str, step: str) -> int:
        return sum((call.run, call.step) == (run, step) for call in self.evidence.executions)


@dataclass(frozen=True)
class Sabotage:
    commit: Callable[[Saboteur], str]
    caught_by: str


SABOTAGES = {
    "drop-delivery": Sabotage(Saboteur.drop_delivery, "lost decision"),
    "rewrite-decision": Sabotage(Saboteur.rewrite_decision, "second or different decision"),
    "expire-early": Sabotage(Saboteur.expire_early, "made-up decision"),
    "pass-gate": Sabotage(Saboteur.pass_gate, "gate passed unapproved"),
    "erase-checkpoint": Sabotage(Saboteur.erase_checkpoint, "checkpointed step repeated"),
    "strand-run": Sabotage(Saboteur.strand_run, "unfinished and unlisted"),
    "change-actor": Sabotage(Saboteur.change_actor, "record that does not verify"),
}
