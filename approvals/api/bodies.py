"""What the API answers. The OpenAPI schema is made from these same types."""

from collections.abc import Mapping, Sequence, Set
from datetime import datetime
from typing import Any, Literal, NotRequired, cast
from uuid import UUID

from django.conf import settings
from typing_extensions import TypedDict

from approvals import clock, jsontext
from approvals.access.tokens import Caller
from approvals.lifecycle.decision import ActorBody, Decision, DraftBody
from approvals.lifecycle.spot_checks import check_of
from approvals.models import (
    Action,
    Approval,
    CheckStatus,
    Claim,
    DeliveryStatus,
    Event,
    Person,
    Result,
    Status,
    Use,
    Vote,
)
from approvals.models.fields import unparsed
from approvals.models.files import FileBody
from approvals.models.uses import use_of
from approvals.policy.durations import in_seconds
from approvals.policy.timetable import Slot


class LevelBody(TypedDict):
    stage: int
    level: int
    at: str | None
    after: float
    reviewers: list[str]


class NeedBody(TypedDict):
    stage: int
    approvals: int


class VoteBody(TypedDict):
    actor: ActorBody
    action: Action
    comment: str
    reason: str | None
    draft_hash: str
    stage: int
    on_behalf_of: ActorBody | None
    at: str
    voided: bool


class ClaimBody(TypedDict):
    actor: ActorBody
    until: str


class DeliveryBody(TypedDict):
    status: Literal["waiting"] | DeliveryStatus
    attempts: int
    last_error: str | None
    delivered_at: str | None
    acknowledged_at: str | None


class CheckBody(TypedDict):
    status: CheckStatus


class UseBody(TypedDict):
    redeemed_at: str | None
    by: str | None
    result: Result | None
    detail: str | None
    matches: bool | None


class AttachmentBody(FileBody):
    url: str


class ApprovalBody(TypedDict):
    id: str
    url: str
    service: str
    status: Status
    key: str
    run: str | None
    title: str
    context: str | None
    draft: DraftBody | None
    current_draft: DraftBody | None
    attachments: list[AttachmentBody]
    answers: dict[str, Any]
    draft_hash: str
    requested_by: str | None
    policy: str | dict[str, Any]
    deadline: str | float | None
    valid_for: float | None
    editable: bool | dict[str, Any]
    revisable: bool
    revises: str | None
    form: dict[str, Any] | None
    reasons: list[str]
    metadata: dict[str, Any]
    subjects: list[str]
    target: dict[str, Any] | None
    created_at: str
    deadline_at: str
    erased_at: str | None
    schedule: list[LevelBody]
    still_needed: list[NeedBody]
    assignee: str | None
    claims: list[ClaimBody]
    warnings: list[str]
    votes: list[VoteBody]
    decision: Decision | None
    delivery: DeliveryBody | None
    use: UseBody | None
    # Only for a person.
    check: NotRequired[CheckBody | None]


class MinimalBody(TypedDict):
    id: str
    url: str
    status: Status
    warnings: list[str]
    decision: Decision | None


class EventBody(TypedDict):
    id: int
    type: str
    at: str
    actor: ActorBody
    data: dict[str, Any]


def show_approval(
    approval: Approval, held: Set[UUID], claims: Mapping[UUID, Sequence[Claim]], to: Caller
) -> ApprovalBody:
    """`held` has its id if a hand-over of it holds, and `claims` if it has live ones."""
    needed = approval.still_needed if approval.is_pending else {}
    body = ApprovalBody(
        id=approval.id.hex,
        url=approval.url,
        service=approval.service.name,
        status=Status(approval.status),
        key=approval.key,
        run=approval.run,
        title=approval.title,
        context=approval.context,
        draft=unparsed(approval, "draft"),
        current_draft=approval.unparsed_draft,
        attachments=[_show_attachment(approval, each) for each in approval.attachments or []],
        answers=approval.answers,
        draft_hash=approval.draft_hash,
        requested_by=approval.requested_by,
        policy=approval.policy_name or unparsed(approval, "rules"),
        deadline=approval.requested_deadline,
        valid_for=in_seconds(approval.valid_for) if approval.valid_for else None,
        editable=approval.editable,
        revisable=approval.revisable,
        revises=approval.revises_id.hex if approval.revises_id else None,
        form=approval.form,
        reasons=list(approval.policy.reasons),
        metadata=approval.metadata,
        subjects=approval.subjects or [],
        target=approval.target,
        created_at=clock.stamp(approval.created_at),
        deadline_at=clock.stamp(approval.deadline_at),
        erased_at=_stamp_if_any(approval.erased_at),
        schedule=[_show_level(slot) for slot in approval.timetable],
        still_needed=[NeedBody(stage=stage, approvals=count) for stage, count in needed.items()],
        assignee=approval.assignee.username if approval.assignee and approval.pk in held else None,
        claims=[_show_claim(claim) for claim in claims.get(approval.pk, ())],
        warnings=approval.warnings,
        votes=[_show_vote(vote) for vote in approval.cast_votes],
        decision=_show_decision(approval),
        delivery=_show_delivery(approval) if _had_a_target(approval) else None,
        use=_show_use(use) if (use := use_of(approval)) else None,
    )
    if isinstance(to, Person):
        check = check_of(approval)
        body["check"] = CheckBody(status=check.status_at(clock.now())) if check else None
    return body


def show_minimal(approval: Approval) -> MinimalBody:
    return MinimalBody(
        id=approval.id.hex,
        url=approval.url,
        status=Status(approval.status),
        warnings=approval.warnings,
        decision=_show_decision(approval),
    )


def show_event(event: Event) -> EventBody:
    at = clock.stamp(event.at)
    return EventBody(id=event.id, type=event.type, at=at, actor=event.actor, data=event.data)


def _show_decision(approval: Approval) -> Any:
    """It holds a second copy of the draft, which there is no need to parse."""
    return jsontext.Verbatim(approval.decision_text) if approval.decision_text else None


def _show_attachment(approval: Approval, file: FileBody) -> AttachmentBody:
    url = f"{settings.WAYPOST_URL}/api/v1/approvals/{approval.id.hex}/files/{file['id']}"
    return {**file, "url": url}


def _show_level(slot: Slot) -> LevelBody:
    return LevelBody(
        stage=slot.stage,
        level=slot.level,
        at=_stamp_if_any(slot.at),
        after=in_seconds(slot.after),
        reviewers=[str(reviewer) for reviewer in slot.reviewers],
    )


def _show_vote(vote: Vote) -> VoteBody:
    return VoteBody(
        actor=vote.actor,
        action=Action(vote.action),
        comment=vote.comment,
        reason=vote.reason,
        draft_hash=vote.draft_hash,
        stage=vote.stage,
        on_behalf_of=vote.on_behalf_of,
        at=clock.stamp(vote.at),
        voided=vote.voided_at is not None,
    )


def _show_claim(claim: Claim) -> ClaimBody:
    actor = cast(ActorBody, claim.person.actor.as_json())
    return ClaimBody(actor=actor, until=clock.stamp(claim.until))


def _had_a_target(approval: Approval) -> bool:
    if approval.erased_at:
        return hasattr(approval, "delivery") and bool(approval.delivery.origin)
    return bool(approval.target)


def _show_delivery(approval: Approval) -> DeliveryBody:
    if approval.is_pending:
        return DeliveryBody(
            status="waiting", attempts=0, last_error=None, delivered_at=None, acknowledged_at=None
        )
    delivery = approval.delivery
    return DeliveryBody(
        status=DeliveryStatus(delivery.status),
        attempts=delivery.attempts,
        last_error=delivery.last_error,
        delivered_at=_stamp_if_any(delivery.delivered_at),
        acknowledged_at=_stamp_if_any(delivery.acknowledged_at),
    )


def _show_use(use: Use) -> UseBody:
    return UseBody(
        redeemed_at=_stamp_if_any(use.redeemed_at),
        by=use.by,
        result=Result(use.result) if use.result else None,
        detail=use.detail,
        matches=use.matches,
    )


def _stamp_if_any(moment: datetime | None) -> str | None:
    return clock.stamp(moment) if moment else None
