"""Linking a new approval to the round before it. Nothing else carries over."""

from uuid import UUID

from approvals.delivery.kinds import is_own
from approvals.models import Approval, Status
from approvals.problems import Invalid


def earlier_round(approval: Approval, earlier_id: UUID) -> Approval:
    """The approval that a new one may revise. It has ended, so this needs no lock."""
    earlier = approval.service.approvals.filter(pk=earlier_id).first()
    if earlier:
        earlier.refuse_if_erased()
    if earlier is None:
        detail = f"This service has no approval {earlier_id.hex}."
    elif earlier.is_pending:
        detail = "That approval is still pending. Wait for its decision, or cancel it."
    elif earlier.status == Status.APPROVED:
        detail = "That approval was approved, so there is nothing to revise."
    elif is_own(earlier) and not is_own(approval):
        detail = "That approval belongs to a run of Waypost's own, which makes its own revisions."
    elif _policy_of(earlier) != _policy_of(approval):
        detail = "A revision must have the same policy as the approval that it revises."
    else:
        refuse_if_revised(earlier_id)
        return earlier
    raise Invalid.at("/revises", detail)


def refuse_if_revised(earlier_id: UUID) -> None:
    if revision := Approval.objects.filter(revises=earlier_id).values_list("id", flat=True).first():
        detail = f"That approval has already been revised, by {revision.hex}."
        raise Invalid.at("/revises", detail)


def _policy_of(approval: Approval) -> object:
    return approval.policy_name or approval.policy
