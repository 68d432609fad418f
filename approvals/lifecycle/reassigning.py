"""Handing an approval to someone who may vote, or adding someone who may not yet.

Neither takes a vote away from anyone, and neither touches the quorum.
"""

from datetime import datetime
from typing import Annotated, Any
from uuid import UUID

from django.db.models import Q
from pydantic import PlainValidator

from approvals import audit
from approvals.access import eligibility
from approvals.access.eligibility import Voter
from approvals.access.seats import delegated_to, reviewer_names
from approvals.audit import Entry
from approvals.documents import Document
from approvals.lifecycle import claims, escalation
from approvals.lifecycle.ballots import CommentText
from approvals.lifecycle.ending import already_ended
from approvals.lifecycle.locks import acting_as
from approvals.models import Approval, EventType, Group, Person, Reason
from approvals.notices.announcing import announce
from approvals.policy.names import Reviewer
from approvals.problems import Invalid, NotEligible

ADD_REVIEWERS = "approvals.add_reviewers"


def _read_recipient(value: Any) -> Reviewer:
    is_bare = isinstance(value, str) and value.strip() and ":" not in value
    return Reviewer.read(f"user:{value}" if is_bare else value)


class Reassignment(Document):
    to: Annotated[Reviewer, PlainValidator(_read_recipient, json_schema_input_type=str)]
    """A username or email. An operator may also name group:NAME."""
    comment: CommentText = ""


def reassign(person: Person, approval_id: UUID, body: Any) -> Approval:
    """The same again changes nothing."""
    wanted = Reassignment.parse(body)
    with acting_as(person, approval_id) as (approval, now):
        if not approval.is_pending:
            raise already_ended(approval)
        if not person.has_perm(ADD_REVIEWERS):
            eligibility.as_voter(person, approval, now)
        voters = eligibility.voters(approval, now)
        recipient = next((each for each in voters if _names(wanted.to, each.person)), None)
        is_news = not _said_already(person, approval, wanted)
        if recipient is None:
            if not _add(person, approval, wanted, now) and wanted.comment and is_news:
                _record(person, approval, str(wanted.to), wanted, now, added=False)
        elif recipient.person == person:
            raise Invalid.at("/to", "Choose someone other than yourself.")
        elif recipient.person.pk != approval.assignee_id or is_news:
            _hand_over(person, approval, recipient, wanted, now)
            to = f"user:{recipient.person.username}"
            _record(person, approval, to, wanted, now, added=False)
    return approval


def obstacle_to_adding(operator: Person, approval: Approval) -> str | None:
    if eligibility.is_requester(operator, approval):
        return "You requested this, so another operator must choose who else decides it."
    return None


def add_reviewers(operator: Person, approval_id: UUID, to: str, reason: str) -> bool:
    """Unlike `reassign`, never a hand-over to someone who has been asked already."""
    wanted = Reassignment.parse({"to": to, "comment": reason})
    with acting_as(operator, approval_id) as (approval, now):
        if not approval.is_pending:
            raise already_ended(approval)
        voters = eligibility.voters(approval, now)
        if any(_names(wanted.to, voter.person) for voter in voters):
            return False
        return _add(operator, approval, wanted, now)


def _said_already(person: Person, approval: Approval, wanted: Reassignment) -> bool:
    last = approval.events.filter(type=EventType.REASSIGNED).last()
    said = last and (last.actor["id"], last.data["comment"])
    return said == (person.username, wanted.comment)


def _names(reviewer: Reviewer, person: Person) -> bool:
    return reviewer.kind == "user" and reviewer.name in (person.username, person.email)


def _hand_over(
    person: Person, approval: Approval, recipient: Voter, wanted: Reassignment, now: datetime
) -> None:
    if approval.assignee_id is None:
        approval.givers.clear()
    approval.givers.add(person)
    approval.givers.remove(recipient.person)
    approval.assignee = recipient.person
    approval.save(update_fields=["assignee"])
    claims.end_with_hand_over(person, recipient, approval, now)
    announce(
        approval, Reason.HANDED_OVER, now, to=[wanted.to], by=person.actor, comment=wanted.comment
    )


def _add(person: Person, approval: Approval, wanted: Reassignment, now: datetime) -> bool:
    added = str(wanted.to)
    if not person.has_perm(ADD_REVIEWERS):
        detail = f"{added} is not one of the people who may vote now. Only an operator adds others."
        raise NotEligible.at("/to", detail)
    asked = approval.asks.filter(stage=approval.stage, reviewer=added)
    if wanted.to.kind == "group" and asked.exists():
        return False
    if obstacle := obstacle_to_adding(person, approval):
        raise NotEligible.at("/to", obstacle)
    seats = delegated_to(person, now, until=approval.deadline_at)
    if added in reviewer_names(person) or any(added in seat.names for seat in seats):
        detail = f"Adding {added} would give you a vote. Ask another operator."
        raise NotEligible.at("/to", detail)
    if not (newcomers := eligibility.voters(approval, now, among=[added])):
        raise Invalid.at("/to", _why_nobody(wanted.to))
    escalation.ask(approval, [wanted.to])
    escalation.save_progress(approval)
    if wanted.to.kind == "user":
        _hand_over(person, approval, newcomers[0], wanted, now)
    else:
        announce(approval, Reason.ASKED, now, to=[wanted.to])
    _record(person, approval, added, wanted, now, added=True)
    return True


def _why_nobody(added: Reviewer) -> str:
    is_a_group = Group.objects.filter(name=added.name).exists()
    if added.kind == "group" and not is_a_group:
        return f"There is no group {added.name}."
    if added.kind == "group":
        return f"{added} has nobody who is active, is not the requester, and has not voted."
    person = Person.objects.filter(Q(username=added.name) | Q(email=added.name)).first()
    if person is None:
        hint = f" For the group, write group:{added.name}." if is_a_group else ""
        return f"Nobody has the username or email {added.name}.{hint}"
    if not person.is_active:
        return f"{person.username} has been deactivated."
    return f"{person.username} requested this, or has already voted."


def _record(
    person: Person, approval: Approval, to: str, wanted: Reassignment, now: datetime, *, added: bool
) -> None:
    said = {"stage": approval.stage, "to": to, "added": added, "comment": wanted.comment}
    audit.record(Entry(EventType.REASSIGNED, person.actor, now, said, approval.id))
