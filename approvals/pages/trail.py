"""The audit trail in plain words."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.template.defaultfilters import pluralize

from approvals.access.full_names import full_names
from approvals.grounds import deciding_rule
from approvals.models import Action, DeliveryStatus, Event, EventType, Person, Result, Status
from approvals.models.uses import is_unapproved, unapproved_act
from approvals.pages.tags import in_words
from approvals.policy.durations import spell
from approvals.policy.names import Reviewer
from approvals.policy.rulings import spell_values

_VOTES = {
    Action.APPROVE: "approved",
    Action.REJECT: "rejected",
    Action.REQUEST_CHANGES: "requested changes",
}
_DEADLINES = {
    Status.APPROVED: "The deadline passed, and it was approved automatically",
    Status.CANCELLED: "The deadline passed, and it was cancelled",
    Status.EXPIRED: "The deadline passed, and it expired",
}


@dataclass(frozen=True)
class Entry:
    at: datetime
    sentence: str
    note: str
    is_comment: bool


def trail(events: list[Event], reader: Person, names: Mapping[str, str]) -> list[Entry]:
    worded = under_a_rule if any(map(deciding_rule, events)) else sentence
    return [
        Entry(
            each.at,
            worded(each, names),
            _note(each, reader),
            is_comment=each.type == EventType.COMMENTED,
        )
        for each in events
        if not _repeats_a_vote(each)
    ]


def names_in(events: Iterable[Event], also: Iterable[Reviewer] = ()) -> dict[str, str]:
    """An event has its actor's name, but only the usernames of the people that it is about."""
    reviewers = [*map(str, also), *(each for event in events for each in _mentioned(event))]
    mentioned = (each.partition(":") for each in reviewers)
    return full_names(name for kind, _, name in mentioned if kind == "user")


def _mentioned(event: Event) -> list[str]:
    match event.type:
        case EventType.REGISTERED | EventType.ESCALATED | EventType.STAGE_OPENED:
            return list(event.data["reviewers"])
        case EventType.REASSIGNED:
            return [event.data["to"]]
        case EventType.EDITED:
            return [f"user:{username}" for username in event.data["voided"]]
    return []


def by_name(reviewers: Iterable[Reviewer | str], names: Mapping[str, str]) -> str:
    parts = (str(reviewer).partition(":") for reviewer in reviewers)
    return in_words(
        f"{kind}:{names.get(name, name) if kind == 'user' else name}" for kind, _, name in parts
    )


def _repeats_a_vote(event: Event) -> bool:
    """A person's decision is their vote, which is the entry before. Only cancelling is not."""
    by_a_person = event.type == EventType.DECIDED and event.actor["type"] == "user"
    return by_a_person and event.data["outcome"] != Status.CANCELLED


def sentence(event: Event, names: Mapping[str, str] | None = None) -> str:
    """`names` comes from `names_in`. Anyone who is not in it goes by their username."""
    whom = by_name(_mentioned(event), names or {})
    who, data = event.actor["name"], event.data
    match event.type:
        case EventType.REGISTERED:
            return f"{who} asked {whom}"
        case EventType.ESCALATED:
            return f"Escalated to {whom}"
        case EventType.STAGE_OPENED:
            again = " again" * data["again"]
            return f"Stage {data['stage']} asked {whom}{again}"
        case EventType.REMINDED:
            return "The reviewers were reminded"
        case EventType.REASSIGNED:
            return f"{who} {'added' if data['added'] else 'handed it to'} {whom}"
        case EventType.CLAIMED if "taken_from" in data:
            return f"{who} took it over from {data['taken_from']['name']}"
        case EventType.CLAIMED:
            absent = data.get("on_behalf_of")
            return f"{who} claimed it" + (f" on behalf of {absent['name']}" if absent else "")
        case EventType.RELEASED if data["holder"]["id"] != event.actor["id"]:
            return f"{who} ended the claim of {data['holder']['name']}, to hand it over"
        case EventType.RELEASED:
            return f"{who} released it"
        case EventType.EXTENDED:
            before, after = (datetime.fromisoformat(data[end]) for end in ("from", "to"))
            minutes = round((after - before) / timedelta(minutes=1))
            return f"{who} extended the deadline by {spell(timedelta(minutes=minutes or 1))}"
        case EventType.COMMENTED:
            return f"{who} commented"
        case EventType.EDITED:
            return _edit(event, whom)
        case EventType.VOTED:
            absent = data.get("on_behalf_of")
            behalf = f" on behalf of {absent['name']}" if absent else ""
            where = ", from the list" if data.get("in_bulk") else ""
            where += ", in Slack" if data.get("via") == "slack" else ""
            reason = f" (reason: {data['reason']})" if data.get("reason") else ""
            return f"{who} {_VOTES.get(data['action'], 'voted')}{behalf}{where}{reason}"
        case EventType.DECIDED:
            return _ending(event)
        case EventType.CHECKED:
            absent = data.get("on_behalf_of")
            behalf = f", on behalf of {absent['name']}" if absent else ""
            return f"{who} {'agreed' if data['agree'] else 'disagreed'} in a spot check{behalf}"
        case EventType.REDEEMED:
            return f"{who} redeemed the approval, to act on it once"
        case EventType.ERASED:
            return f"{who} erased its content"
        case EventType.USE_HANDLED:
            return f"{who} marked the unapproved act as handled"
        case EventType.FILES_CHECKED:
            return f"{who} had storage checked for the missing attachments"
        case EventType.FAILED:
            return f"Attempt {data['attempt']} to deliver the decision failed"
        case EventType.DELIVERED:
            return "The decision was delivered to the run"
        case EventType.GAVE_UP if data["status"] == DeliveryStatus.UNCONFIRMED:
            return "Waypost stopped sending the decision, which may have arrived"
        case EventType.GAVE_UP:
            return "Waypost gave up delivering the decision"
        case EventType.RETRIED:
            return f"{who} had the decision sent again"
        case EventType.HANDLED:
            return f"{who} marked the delivery as handled"
        case EventType.ACKNOWLEDGED:
            return f"{who} {_report(event)}"
    return f"{who}: {event.type.replace('.', ' ').replace('_', ' ')}"


def under_a_rule(event: Event, names: Mapping[str, str] | None = None) -> str:
    """For an approval that a rule decided. Its registration names reviewers, who were not asked."""
    if event.type == EventType.REGISTERED:
        return f"{event.actor['name']} asked for a decision"
    if deciding_rule(event) and event.data["values"]:
        return f"{sentence(event)}, because {spell_values(event.data['values'])}"
    return sentence(event, names)


def _edit(event: Event, whom: str) -> str:
    only_answers = all(pointer.startswith("/answers/") for pointer in event.data["changed"])
    did = "changed the answers" if event.data["changed"] and only_answers else "edited the draft"
    if event.data.get("previous_draft_hash") == "":
        # Erasure has taken away what was changed.
        did = "changed the draft or the answers"
    if voided := event.data["voided"]:
        did += f", which voided the approval{pluralize(voided)} of {whom}"
    return f"{event.actor['name']} {did}"


def _report(event: Event) -> str:
    """An event with a report must come with its approval's status."""
    result, matches = event.data.get("result"), event.data.get("matches")
    if event.data and event.approval and is_unapproved(event.approval.status, result, matches):
        failed = ", and failed" * (result == Result.FAILED)
        return f"reported that it {unapproved_act(event.approval.status)}{failed}"
    if result:
        return "reported that the work " + ("is done" if result == Result.DONE else "failed")
    if matches:
        return "reported that it acted as approved"
    return "acknowledged the decision"


def _ending(event: Event) -> str:
    outcome = Status(event.data["outcome"])
    if rule := deciding_rule(event):
        return f"{outcome.label.capitalize()} by rule {rule}"
    if event.actor["type"] == "policy":
        return _DEADLINES[outcome]
    verb = "Withdrawn" if event.actor["type"] == "service" else outcome.label.capitalize()
    return f"{verb} by {event.actor['name']}"


def _note(event: Event, reader: Person) -> str:
    if ruling := event.data.get("ruling"):
        return str(ruling["why"])
    # A delivery's error describes the installation, and only people with a role can act on it.
    error = event.data.get("error") if reader.role else None
    return str(event.data.get("comment") or event.data.get("detail") or error or "")
