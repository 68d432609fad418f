"""Saving a named policy, from the editor or a file, with a record of the lines that changed."""

from difflib import unified_diff

from approvals import audit, clock
from approvals.audit import Entry
from approvals.lifecycle import budgets
from approvals.models import Actor, Event, EventType, NamedPolicy
from approvals.policy.definition import Policy
from approvals.policy.slips import lines_of
from approvals.policy.writing import text_of


def written(stored: NamedPolicy) -> str:
    return text_of(Policy.stored(stored.rules), stored.text)


def changes(before: str, after: str) -> str:
    """The lines that differ, each marked + or -, among their neighbours."""
    lines = unified_diff(lines_of(before.rstrip()), lines_of(after.rstrip()), lineterm="", n=2)
    return "\n".join("…" if line.startswith("@@") else line for line in list(lines)[3:])


def save(stored: NamedPolicy, policy: Policy, text: str, by: Actor) -> bool:
    """For one that is new, or that the caller has locked. False if nothing would change."""
    rules, is_new = policy.model_dump(mode="json"), stored.pk is None
    if (stored.rules, stored.text) == (rules, text):
        return False
    after = text_of(policy, text)
    if not (lines := after if is_new else changes(written(stored), after)):
        return False
    budgets.catch_up(stored.name, None if is_new else Policy.stored(stored.rules), policy)
    stored.rules, stored.text = rules, text
    stored.save()
    type = EventType.POLICY_ADDED if is_new else EventType.POLICY_CHANGED
    audit.record(Entry(type, by, clock.now(), {"policy": stored.name, "lines": lines}))
    return True


def history(stored: NamedPolicy) -> list[Event]:
    """Newest first."""
    types = (EventType.POLICY_ADDED, EventType.POLICY_CHANGED)
    events = Event.objects.filter(approval=None, type__in=types).order_by("-id")
    return [event for event in events.iterator() if event.data["policy"] == stored.name]
