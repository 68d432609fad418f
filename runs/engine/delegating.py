"""Handing an attempt at an agent step to `runs.agents`."""

import asyncio
from collections import Counter
from collections.abc import Mapping
from functools import partial
from typing import Any

from approvals import jsontext
from approvals.models import Approval
from runs.agents.calls import AgentCall
from runs.agents.leases import Lease
from runs.connections import in_database
from runs.contexts import key_of
from runs.definition.context import Context
from runs.definition.steps import Agent
from runs.engine import catalog
from runs.models import Run, StoredCheckpoint
from runs.outcomes import Outcome
from runs.results import as_fields, as_plain


async def call_agent(
    row: StoredCheckpoint,
    ctx: Context,
    tokens: Counter[str],
    step: Agent,
    message: Any,
    fields: Mapping[str, Any],
) -> Outcome:
    # Here, so that a server with no agents never pays for importing ADK.
    from runs.agents.running import run_agent

    service, decisions = await asyncio.wrap_future(in_database(partial(_read, row)))
    message = as_fields({"input": message})["input"]
    assert row.lease_token is not None
    call = AgentCall(
        agent=step.agent,
        message=message if isinstance(message, str) else jsontext.dumps(message),
        app_name=catalog.flow(row.flow_id).name,
        user_id=service,
        session_id=key_of(row.run_id.hex, row.path),
        lease=Lease(row.pk, row.lease_token),
        ctx=ctx,
        decisions=decisions,
        fields=fields,
        tokens=tokens,
    )
    return await run_agent(call)


def _read(row: StoredCheckpoint) -> tuple[str, dict[str, Any]]:
    service = Run.objects.values_list("service__name", flat=True).get(pk=row.run_id)
    passed = {id: gate for gate, id in row.approvals.items() if gate not in row.gates}
    decided = Approval.objects.filter(pk__in=passed).only("decision_text")
    return service, {passed[each.id.hex]: as_plain(each.decision) for each in decided}
