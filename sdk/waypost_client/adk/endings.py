"""Telling from a session's events whether its agent has finished."""

from collections.abc import Sequence

from google.adk.agents import BaseAgent, LlmAgent
from google.adk.events import Event, EventActions
from google.adk.workflow import BaseNode

from waypost_client.adk.mending import has_answered, has_ended
from waypost_client.adk.messages import has_id
from waypost_client.adk.pauses import pauses_in
from waypost_client.adk.tree import CONTAINERS


def in_charge(root: BaseNode, events: Sequence[Event]) -> BaseNode:
    """The agent whose end is the session's: the root, or the last that it was handed on to."""
    agent = _addressed(root, events)
    for event in events:
        target = event.actions.transfer_to_agent
        if target and isinstance(agent, LlmAgent) and event.author == agent.name:
            agent = agent.root_agent.find_agent(target) or agent
    return agent


def has_finished(root: BaseNode, events: Sequence[Event]) -> bool:
    agent = in_charge(root, events)
    if isinstance(agent, LlmAgent) and agent.mode != "task":
        return has_answered(agent, _since_transfer(events, agent))
    if isinstance(agent, BaseAgent):
        return has_ended(agent, events)
    # A workflow is also the author of what its functions do.
    own = [event for event in events if "/" not in (event.node_info.path or "")]
    return has_ended(agent, own)


def silent_end(root: BaseNode, events: Sequence[Event]) -> Event | None:
    """A custom agent, a lone node, or an agent that a callback cut short records no end.

    Ask this only straight after a run that raised nothing.
    """
    agent = in_charge(root, events)
    if isinstance(agent, LlmAgent) and agent.mode != "task":
        return None
    if has_finished(root, events) or any(not each.answer for each in pauses_in(events)):
        return None
    was_cut_short = events[-1].author == agent.name and events[-1].content is not None
    if isinstance(agent, CONTAINERS) and not was_cut_short:
        return None
    end = EventActions(end_of_agent=True)
    return Event(invocation_id=events[0].invocation_id, author=agent.name, actions=end)


def _addressed(root: BaseNode, events: Sequence[Event]) -> BaseNode:
    """ADK may give a further message straight to the agent that answered the one before."""
    # A failure may be recorded under the name of the agent's parent.
    first = next((each for each in events if each.author != "user" and not each.error_code), None)
    if first and has_id(first) and isinstance(root, LlmAgent):
        return root.find_agent(first.author) or root
    return root


def _since_transfer(events: Sequence[Event], agent: BaseAgent) -> Sequence[Event]:
    handed = [at for at, each in enumerate(events) if each.actions.transfer_to_agent == agent.name]
    return events[handed[-1] :] if handed else events
