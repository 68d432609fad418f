"""What takes the place of models, reviewers and storage in a rehearsal."""

import hashlib
import io
from collections.abc import Mapping
from copy import copy
from functools import cached_property, partial
from typing import IO, Any
from uuid import uuid4

from approvals import clock, jsontext
from approvals.files import kinds
from approvals.problems import suggestion
from runs.contexts import StepContext
from runs.definition.context import Context
from runs.definition.flows import Flow
from runs.definition.outline import Kind
from runs.definition.steps import Agent, Fatal, Step
from runs.outcomes import Outcome
from runs.planner.checkpoints import Checkpoint
from runs.planner.memory import MemoryLedger


def for_steps(flow: Flow, results: Mapping[str, Any]) -> Flow:
    flow = copy(flow)
    flow.steps = dict(flow.steps)
    working = [name for name, step in flow.steps.items() if isinstance(step, Step | Agent)]
    for name, result in results.items():
        step = flow.steps.get(name)
        if not isinstance(step, Step | Agent):
            raise ValueError(f"The flow has no step or agent {name!r}. {suggestion(name, working)}")
        flow.steps[name] = Step(name, partial(_stand_in, step, result), compensate=step.compensate)
    return flow


def _stand_in(step: Step | Agent, result: Any, ctx: Context) -> Any:
    # The author's own `input` still runs, so that a fault in it shows.
    if isinstance(step, Agent) and callable(step.input):
        step.input(ctx)
    return result(ctx) if callable(result) else result


async def no_model(step: Agent, *_: Any) -> Outcome:
    raise Fatal(f"A rehearsal calls no model. Give results={{{step.name!r}: ...}}.")


def decision(
    run_id: str,
    fields: Mapping[str, Any],
    outcome: str,
    comment: str,
    edit: Any = None,
    answers: Any = None,
    *,
    rule: str | None = None,
    reason: str | None = None,
) -> dict[str, Any]:
    """A decision with every key that a real one has."""
    reviewer = {"id": "reviewer-1", "name": "reviewer-1", "email": "reviewer-1@example.com"}
    policy = None if isinstance(fields.get("policy"), dict) else fields.get("policy", "default")
    name = policy or "inline"
    by_policy = {"type": "policy", "id": name, "name": name, "email": ""}
    at = clock.stamp(clock.now())
    draft = fields.get("draft") if edit is None else edit
    draft = {"text": draft} if isinstance(draft, str) else draft
    files = fields.get("attachments", [])
    seen = [draft, [[each["name"], each["sha256"]] for each in files]] if files else draft
    approver = {**reviewer, "stage": 1, "on_behalf_of": None, "at": at}
    return {
        "approved": outcome == "approved",
        "outcome": outcome,
        "decision_id": uuid4().hex,
        "approval_id": uuid4().hex,
        "key": uuid4().hex,
        "run": run_id,
        "policy": policy,
        "decided_by": by_policy if rule or outcome == "expired" else {"type": "user", **reviewer},
        "decided_at": at,
        "approvers": [approver] if outcome == "approved" and not rule else [],
        "comment": comment,
        "answers": answers or {},
        "metadata": fields.get("metadata") or {},
        "draft": draft and {"text": None, "format": "markdown", "data": None, **draft},
        "edited": edit is not None,
        "draft_omitted": False,
        "draft_hash": jsontext.digest(seen),
        "rule": rule,
        "reason": reason,
        "attachments": files,
    }


class MemoryContext(StepContext):
    """What the stand-in for an agent saves takes the place of what the agent's tools would."""

    @cached_property
    def saved(self) -> dict[str, dict[str, Any]]:
        return {}

    def save_artifact(self, name: str, content: bytes | str) -> dict[str, Any]:
        self.saved[name] = super().save_artifact(name, content)
        return dict(self.saved[name])


class MemorySource:
    def __init__(self, ledger: MemoryLedger, input: Any) -> None:
        self._ledger, self._input = ledger, input
        self._files: dict[str, bytes] = {}
        self._saved: dict[str, list[dict[str, Any]]] = {}
        # By id, as a decision lists them.
        self.uploads: dict[str, dict[str, Any]] = {}

    def input(self) -> Any:
        return self._input

    def checkpoint(self, path: str) -> Checkpoint:
        return self._ledger.get(path)

    def latest(self, name: str, scope: str, as_of: int | None, markers: bool) -> Checkpoint | None:
        in_state = {
            each.published: each
            for each in self._ledger.checkpoints.values()
            if (each.name, each.scope) == (name, scope) and each.published
            if markers or each.kind != Kind.MARKER
        }
        in_time = [published for published in in_state if as_of is None or published <= as_of]
        return in_state[max(in_time)] if in_time else None

    def save(self, name: str, content: bytes) -> str:
        self._files[name] = content
        return name

    def open(self, name: str) -> IO[bytes]:
        if name not in self._files:
            raise FileNotFoundError(f"This run has no artifact {name!r}.")
        return io.BytesIO(self._files[name])

    def note_saved(self, step: Checkpoint, references: Mapping[str, dict[str, Any]]) -> None:
        self._saved[step.path] = [references[name] for name in sorted(references)]

    def saved_by(self, agent: Checkpoint) -> list[dict[str, Any]]:
        return [dict(each) for each in self._saved.get(agent.path, [])]

    def upload(self, name: str, content: IO[bytes]) -> str:
        type, data = kinds.type_of(content), content.read()
        sha256 = hashlib.sha256(data).hexdigest()
        id = jsontext.digest([name, sha256])[-32:]
        self.uploads[id] = {
            "id": id,
            "name": name,
            "size": len(data),
            "sha256": sha256,
            "type": type,
        }
        return id
