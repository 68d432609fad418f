"""A comment without a vote."""

from typing import Annotated, Any
from uuid import UUID

from approvals import audit
from approvals.access import visibility
from approvals.audit import Entry
from approvals.documents import Document, NotBlank
from approvals.lifecycle.ballots import CommentText
from approvals.lifecycle.locks import acting_as
from approvals.models import Approval, EventType, Person, Reason, Role
from approvals.notices.announcing import announce, announce_change
from approvals.policy.names import Reviewer
from approvals.problems import Invalid, NotEligible

MOST_COMMENTS = 200


class Comment(Document):
    comment: Annotated[CommentText, NotBlank]


def comment(person: Person, approval_id: UUID, body: Any) -> Approval:
    """Also after the end. The same words twice running are one comment, as from a double click."""
    said = Comment.parse(body).comment
    with acting_as(person, approval_id) as (approval, now):
        if not may_comment(person, approval):
            raise NotEligible("An auditor only reads, unless they were asked to review.")
        approval.refuse_if_erased()
        comments = approval.events.filter(type=EventType.COMMENTED)
        last = comments.last()
        if last and (last.actor["id"], last.data["comment"]) == (person.username, said):
            return approval
        if comments.count() >= MOST_COMMENTS:
            raise Invalid.at("/comment", f"An approval may have {MOST_COMMENTS} comments at most.")
        audit.record(Entry(EventType.COMMENTED, person.actor, now, {"comment": said}, approval.id))
        if approval.is_pending and approval.assignee and approval.assignee != person:
            assignee = Reviewer("user", approval.assignee.username)
            announce(approval, Reason.COMMENTED, now, to=[assignee], by=person.actor, comment=said)
        elif approval.is_pending and approval.policy.decide_in_slack:
            announce_change(approval, now)
    return approval


def may_comment(person: Person, approval: Approval) -> bool:
    """For a person who has a role, or was asked."""
    return (
        person.role != Role.AUDITOR or visibility.asked_of(person).filter(pk=approval.pk).exists()
    )
