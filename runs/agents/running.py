"""One attempt at an agent step."""

from waypost_client.adk.asking import registration
from waypost_client.adk.failures import CannotContinue, ModelUnavailable, NoAnswer
from waypost_client.adk.resuming import AgentSession, Finished, Stopped, Waiting

from runs.agents.artifacts import RunArtifacts
from runs.agents.calls import AgentCall
from runs.agents.leases import LeaseLost
from runs.agents.sessions import DjangoSessionService, named
from runs.agents.storing import read
from runs.agents.tool_results import StoredToolResults
from runs.definition.steps import Fatal
from runs.outcomes import Failed, Outcome, Paused, Refused, Succeeded


async def run_agent(call: AgentCall) -> Outcome:
    """Raises `LeaseLost`, and any error of the agent's that is neither transient nor fatal."""
    stored = named(call.app_name, call.user_id, call.session_id)
    used = await read(stored.values_list("tokens", flat=True).first) or {}
    for kind in ("input", "output", "total"):
        # The engine may know of a call whose reply was never stored.
        call.tokens[kind] = max(call.tokens[kind], used.get(kind, 0))

    session = AgentSession(
        call.agent,
        DjangoSessionService(call.lease, call.tokens),
        StoredToolResults(call.lease, stored),
        call.app_name,
        call.user_id,
        call.session_id,
        tokens=call.tokens,
        fatal=(Fatal, LeaseLost),
        artifacts=RunArtifacts(call.ctx, call.lease, stored),
    )
    try:
        reached = await session.advance(call.message, call.decisions)
    except ModelUnavailable as error:
        return Failed(f"The model is unavailable. {error}", transient=True)
    except NoAnswer as error:
        return Failed(str(error))
    except (CannotContinue, Fatal) as error:
        return Failed(str(error) or type(error).__name__, fatal=True)

    match reached:
        case Finished():
            return Succeeded(reached.result, reached.escalated)
        case Waiting():
            return Paused({each.gate: registration(each, call.fields) for each in reached.pauses})
        case Stopped():
            return Refused(reached.reason)
