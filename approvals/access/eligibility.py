"""Fetching the facts from which `approvals.policy.voters` tells who may vote on an approval."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime

from django.db.models import F, Q

from approvals.access import owners, visibility
from approvals.access.seats import Seat, asks_and_names, delegated_to, names_of
from approvals.models import Approval, Delegation, Person
from approvals.policy.names import Reviewer
from approvals.policy.voters import Electorate
from approvals.problems import NotEligible


@dataclass(frozen=True)
class Voter:
    person: Person
    on_behalf_of: Person | None = None

    @property
    def whose_vote(self) -> Person:
        return self.on_behalf_of or self.person


def as_voter(person: Person, approval: Approval, now: datetime) -> Voter:
    """Raises `NotFound` for a person who may not read it, and otherwise `NotEligible`.

    Once the approval has ended, anyone who was asked passes, so as to be told how it ended.
    """
    asks, names = asks_and_names(approval.id, person)
    if not names:
        raise visibility.not_found(approval.id)
    own = {stage for stage, reviewer in asks if reviewer in names}
    # A person's own vote comes first, so their seats would make no difference.
    seats = [] if approval.stage in own else delegated_to(person, now)
    if voter := _seated(person, names, seats, approval, asks):
        return voter

    if not own:
        confirm_asked(person, approval, now)
    if is_requester(person, approval):
        raise NotEligible("You requested this, so someone else must decide it.")
    if not approval.is_pending:
        return Voter(person)
    raise NotEligible(_why_not_now(person, approval, own))


def confirm_asked(person: Person, approval: Approval, now: datetime) -> None:
    """Raises `NotFound` for a person who may not read it, and `NotEligible` for a mere reader."""
    reach = visibility.Reach.of(person, now)
    if reach.asked().filter(pk=approval.pk).exists():
        return
    if person.role:
        raise NotEligible("You have not been asked to review this, and no role grants a vote.")
    if approval.policy_name in reach.owned:
        raise owners.only_reads(approval.policy_name)
    raise visibility.not_found(approval.id)


def as_checker(person: Person, approval: Approval, now: datetime) -> Voter:
    """Whoever could have voted, had no rule decided. For a person who can read the approval.

    A stand-in checks only what was decided during the absence, since they can read no more.
    """
    assert approval.decided_at is not None
    asks, names = asks_and_names(approval.id, person)
    seats = [seat for seat in delegated_to(person, now) if seat.since < approval.decided_at]
    if not names:
        raise NotEligible("Your account has been deactivated.")
    if voter := _seated(person, names, seats, approval, asks):
        return voter
    if is_requester(person, approval):
        raise NotEligible("You requested this, so someone else must check it.")
    raise NotEligible("Only the reviewers who could have decided this can check it.")


def _seated(
    person: Person,
    names: Iterable[str],
    seats: Sequence[Seat],
    approval: Approval,
    asks: Iterable[tuple[int, str]],
) -> Voter | None:
    known = [(person, names), *((seat.holder, seat.names) for seat in seats)]
    electorate = _electorate(approval, known, [(seat.holder, person) for seat in seats])
    asked = [Reviewer.stored(reviewer) for stage, reviewer in asks if stage == approval.stage]
    if whose := electorate.voters(asked).get(person.username):
        return Voter(person, {seat.holder.username: seat.holder for seat in seats}.get(whose))
    return None


def _why_not_now(person: Person, approval: Approval, own: Collection[int]) -> str:
    for vote in approval.standing_votes:
        if vote.person_id == person.pk:
            return "You have approved this, and it now waits for others."
        if vote.represented_id == person.pk:
            return f"{vote.actor['name']} has approved this on your behalf."
    if not own:
        return "The person you stand in for has no vote to cast on this now."
    if max(own) > approval.stage:
        return "The draft was changed, so an earlier stage must agree before it returns to you."
    return "Your stage is complete, and this now waits for other reviewers."


def voters(approval: Approval, now: datetime, among: Collection[str] | None = None) -> list[Voter]:
    """Everyone who may vote, or only those whom the reviewers `among` the stage's stand for."""
    if among is None:
        among = list(approval.asks.filter(stage=approval.stage).values_list("reviewer", flat=True))
    asked = [Reviewer.stored(name) for name in among]
    users = [reviewer.name for reviewer in asked if reviewer.kind == "user"]
    groups = [reviewer.name for reviewer in asked if reviewer.kind == "group"]
    wanted = Q(groups__name__in=groups) | Q(username__in=users) | Q(email__in=users)
    members = Person.objects.filter(wanted, is_active=True)
    # One row for each group by which they are asked.
    rows: Iterable[Person] = members.annotate(group=F("groups__name"))
    known = [(row, names_of(row, filter(None, [vars(row)["group"]]))) for row in rows]
    delegations = Delegation.objects.in_force(now).filter(person__in=members)
    delegations = delegations.select_related("person", "delegate")
    absences = [(each.person, each.delegate) for each in delegations]
    known += [(stand_in, names_of(stand_in, [])) for _, stand_in in absences]
    people = {person.username: person for person, _ in known}
    return [
        Voter(people[username], None if whose == username else people[whose])
        for username, whose in _electorate(approval, known, absences).voters(asked).items()
    ]


def _electorate(
    approval: Approval,
    known: Iterable[tuple[Person, Iterable[str]]],
    absences: Sequence[tuple[Person, Person]],
) -> Electorate:
    """`known` is active people, each with names by which a policy can ask for them."""
    people = defaultdict(set)
    for person, names in known:
        for name in names:
            people[Reviewer.stored(name)].add(person.username)
    pairs = [(absent.username, stand_in.username) for absent, stand_in in absences]
    return Electorate(people, approval.requester, approval.used_up, pairs)


def is_requester(person: Person, approval: Approval) -> bool:
    return bool(approval.requester) and f"user:{approval.requester}" in names_of(person, [])


def confirm_access(person: Person) -> None:
    """Call this once a lock is held. The person was let in before the wait for it began."""
    if not Person.objects.filter(pk=person.pk, is_active=True, role=person.role).exists():
        raise NotEligible("Your account has just been deactivated, or your role has changed.")
