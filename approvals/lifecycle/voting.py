"""A person's vote, from the page or the API."""

from datetime import datetime
from typing import Any
from uuid import UUID

from approvals import audit, clock, jsontext
from approvals.access import eligibility
from approvals.access.eligibility import Voter
from approvals.audit import Entry
from approvals.files import attachments
from approvals.jsonvalues import same
from approvals.lifecycle import answering, claims, deadlines, editing, escalation, reasons, staging
from approvals.lifecycle.amending import Amendment, amend
from approvals.lifecycle.ballots import LARGEST_ANSWERS, Ballot
from approvals.lifecycle.ballots import LONGEST_COMMENT as LONGEST_COMMENT
from approvals.lifecycle.ending import Cause, already_ended, end
from approvals.lifecycle.locks import acting_on
from approvals.lifecycle.prospects import prospect
from approvals.models import Action, Approval, EventType, Person, Status, Vote
from approvals.notices.announcing import announce_change
from approvals.problems import EditNotAllowed, Invalid, NotEligible, NotFound, Problem, StaleDraft

_OUTCOMES = {
    Action.APPROVE: Status.APPROVED,
    Action.REJECT: Status.REJECTED,
    Action.REQUEST_CHANGES: Status.CHANGES_REQUESTED,
}
_STALE = "This is not the draft that is up for approval. Read it again before you vote."


class _FilesNotLookedFor(Exception):
    """Gives up the lock, under which storage must not be asked."""

    def __init__(self, approval: Approval) -> None:
        self.approval = approval


def vote(
    person: Person, approval_id: UUID, body: Any, *, in_bulk: bool = False, via: str | None = None
) -> Approval:
    """Record a vote, and move the approval on by it. The same vote again changes nothing.

    `via` is for the trail: the other program in which the person voted, such as "slack".
    """
    ballot = Ballot.parse(body)
    try:
        return _vote(person, approval_id, ballot, in_bulk, via, has_its_files=False)
    except _FilesNotLookedFor as unlocked:
        approval = unlocked.approval
    attachments.refuse_if_missing(approval)
    return _vote(person, approval_id, ballot, in_bulk, via, has_its_files=True)


def _vote(
    person: Person,
    approval_id: UUID,
    ballot: Ballot,
    in_bulk: bool,
    via: str | None,
    *,
    has_its_files: bool,
) -> Approval:
    with acting_on(approval_id) as (approval, now):
        if ballot.reason:
            reason = reasons.as_listed(approval.policy, ballot.reason)
            ballot = ballot.model_copy(update={"reason": reason})
        amendment = Amendment.of(approval, ballot)
        earlier = [each for each in approval.cast_votes if each.person_id == person.pk]
        is_repeat = any(_repeats(ballot, amendment, each) for each in earlier)
        try:
            voter = eligibility.as_voter(person, approval, now)
        except NotEligible:
            if is_repeat:
                return approval
            _refuse_if_voided(ballot, earlier)
            raise
        if is_repeat:
            return approval
        _refuse_if_voided(ballot, earlier)
        if not approval.is_pending:
            raise already_ended(approval)
        deadlines.refuse_late_vote(approval, now)
        if ballot.draft_hash != approval.draft_hash:
            raise StaleDraft.at("/draft_hash", _STALE)
        if in_bulk:
            _check_fit_for_bulk(voter, approval, ballot, now)
        if in_bulk or ballot.action is Action.APPROVE:
            claims.check_vote(person, approval, now, in_bulk=in_bulk)
        _check_offered(approval, ballot, amendment)
        if approval.attachments and ballot.action is Action.APPROVE and not has_its_files:
            raise _FilesNotLookedFor(approval)
        _cast(voter, approval, ballot, amendment, now, {"in_bulk": in_bulk, "via": via})
    return approval


def why_not_eligible(person: Person, approval: Approval) -> Problem | None:
    try:
        eligibility.as_voter(person, approval, clock.now())
    except (NotFound, NotEligible) as problem:
        return problem
    return None


def _repeats(ballot: Ballot, amendment: Amendment, earlier: Vote) -> bool:
    # While a vote stands, the draft is as that vote left it.
    same_draft = not amendment.changes_draft and (ballot.draft or not earlier.changed_draft)
    return (
        earlier.voided_at is None
        and (ballot.action, ballot.draft_hash) == (earlier.action, earlier.draft_hash)
        and (ballot.comment, ballot.reason) == (earlier.comment, earlier.reason)
        and bool(same_draft)
        and same(ballot.answers, earlier.answers)
    )


def _refuse_if_voided(ballot: Ballot, earlier: list[Vote]) -> None:
    if any(each.voided_at and each.draft_hash == ballot.draft_hash for each in earlier):
        raise StaleDraft.at("/draft_hash", _STALE)


def _check_fit_for_bulk(voter: Voter, approval: Approval, ballot: Ballot, now: datetime) -> None:
    if not approval.policy.bulk_approve:
        raise NotEligible("Its policy does not allow bulk decisions. Open it to decide.")
    # Only the approval's own page warns of this.
    if ballot.action is Action.APPROVE and (stage := prospect(approval, voter, now).stranded_stage):
        raise NotEligible(
            f"Your approval would leave too few people for stage {stage}. Open it to decide."
        )


def _check_offered(approval: Approval, ballot: Ballot, amendment: Amendment) -> None:
    approving = ballot.action is Action.APPROVE
    if ballot.action is Action.REQUEST_CHANGES and not approval.revisable:
        raise Invalid.at("/action", "This approval is not revisable: approve or reject it.")
    reasons.check(approval.policy, ballot.action, ballot.reason)
    if amendment.changes_draft and not approving:
        raise EditNotAllowed.at("/draft", "An edit only goes with an approval.")
    if amendment.changes_draft and amendment.edited_draft:
        editing.check(approval, amendment.edited_draft)
    if approval.answers and jsontext.size(amendment.answers) > LARGEST_ANSWERS:
        raise Invalid.at("/answers", "With the earlier answers, these are over 64 KB.")
    answering.check(approval, amendment.answers, approving=approving)


def _cast(
    voter: Voter,
    approval: Approval,
    ballot: Ballot,
    amendment: Amendment,
    now: datetime,
    how: dict[str, Any],
) -> None:
    by, absent = voter.person.actor, voter.on_behalf_of
    voided = amend(approval, amendment, by, now)
    why = {"reason": ballot.reason} if ballot.reason else {}
    said = {
        **ballot.model_dump(include={"action", "draft_hash", "comment"}),
        **why,
        "stage": approval.stage,
    }
    on_behalf_of = absent.actor.as_json() if absent else None
    cast = Vote(
        approval=approval,
        person=voter.person,
        represented=absent,
        actor=by.as_json(),
        on_behalf_of=on_behalf_of,
        draft=approval.current_draft if amendment.changes_draft else None,
        answers=ballot.answers,
        at=now,
        **said,
    )
    approval.cast_votes.append(cast)
    more = {"answers": ballot.answers, "on_behalf_of": on_behalf_of, **how}
    said |= {name: value for name, value in more.items() if value}
    entry = Entry(EventType.VOTED, by, now, said, approval.id)

    unmet = next(iter(approval.still_needed), None) if ballot.action is Action.APPROVE else None
    if unmet is None:
        cause = Cause(entry, [cast], why)
        end(approval, _OUTCOMES[ballot.action], by, now, comment=ballot.comment, cause=cause)
        return
    audit.record(entry, along_with=[cast])
    claims.end_with_vote(voter, approval, now)
    if voided or unmet != approval.stage:
        staging.move_on(approval, unmet, now)
    else:
        escalation.end_idle_hand_over(approval, now)
        escalation.save_progress(approval)
        announce_change(approval, now)
