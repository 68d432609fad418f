"""The confirmation of a reader's own vote, and what has come of it."""

from dataclasses import dataclass
from uuid import UUID

from django.template.defaultfilters import pluralize

from approvals.access.visibility import Reach
from approvals.models import Action, Approval, Person, Status, Vote
from approvals.pages.arrival import Arrival, arrival
from approvals.pages.standing import for_a_page, without_drafts
from approvals.pages.tags import in_words, last_vote_by

_MEANINGS = {
    Action.APPROVE: ("approved", Status.APPROVED),
    Action.REJECT: ("rejected", Status.REJECTED),
    Action.REQUEST_CHANGES: ("requested changes to", Status.CHANGES_REQUESTED),
}
_ENDINGS = {
    Status.APPROVED: "been approved",
    Status.REJECTED: "been rejected",
    Status.CHANGES_REQUESTED: "been sent back for changes",
    Status.EXPIRED: "expired",
    Status.CANCELLED: "been cancelled",
}


@dataclass(frozen=True)
class Confirmation:
    approval: Approval
    vote: Vote
    # As in "You approved".
    verb: str
    # The ending that the vote was for, which need not be the one that came.
    wish: Status
    sequel: Arrival


def confirmation(reach: Reach, approval_id: UUID) -> Confirmation | None:
    approval = without_drafts(for_a_page(reach.readable())).filter(pk=approval_id).first()
    return confirmation_for(reach.person, approval) if approval else None


def confirmation_for(person: Person, approval: Approval) -> Confirmation | None:
    vote = last_vote_by(approval, person)
    if vote is None:
        return None
    verb, wish = _MEANINGS[Action(vote.action)]
    return Confirmation(approval, vote, verb, wish, _sequel(approval, vote, wish))


def _sequel(approval: Approval, vote: Vote, wish: Status) -> Arrival:
    if approval.is_pending and vote.voided_at:
        return Arrival("bad", "No longer counts", "It was changed after you approved it.")
    if approval.is_pending:
        return Arrival("busy", "Not decided yet", _still_needed(approval))
    if approval.status != wish or vote.voided_at:
        changed = "It was changed after you approved it." if vote.voided_at else ""
        return Arrival("quiet", f"It has since {_ENDINGS[Status(approval.status)]}", changed)
    return arrival(approval)


def _still_needed(approval: Approval) -> str:
    [(stage, count), *later] = approval.still_needed.items()
    asked = approval.asks.filter(stage=stage).order_by("pk").values_list("reviewer", flat=True)
    then = f", and then {len(later)} more stage{pluralize(later)}" if later else ""
    return f"It needs {count} more approval{pluralize(count)} from {in_words(asked)}{then}."
