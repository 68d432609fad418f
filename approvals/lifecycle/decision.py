"""The decision: the body of every delivery. A new one has every key."""

from datetime import datetime
from typing import Any, Literal, NotRequired
from uuid import uuid4

from typing_extensions import TypedDict

from approvals import clock, jsontext
from approvals.models import Action, Actor, Approval, Status, Vote
from approvals.models.fields import unparsed
from approvals.models.files import FileBody


class ActorBody(TypedDict):
    type: Literal["user", "policy", "service", "system"]
    id: str
    name: str
    email: str


class DraftBody(TypedDict):
    text: str | None
    format: Literal["markdown", "plain", "diff"]
    data: Any


class Approver(TypedDict):
    id: str
    name: str
    email: str
    stage: int
    on_behalf_of: ActorBody | None
    at: str


class Decision(TypedDict):
    approved: bool
    outcome: Status
    decision_id: str
    approval_id: str
    key: str
    run: str | None
    policy: str | None
    decided_by: ActorBody
    decided_at: str
    approvers: list[Approver]
    comment: str
    answers: dict[str, Any]
    metadata: dict[str, Any]
    draft: DraftBody | None
    edited: bool
    draft_omitted: bool
    draft_hash: str
    # A decision that an earlier release stored lacks these.
    rule: NotRequired[str | None]
    reason: NotRequired[str | None]
    attachments: NotRequired[list[FileBody]]


def compose(
    approval: Approval,
    outcome: Status,
    by: Actor,
    now: datetime,
    *,
    comment: str,
    largest_draft: int | None,
) -> Decision:
    draft = approval.unparsed_draft
    omitted = largest_draft is not None and jsontext.size(draft) > largest_draft
    return Decision(
        approved=outcome is Status.APPROVED,
        outcome=outcome,
        decision_id=uuid4().hex,
        approval_id=approval.id.hex,
        key=approval.key,
        run=approval.run,
        policy=approval.policy_name,
        decided_by=ActorBody(type=by.type, id=by.id, name=by.name, email=by.email),
        decided_at=clock.stamp(now),
        approvers=[
            _approver(vote) for vote in approval.standing_votes if vote.action == Action.APPROVE
        ],
        comment=comment,
        answers=approval.answers,
        metadata=approval.metadata,
        draft=None if omitted else draft,
        edited=unparsed(approval, "edited_draft") is not None,
        draft_omitted=omitted,
        draft_hash=approval.draft_hash,
        rule=approval.rule,
        reason=next((vote.reason for vote in approval.standing_votes if vote.reason), None),
        attachments=approval.attachments or [],
    )


def _approver(vote: Vote) -> Approver:
    return Approver(
        id=vote.actor["id"],
        name=vote.actor["name"],
        email=vote.actor["email"],
        stage=vote.stage,
        on_behalf_of=vote.on_behalf_of,
        at=clock.stamp(vote.at),
    )
