"""Claiming a place in an approval's open stage, so that a team's reviewers do not double up.

Claims are written under the approval's lock. A claim gives nobody a vote, and nothing but a vote to
approve, a bulk decision and another claim ever waits for one.
"""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Annotated, Any
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet
from pydantic import AfterValidator

from approvals import audit, clock
from approvals.access import eligibility, hand_overs
from approvals.access.claims import is_free_for, live_on, others_hold_all
from approvals.access.eligibility import Voter
from approvals.access.free_approvals import most_urgent
from approvals.access.visibility import Reach
from approvals.audit import Entry
from approvals.documents import Document, Folded, NotBlank, Storable
from approvals.lifecycle import deadlines
from approvals.lifecycle.ending import already_ended
from approvals.lifecycle.locks import acting_as, acting_on, lock_up_to_date
from approvals.models import Approval, Claim, EventType, Person
from approvals.policy.names import read_name
from approvals.problems import AlreadyEnded, Claimed, Invalid, NotEligible, NotFound

# Whoever claims again this soon after a lapse, with nobody in between, only renews.
RENEWABLE_FOR = timedelta(minutes=10)
# How many candidates one search finds, so that those who take at once each get one of them.
_CANDIDATES = 32


class Take(Document):
    policy: Annotated[str, Storable, NotBlank, AfterValidator(lambda n: read_name(n))] | None = None
    """Take only from the policy of this name."""


class ClaimRequest(Document):
    take_over: Folded[bool] = False
    """If no place is free, take the one that is closest to lapsing."""


def take(person: Person, body: Any) -> Approval | None:
    """Claim the most urgent free approval that waits for the person. A repeat claims another."""
    policy = Take.parse(body).policy
    return take_from(Reach.of(person, clock.now()), Approval.objects.all(), policy=policy)


def take_from(
    reach: Reach, candidates: QuerySet[Approval], *, policy: str | None = None
) -> Approval | None:
    """`take`, among any approvals. It picks out those that have claims and wait for the person.

    Give `policy` even if `candidates` are narrowed to it, because it has an index of its own.
    """
    tried = list[UUID]()
    while ids := most_urgent(_CANDIDATES, reach, candidates.exclude(pk__in=tried), policy):
        found = Approval.objects.filter(is_free_for(reach.person, reach.now), pk__in=ids)
        in_order = found.order_by("deadline_at", "pk").values_list("pk", flat=True)
        while True:
            with transaction.atomic():
                if (id := _next_to_try(in_order.exclude(pk__in=tried))) is None:
                    break
                if approval := _try_to_take(reach.person, id):
                    return approval
            tried.append(id)
    return None


def _next_to_try(ids: QuerySet[Approval, UUID]) -> UUID | None:
    """One that is locked is probably being taken. It may not be, so it is waited for last."""
    return ids.select_for_update(skip_locked=True, no_key=True).first() or ids.first()


def _try_to_take(person: Person, approval_id: UUID) -> Approval | None:
    """The search saw it before its lock was taken, so all is judged again."""
    try:
        approval, now = lock_up_to_date(approval_id)
        voter, claims = _as_claimant(person, approval, now), live_on(approval, now)
    except (NotFound, NotEligible, AlreadyEnded):
        return None
    if _own(person, claims) or in_the_way(voter, approval, claims):
        return None
    if approval.assignee_id != person.pk and hand_overs.holding([approval], now):
        return None
    _hold(voter, approval, claims, now)
    return approval


def claim(person: Person, approval_id: UUID, body: Any) -> Approval:
    """Claim a place, or renew the person's claim."""
    wanted = ClaimRequest.parse(body)
    with acting_on(approval_id) as (approval, now):
        voter, claims = _as_claimant(person, approval, now), live_on(approval, now)
        rivals = in_the_way(voter, approval, claims)
        if rivals and not wanted.take_over:
            raise _claimed(rivals, "Wait, or take it over.")
        _hold(voter, approval, claims, now, instead_of=_closest_to_lapsing(rivals))
    return approval


def renew(person: Person, approval_id: UUID) -> bool:
    """Keep the person's claim, or get back one that only lapsed. Whether they now have it.

    One that was released or taken over has no row, so this never takes it back.
    """
    with acting_on(approval_id) as (approval, now):
        voter, claims = _as_claimant(person, approval, now), live_on(approval, now)
        if (
            in_the_way(voter, approval, claims)
            or not approval.claims.filter(person=person).exists()
        ):
            return False
        _hold(voter, approval, claims, now)
    return True


def release(person: Person, approval_id: UUID) -> Approval:
    """Give up the person's claim. Without one, nothing changes."""
    with acting_as(person, approval_id) as (approval, now):
        if own := _own(person, live_on(approval, now)):
            _release(own, person, now)
        else:
            # Or a page that they have left open could renew one that has lapsed.
            approval.claims.filter(person=person).delete()
    return approval


def check_vote(person: Person, approval: Approval, now: datetime, *, in_bulk: bool) -> None:
    """For a vote to approve, or any vote in bulk, on a locked approval."""
    claims = live_on(approval, now)
    if others_hold_all(person, approval, claims):
        advice = "Open it to decide." if in_bulk else "Take it over if you want to approve it."
        raise _claimed(claims, advice)


def end_with_vote(voter: Voter, approval: Approval, now: datetime) -> None:
    """For a vote that leaves it pending. It ends the claims of those whom it uses up."""
    if approval.claim_for:
        used_up = {voter.person.pk, voter.whose_vote.pk}
        claims = live_on(approval, now)
        _keep_only(approval, [c for c in claims if not used_up & {c.person_id, c.voter_id}])


def end_with_hand_over(giver: Person, recipient: Voter, approval: Approval, now: datetime) -> None:
    """The giver's claim ends. So does one more, if the recipient would find no place."""
    if not approval.claim_for:
        return
    claims = live_on(approval, now)
    # Or a page that was left open could renew one that has lapsed, in the recipient's way.
    _keep_only(approval, claims)
    if own := _own(giver, claims):
        claims.remove(own)
        _release(own, giver, now, handed_to=recipient.person.actor.as_json())
    if rival := _closest_to_lapsing(in_the_way(recipient, approval, claims)):
        _release(rival, giver, now, handed_to=recipient.person.actor.as_json())


def _as_claimant(person: Person, approval: Approval, now: datetime) -> Voter:
    voter = eligibility.as_voter(person, approval, now)
    if not approval.claim_for:
        raise Invalid("This approval cannot be claimed, because its policy has no `claim_for`.")
    if not approval.is_pending:
        raise already_ended(approval)
    if now >= approval.deadline_at:
        raise deadlines.passed(approval)
    return voter


def _own(person: Person, claims: Sequence[Claim]) -> Claim | None:
    return next((each for each in claims if each.person_id == person.pk), None)


def in_the_way(voter: Voter, approval: Approval, claims: Sequence[Claim]) -> list[Claim]:
    """The claims of which one must end before the voter can hold a place.

    An absent person and their stand-in have one vote between them, and so one place.
    """
    others = [each for each in claims if each.person_id != voter.person.pk]
    same_vote = [each for each in others if each.voter_id == voter.whose_vote.pk]
    return same_vote or (others if others_hold_all(voter.person, approval, claims) else [])


def _closest_to_lapsing(claims: Sequence[Claim]) -> Claim | None:
    return min(claims, key=lambda each: each.until, default=None)


def _claimed(claims: Sequence[Claim], advice: str) -> Claimed:
    holders = [each.person.actor for each in claims]
    names = [who.id if who.name == who.id else f"{who.name} ({who.id})" for who in holders]
    have = "has" if len(names) == 1 else "have"
    detail = f"{' and '.join(names)} {have} claimed this approval. {advice}"
    return Claimed(detail, [who.as_json() for who in holders])


def _hold(
    voter: Voter,
    approval: Approval,
    claims: Sequence[Claim],
    now: datetime,
    instead_of: Claim | None = None,
) -> None:
    assert approval.claim_for is not None
    person, absent, until = voter.person, voter.on_behalf_of, now + approval.claim_for
    earlier = approval.claims.filter(person=person, until__gt=now - RENEWABLE_FOR).first()
    kept = [each for each in (*claims, earlier) if each and each != instead_of]
    is_renewal = earlier and not instead_of
    if is_renewal:
        # Nobody has come between another holder and a claim of theirs that has just lapsed.
        kept += approval.claims.filter(until__lte=now, represented=None)
    _keep_only(approval, kept)
    if earlier:
        approval.claims.filter(pk=earlier.pk).update(until=until, represented=absent)
    else:
        quorum = approval.policy.stage(approval.stage).quorum
        approval.claims.create(person=person, represented=absent, quorum=quorum, until=until)
    if is_renewal:
        return
    said: dict[str, Any] = {"stage": approval.stage, "until": clock.stamp(until)}
    if absent:
        said["on_behalf_of"] = absent.actor.as_json()
    if instead_of:
        said["taken_from"] = instead_of.person.actor.as_json()
    audit.record(Entry(EventType.CLAIMED, person.actor, now, said, approval.id))


def _keep_only(approval: Approval, claims: Sequence[Claim]) -> None:
    """Whatever uses a place calls this, or someone who rejoins a group could hold one too many."""
    approval.claims.exclude(pk__in=[each.pk for each in claims]).delete()


def _release(held: Claim, by: Person, now: datetime, **more: Any) -> None:
    said = {"holder": held.person.actor.as_json(), **more}
    audit.record(Entry(EventType.RELEASED, by.actor, now, said, held.approval_id))
    held.delete()
