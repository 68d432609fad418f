"""The confirmation of a reader's own vote or spot check, and what has come of it."""

from dataclasses import dataclass, replace
from uuid import UUID

from django.template.defaultfilters import pluralize

from approvals.access.visibility import Reach
from approvals.lifecycle import spot_checks
from approvals.models import Action, Approval, CheckStatus, Person, RuleState, Status, Vote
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
    # None for a spot check.
    vote: Vote | None
    # As in "You approved".
    verb: str
    # The ending that the vote was for, which need not be the one that came.
    # It chooses the icon, which for a spot check is a tick or a cross.
    wish: Status
    sequel: Arrival


def confirmation(reach: Reach, approval_id: UUID) -> Confirmation | None:
    approval = without_drafts(for_a_page(reach.readable())).filter(pk=approval_id).first()
    if approval is None:
        return None
    return (_of_a_check if approval.rule else confirmation_for)(reach.person, approval)


def confirmation_for(person: Person, approval: Approval) -> Confirmation | None:
    vote = last_vote_by(approval, person)
    if vote is None:
        return None
    verb, wish = _MEANINGS[Action(vote.action)]
    return Confirmation(approval, vote, verb, wish, _sequel(approval, vote, wish))


def _of_a_check(person: Person, approval: Approval) -> Confirmation | None:
    check = spot_checks.check_of(approval)
    if not (check and check.actor and check.actor["id"] == person.username):
        return None
    sequel, agrees = Arrival("quiet", "The decision stands"), check.status == CheckStatus.AGREED
    states = RuleState.objects.filter(policy_name=approval.policy_name, rule=approval.rule)
    if not agrees and states.filter(paused_at__isnull=False).exists():
        paused = f"Rule {approval.rule} is paused, so people are asked until an admin resumes it."
        sequel = replace(sequel, explanation=paused)
    verb, wish = f"{check.status} with the rule on", Status.APPROVED if agrees else Status.REJECTED
    return Confirmation(approval, None, verb, wish, sequel)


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
