"""The sabotages of approvals and runs."""

import time
from datetime import UTC, datetime
from itertools import count
from uuid import uuid4

from chaos.evidence import Ballot, Json
from chaos.outlines import AFTER_GATE, BEFORE_GATE, BOOKINGS, GATE, REFUND_FLOW, TRIP_FLOW
from chaos.plan import REVIEWERS, Case, Move
from chaos.policies import (
    QUORUM,
    QUORUM_POLICY,
    RULE_POLICY,
    TREASURY,
    VOUCHER_CURRENCY,
    VOUCHERS_FOR_A_CUSTOMER,
)
from chaos.waiting import Stalled, until, within
from chaos.witness import BROKEN_PATH
from chaos.work.approvals import attach, await_silence, download
from chaos.world import World


class Saboteur:
    def __init__(self, world: World) -> None:
        self.world, self.clients, self.evidence = world, world.clients, world.evidence

    def tamper(self, statement: str) -> None:
        if (changed := self.world.installation.tamper(statement)) != 1:
            raise Stalled(f"This changed {changed} rows: {statement}")

    def drop_delivery(self) -> str:
        """It leaves the outbox as delivered, though its target has only ever failed."""
        approval = self.clients.register(Case(uuid4().hex, "approval"), BROKEN_PATH)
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

    def drop_file(self) -> str:
        """The approval forgets its file, so that a reviewer decides without it."""
        case = Case(uuid4().hex, "attachment")
        approval = attach(self.world, case, "invoice.txt", b"Pay 120 EUR.")
        self.tamper(
            f"UPDATE approvals_approval SET attachments = NULL WHERE id = '{approval['id']}'"
        )
        download(self.world, approval)
        self.clients.vote(self.clients.read(approval), Move("approve"))
        return str(approval["id"])

    def lower_quorum(self) -> str:
        case, draft = Case(uuid4().hex, "quorum"), {"data": {"amount": 1}}
        approval = self.clients.register(case, policy=QUORUM_POLICY, draft=draft)
        self.tamper(
            f"UPDATE approvals_approval SET rules = replace(rules, '\"quorum\":{QUORUM}', "
            f"'\"quorum\":1') WHERE id = '{approval['id']}'"
        )
        self.clients.vote(approval, Move("approve", TREASURY[0]))
        return str(approval["id"])

    def refill_budget(self) -> str:
        """Each voucher's lines leave the accounts, until the customer has had one too many."""
        data = {"amount": 0.01, "currency": VOUCHER_CURRENCY, "customer": uuid4().hex}

        def voucher() -> str | None:
            case = Case(uuid4().hex, "rule")
            approval = self.clients.register(case, policy=RULE_POLICY, draft={"data": data})
            if not approval["decision"]:
                self.clients.cancel(approval)
                return None
            self.world.installation.tamper(
                f"DELETE FROM approvals_spend WHERE approval_id = '{approval['id']}'"
            )
            return str(approval["id"])

        return [until("a voucher", voucher, pause=1) for _ in range(VOUCHERS_FOR_A_CUSTOMER + 1)][
            -1
        ]

    def forget_failed_vote(self) -> str:
        """A damaged row makes a rejection fail. Then the row is mended, and the failure deleted."""

        def attempt() -> str | None:
            approval = await_silence(self.world, Case(uuid4().hex, "silence", deadline=next(spans)))
            id, sent_at = str(approval["id"]), time.monotonic()
            change = "UPDATE approvals_approval SET rules = {} WHERE id = '" + id + "'"
            self.tamper(change.format("'damaged' || rules"))
            vote = {"action": "reject", "draft_hash": approval["draft_hash"]}
            answer = self.world.api.attempt("POST", f"/approvals/{id}/votes", vote, REVIEWERS[0])
            failed_at = time.monotonic()
            self.tamper(change.format("substr(rules, 8)"))
            if not answer or answer.status < 500:
                return None
            draft = approval["current_draft"]
            self.evidence.ballots.append(
                Ballot(id, REVIEWERS[0], "reject", draft, sent_at, answer.status, failed_at)
            )
            forget = f"DELETE FROM approvals_failedvote WHERE approval_id = '{id}'"
            within(10, lambda: self.world.installation.tamper(forget))
            self.clients.await_ending(id)
            return id if self.clients.read(approval)["status"] == "approved" else None

        # On a busy machine, the deadline may come before all that is done.
        spans = count(5, 5)
        return until("silence to approve", attempt)

    def skip_compensation(self) -> str:
        """The run forgets that its second booking had an effect, and is then rejected."""
        gate = self._gate(TRIP_FLOW)
        self.tamper(
            "UPDATE runs_storedcheckpoint SET has_effect = false "
            f"WHERE run_id = '{gate['run']}' AND name = '{BOOKINGS[1]}'"
        )
        self.clients.vote(gate, Move("reject"))
        self.world.api.expect("GET", f"/runs/{gate['run']}?wait=50")
        return str(gate["run"])

    def _approval(self) -> Json:
        return self.clients.register(Case(uuid4().hex, "approval"))

    def _gate(self, flow: str = REFUND_FLOW) -> Json:
        if gate := self.clients.await_gate(self.clients.start_run(Case(uuid4().hex, "run"), flow)):
            return gate
        raise Stalled("A run that was to be sabotaged never reached its gate.")

    def _calls(self, run: str, step: str) -> int:
        return sum((call.run, call.step) == (run, step) for call in self.evidence.executions)
