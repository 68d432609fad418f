"""An agent step without the engine around it: a checkpoint to hold, and attempts made by hand."""

import asyncio
from collections import Counter
from uuid import uuid4

import pytest
from django.utils import timezone

from runs.agents.calls import AgentCall
from runs.agents.leases import Lease
from runs.agents.running import run_agent
from runs.models import FlowVersion, Run, StoredCheckpoint
from runs.planner.checkpoints import StepStatus


class AgentStep:
    def __init__(self, agent, lease, fields):
        self.agent, self.lease, self.fields = agent, lease, fields
        self.session_id = uuid4().hex
        self.decisions = {}

    def call(self, message="Refund order 1042"):
        self.tokens = Counter()
        return AgentCall(
            agent=self.agent,
            message=message,
            app_name="a-flow",
            user_id="shop",
            session_id=self.session_id,
            lease=self.lease,
            ctx=None,
            decisions=dict(self.decisions),
            fields=self.fields,
            tokens=self.tokens,
        )

    def attempt(self, **given):
        return asyncio.run(run_agent(self.call(**given)))

    def decide(self, gate, outcome="approved", **fields):
        blank = {"comment": "", "answers": {}, "edited": "draft" in fields, "draft": None}
        decision = {"approved": outcome == "approved", "outcome": outcome}
        self.decisions[gate] = {**blank, **decision, **fields}

    def pause_then(self, outcome="approved", **fields):
        """Run to the only gate, decide it, and run on."""
        (gate,) = self.attempt().gates
        self.decide(gate, outcome, **fields)
        return self.attempt()


@pytest.fixture
def lease(transactional_db, service):
    now = timezone.now()
    flow = FlowVersion.objects.create(
        name="a-flow", version=1, is_endpoint=False, outline={}, seen_at=now
    )
    run = Run.objects.create(service=service, flow=flow, key="a-run", created_at=now)
    blanks = {"BooleanField": False, "PositiveIntegerField": 0, "BigIntegerField": 0}
    fields = {
        field.name: blanks[field.get_internal_type()]
        for field in StoredCheckpoint._meta.fields
        if field.get_internal_type() in blanks
    }
    checkpoint = StoredCheckpoint.objects.create(
        run=run,
        flow=flow,
        status=StepStatus.DUE,
        lease_token=uuid4(),
        approvals={},
        gates=[],
        **fields,
    )
    return Lease(checkpoint.pk, checkpoint.lease_token)


@pytest.fixture
def step_of(lease):
    return lambda agent, **fields: AgentStep(agent, lease, fields)
