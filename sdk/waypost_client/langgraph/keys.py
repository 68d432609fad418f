"""The keys of an interrupt's approvals, and finding those that were made from an unsorted set."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from waypost_client import attachments, calls, parking
from waypost_client.exchanging import Call
from waypost_client.langgraph.pauses import Pause
from waypost_client.langgraph.values import has_sets, is_same
from waypost_client.records import Approval, Json

# Which of several approvals of one question counts, best first. Any other status is a person's
# no, which comes before them all.
_PREFERRED = {"approved": 1, "pending": 2, "expired": 3}


def approvals_for(pause: Pause, fields: Json) -> Call[list[Approval]]:
    """One for each of the interrupt's registrations, made now if it does not exist."""
    subject = pause.question.subject
    earlier: list[Approval] = []
    if has_sets(subject):
        earlier = _in_any_order(pause, (yield from calls.approvals(run=fields["run"])))
    found = []
    for position, registration in enumerate(pause.question.registrations(fields)):
        if same := [each for each in earlier if each.key.endswith(f"/{position}")]:
            found.append(min(same, key=lambda each: _PREFERRED.get(each.status, 0)))
            yield from attachments.check_unchanged(found[-1], registration.get("attachments"))
        else:
            key = f"{_prefix(pause, subject)}/{position}"
            found.append((yield from parking.find_or_register(key, registration)))
    return found


def _prefix(pause: Pause, subject: Any) -> str:
    """An interrupt's id is new in each step, and after each answer within a node."""
    return f"langgraph/{parking.digest(pause.thread, pause.interrupt_id, subject)}"


def _in_any_order(pause: Pause, newest_first: Sequence[Approval]) -> list[Approval]:
    """Older clients made keys from sets in the order of its process, and drafts in the same order.

    So a draft gives back the subject, and the key proves that it was asked by this interrupt.
    """
    groups = defaultdict(list)
    for approval in reversed(newest_first):
        groups[approval.key.rpartition("/")[0]].append(approval)
    return [
        approval
        for prefix, group in groups.items()
        for subject in _subjects(group, pause.schema)
        if _prefix(pause, subject) == prefix and is_same(pause.question.subject, subject)
        for approval in group
    ]


def _subjects(group: Sequence[Approval], schema: Json | None) -> Iterator[Any]:
    """What the subject was if these came from a plain interrupt, and if from the middleware."""
    shown = [each.draft.data for each in sorted(group, key=lambda each: (len(each.key), each.key))]
    yield [shown[0], schema]
    if all(isinstance(each, dict) for each in shown):
        yield [[each.get("tool"), each.get("arguments")] for each in shown]
