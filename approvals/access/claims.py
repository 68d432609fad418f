"""Which claims are live: those that have not lapsed, and whose holder could still vote.

This is worked out on reading, because a claim lapses, and an absence ends, without any write.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from uuid import UUID

from django.db.models import BooleanField, Exists, Func, OuterRef, Q, QuerySet, Value

from approvals.access.hand_overs import VOTER_IS_ASKED
from approvals.models import Approval, Claim, Person

# Of a row `claim`, where `this` has the time and its approval, with that one's stage and requester.
# Votes play no part, because a vote deletes the claims of those whom it uses up. In plain SQL for
# the same reason as in `hand_overs`, and a test holds it equal to `approvals.policy.voters`.
_IS_LIVE = f"""claim.until > this.now AND EXISTS (
    SELECT 1 FROM approvals_person holder
    JOIN approvals_person voter ON voter.id = COALESCE(claim.represented_id, claim.person_id)
    WHERE holder.id = claim.person_id AND holder.is_active AND voter.is_active
    AND COALESCE(this.requester, '')
        NOT IN (holder.username, holder.email, voter.username, voter.email)
    AND (claim.represented_id IS NULL OR EXISTS (
        SELECT 1 FROM approvals_delegation seat
        WHERE seat.person_id = voter.id AND seat.delegate_id = holder.id
        AND seat.starts_at <= this.now AND this.now < seat.ends_at
    ))
    AND {VOTER_IS_ASKED}
)"""


class _IsLive(Func):
    """For a claim."""

    output_field = BooleanField()
    template = f"""EXISTS (
        WITH this(id, approval, stage, requester, now) AS (SELECT %(expressions)s)
        SELECT 1 FROM this JOIN approvals_claim claim ON claim.id = this.id WHERE {_IS_LIVE}
    )"""

    def __init__(self, now: datetime) -> None:
        super().__init__("pk", "approval", "approval__stage", "approval__requester", Value(now))


class _OfAnApproval(Func):
    output_field = BooleanField()
    this = "WITH this(approval, stage, requester, person, now) AS (SELECT %(expressions)s)"
    claims = "FROM this JOIN approvals_claim claim ON claim.approval_id = this.approval"

    def __init__(self, person: Person, now: datetime) -> None:
        super().__init__("pk", "stage", "requester", Value(person.pk), Value(now))


class _IsHeld(_OfAnApproval):
    template = f"""EXISTS (
        {_OfAnApproval.this} SELECT 1 {_OfAnApproval.claims}
        WHERE claim.person_id = this.person AND {_IS_LIVE}
    )"""


class _IsFull(_OfAnApproval):
    template = f"""EXISTS (
        {_OfAnApproval.this} SELECT 1 {_OfAnApproval.claims}
        WHERE claim.person_id <> this.person AND {_IS_LIVE}
        GROUP BY this.approval, this.stage, claim.quorum
        HAVING COUNT(*) >= claim.quorum - (
            SELECT COUNT(*) FROM approvals_vote vote WHERE vote.approval_id = this.approval
            AND vote.stage = this.stage AND vote.voided_at IS NULL
        )
    )"""


def has_room_for(person: Person, now: datetime) -> Q:
    """For an open approval: the opposite of `others_hold_all`, in SQL."""
    return Q(claim_for=None) | ~Q(_IsFull(person, now))


def is_free_for(person: Person, now: datetime) -> Q:
    """For an open approval with claims: it has a free place, and the person holds none."""
    return ~Q(_IsFull(person, now)) & ~Q(_IsHeld(person, now))


def held_by(person: Person, now: datetime) -> list[UUID]:
    """The open approvals that the person has claimed, most urgent first."""
    own = Claim.objects.filter(_IsLive(now), person=person)
    found = sorted(own.values_list("approval__deadline_at", "approval"))
    return [id for deadline, id in found if deadline > now]


def full_among(approvals: QuerySet[Approval], person: Person, now: datetime) -> Q:
    """Those with no room for the person. The database starts from the claims, which are few."""
    is_full = Exists(approvals.filter(_IsFull(person, now), pk=OuterRef("approval")))
    return Q(pk__in=Claim.objects.filter(is_full, until__gt=now).values("approval"))


def live(approvals: Iterable[Approval], now: datetime) -> dict[UUID, list[Claim]]:
    """By approval, oldest first, each with its `person`. One without any is left out.

    It reads `status` and `claim_for`, and takes no query unless a pending one has claims.
    """
    ids = [each.pk for each in approvals if each.is_pending and each.claim_for]
    if not ids:
        return {}
    found = defaultdict(list)
    claims = Claim.objects.filter(_IsLive(now), approval__in=ids).select_related("person")
    for claim in claims.order_by("pk"):
        found[claim.approval_id].append(claim)
    return dict(found)


def live_on(approval: Approval, now: datetime) -> list[Claim]:
    return live([approval], now).get(approval.pk, [])


def places(approval: Approval) -> int:
    """Of a pending approval's open stage."""
    return approval.still_needed[approval.stage]


def others_hold_all(person: Person, approval: Approval, claims: Sequence[Claim]) -> bool:
    """`claims` are its live ones. With any, this reads its votes."""
    others = [claim for claim in claims if claim.person_id != person.pk]
    return bool(others) and len(others) >= places(approval)
