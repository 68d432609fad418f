"""An event in words, for the audit trail's page."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from approvals.access.full_names import full_names
from approvals.localtime import local
from approvals.models import Event, EventType
from approvals.pages import trail

_PEOPLE = ("person", "stand_in")
_WITHOUT_AN_APPROVAL: dict[str, str] = {
    EventType.POLICY_ADDED: "added the policy {policy}",
    EventType.POLICY_CHANGED: "changed the policy {policy}",
    EventType.RULE_PAUSED: "paused the rule “{rule}” of the policy {policy}",
    EventType.RULE_RESUMED: "resumed the rule “{rule}” of the policy {policy}",
    EventType.NOTICES_RETRIED: "had the notices to {recipient} sent again",
    EventType.RUN_RETRIED: "retried the run",
    EventType.RUN_CANCELLED: "cancelled the run",
    EventType.RUN_UNDONE_BY_HAND: "recorded that {step} was undone by hand",
    EventType.RUN_HANDLED: "marked the run as handled",
    EventType.RUN_ERASED: "erased the content of the run",
    EventType.PRUNED: "pruned old approvals and runs",
    EventType.LOG_RESTARTED: "gave up the audit log, and began a new one",
    EventType.PERSON_ADDED: "added the person {person}",
    EventType.PERSON_CHANGED: "changed the person {person}",
    EventType.PERSON_DEACTIVATED: "deactivated {person}",
    EventType.PERSON_REACTIVATED: "reactivated {person}",
    EventType.PERSON_LINKED: "linked a company account to {person}",
    EventType.PERSON_UNLINKED: "unlinked the company account of {person}",
    EventType.SLACK_LINKED: "linked the Slack account {slack_user} to {person}",
    EventType.SLACK_UNLINKED: "unlinked the Slack account {slack_user} of {person}",
    EventType.PASSWORD_LINK_MADE: "made a password link for {person}",
    EventType.PASSWORD_SET: "set the password of {person}",
    EventType.GROUP_ADDED: "added the group {group}",
    EventType.GROUP_MAPPED: "changed which of the provider's groups the group {group} follows",
    EventType.MEMBER_ADDED: "put {person} in the group {group}",
    EventType.MEMBER_REMOVED: "took {person} out of the group {group}",
    EventType.DIRECTORY_PERSON_ADDED: "began to manage {person}, as the directory's {name}",
    EventType.DIRECTORY_PERSON_CHANGED: "changed what the directory says of {person}",
    EventType.DIRECTORY_PERSON_DELETED: "deleted {person} from the directory",
    EventType.DIRECTORY_GROUP_ADDED: "began to manage the group {group}, as the directory's {name}",
    EventType.DIRECTORY_GROUP_CHANGED: "changed what the directory says of the group {group}",
    EventType.DIRECTORY_GROUP_DELETED: "deleted the group {group} from the directory",
    EventType.CHANNEL_ADDED: "added the chat channel {channel} for the group {group}",
    EventType.CHANNEL_CHANGED: "changed the chat channel {channel} of the group {group}",
    EventType.ABSENCE_ADDED: "named {stand_in} to stand in for {person}",
    EventType.ABSENCE_ENDED: "ended the absence in which {stand_in} stands in for {person}",
    # A token's event names either a person or a service.
    EventType.TOKEN_ISSUED: "issued token {token} to {person}{service}",
    EventType.TOKEN_REVOKED: "revoked token {token} of {person}{service}",
    EventType.SERVICE_ADDED: "added the service {service}",
    EventType.SERVICE_CHANGED: "changed the service {service}",
    EventType.SERVICE_PAUSED: "paused the service {service}",
    EventType.SERVICE_RESUMED: "resumed the service {service}",
    EventType.SECRET_ROTATED: "rotated the webhook secret of {service}",
    EventType.PENDING_CANCELLED: "cancelled what {service} had pending",
}


def names_in(events: Sequence[Event]) -> dict[str, str]:
    """The names of the people whom the events are about, by username."""
    changes = [event.data for event in events if not event.approval_id]
    changed = full_names(data[field] for data in changes for field in _PEOPLE if field in data)
    return changed | trail.names_in(event for event in events if event.approval_id)


def sentence(event: Event, names: Mapping[str, str] | None = None) -> str:
    if event.approval:
        return (trail.under_a_rule if event.approval.rule else trail.sentence)(event, names)
    # During an upgrade, a newer server may have written a type that this one does not know.
    did = _WITHOUT_AN_APPROVAL.get(event.type)
    said = defaultdict(str, event.data)
    # Erasure takes a step's path out of the event.
    said["step"] = said["step"] or "a step"
    for field in _PEOPLE:
        if names and (name := names.get(said[field])):
            said[field] = f"{name} ({said[field]})"
    words = did.format_map(said) if did else event.type
    return f"{event.actor['name']} {words}"


def details(event: Event) -> str:
    """What goes under the sentence."""
    words = _details(event)
    if altered := event.data.get("altered"):
        # First, because the page cuts a long note short.
        count = len(altered.split())
        return f"Found tampered with before removal: {count:,}. Run waypost verifyaudit.\n{words}"
    return words


def _details(event: Event) -> str:
    data = event.data
    if "changes" in data:
        return " ".join(_change(name, change) for name, change in data["changes"].items())
    if data.get("ruling"):
        return str(data["ruling"]["why"])
    if event.type == EventType.PERSON_ADDED:
        return f"Email: {data['email']}. Role: {_value(data['role'])}."
    if event.type == EventType.SERVICE_ADDED:
        given = {"grants": data["grants"], **data["settings"]}
        return " ".join(f"{_label(name)}: {_value(value)}." for name, value in given.items())
    if event.type == EventType.PENDING_CANCELLED:
        counts = f"Approvals: {data['approvals']:,}. Runs: {data['runs']:,}."
        return f"{counts}\nReason: {data['comment']}"
    if event.type == EventType.PRUNED:
        counts = f"Approvals: {data['approvals']:,}. Runs: {data['runs']:,}."
        return f"{counts} All ended before {local(datetime.fromisoformat(data['ended_before']))}."
    if event.type in (EventType.RULE_PAUSED, EventType.RULE_RESUMED):
        return f"Spot checks that disagreed with it: {data['disagreements']:,}."
    if event.type == EventType.ABSENCE_ADDED:
        start, end = (datetime.fromisoformat(data[name]) for name in ("starts_at", "ends_at"))
        return f"From {local(start)} to {local(end)}."
    return str(data.get("comment") or data.get("detail") or data.get("error") or "")


def _change(field: str, change: dict[str, Any]) -> str:
    before, after = change["from"], change["to"]
    if isinstance(after, list) and set(before) != set(after):
        steps = [f"added {each}" for each in after if each not in before]
        steps += [f"removed {each}" for each in before if each not in after]
        return f"{_label(field)}: {', '.join(steps)}."
    return f"{_label(field)}: from {_value(before)} to {_value(after)}."


def _label(field: str) -> str:
    return field.removeprefix("is_").replace("_", " ").capitalize()


def _value(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if value in (None, "", []):
        return "none"
    return ", ".join(value) if isinstance(value, list) else str(value)
