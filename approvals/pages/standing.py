"""How an approval stands for one reader: all that can change while its page is open."""

from bisect import insort
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from django.db.models import QuerySet
from django.utils.functional import cached_property

from approvals.access import eligibility, visibility
from approvals.access.eligibility import Voter
from approvals.delivery.kinds import is_own
from approvals.grounds import Grounds, Referral, grounds, referral
from approvals.lifecycle import spot_checks
from approvals.lifecycle.reassigning import ADD_REVIEWERS
from approvals.models import Approval, CheckStatus, Event, EventType, Person, Status
from approvals.pages.arrival import Arrival, arrival
from approvals.pages.holders import Claims, claims_on
from approvals.pages.trail import Entry, by_name, names_in, sentence, trail
from approvals.pages.uses import Breach, Usage, breach, usage
from approvals.policy.durations import spell
from approvals.policy.names import Reviewer
from approvals.problems import NotEligible, NotFound


@dataclass(frozen=True)
class Ending:
    sentence: str
    event: Event
    arrival: Arrival
    usage: Usage | None
    breach: Breach | None


@dataclass(frozen=True)
class Check:
    """The spot check of a rule's decision."""

    status: CheckStatus
    lapses_at: datetime
    # While it waits: why the reader cannot answer, if they cannot.
    obstacle: str = ""
    # Afterwards: what came of it.
    entry: Entry | None = None

    @property
    def may_answer(self) -> bool:
        return self.status is CheckStatus.WAITING and not self.obstacle

    @property
    def tone(self) -> str:
        return {CheckStatus.AGREED: "good", CheckStatus.DISAGREED: "bad"}.get(self.status, "quiet")


@dataclass(frozen=True)
class Standing:
    approval: Approval
    reader: Person
    events: list[Event]
    ending: Ending | None
    # Past its deadline, which no worker has noticed yet.
    is_overdue: bool
    # The reader if they can vote, and otherwise why not.
    voter: Voter | None
    obstacle: str
    # Each only if the reader may open it.
    earlier_round: Approval | None
    next_round: Approval | None
    check: Check | None
    # While it is open, under a policy with claims.
    claims: Claims | None

    @cached_property
    def names(self) -> dict[str, str]:
        """Of the people whom its events and its policy give by username."""
        return names_in(self.events, also=self.approval.policy.everyone_asked)

    @property
    def trail(self) -> list[Entry]:
        entries = trail(self.events, self.reader, self.names)
        if self.check and self.check.entry and self.check.status is CheckStatus.LAPSED:
            # A check lapses by the clock alone, so it has no event.
            insort(entries, self.check.entry, key=lambda entry: entry.at)
        return entries

    @cached_property
    def grounds(self) -> Grounds | None:
        return grounds(self.approval, self.events)

    @property
    def referral(self) -> Referral | None:
        return referral(self.approval, self.events)

    def in_words(self, reviewers: Iterable[Reviewer | str]) -> str:
        return by_name(reviewers, self.names)

    @property
    def is_open(self) -> bool:
        return not (self.ending or self.is_overdue)

    @property
    def valid_for(self) -> str:
        """In words, while it is open. A flow's own gate never redeems, and so has no limit."""
        length = self.approval.valid_for
        return spell(length) if length and self.is_open and not is_own(self.approval) else ""

    @property
    def may_add_reviewers(self) -> bool:
        return self.is_open and self.reader.has_perm(ADD_REVIEWERS)

    @property
    def hand_over(self) -> Event | None:
        """How it came to its assignee, while it is theirs."""
        if not (self.is_open and self.approval.assignee_id):
            return None
        moves = (event for event in reversed(self.events) if event.type == EventType.REASSIGNED)
        return next((move for move in moves if move.data["to"].startswith("user:")), None)

    @property
    def own_vote_was_voided(self) -> bool:
        votes = self.approval.cast_votes
        return bool(self.voter) and any(vote.person_id == self.reader.pk for vote in votes)


def readable(person: Person) -> QuerySet[Approval]:
    return for_a_page(visibility.readable_by(person))


def for_a_page(approvals: QuerySet[Approval]) -> QuerySet[Approval]:
    """The decision is left behind, because it holds a second copy of the draft."""
    joined = approvals.select_related("service", "delivery", "assignee", "spot_check", "use")
    return joined.defer("decision_text", "metadata", "use__executed")


def without_drafts(approvals: QuerySet[Approval]) -> QuerySet[Approval]:
    lean = approvals.defer("draft", "context", "edited_draft", "editable", "form", "answers")
    return lean.prefetch_related("votes")


def standing(person: Person, approval: Approval, now: datetime) -> Standing:
    events = list(approval.events.all())
    ending, voter, obstacle = None, None, ""
    is_overdue = approval.is_pending and approval.deadline_at <= now
    if not approval.is_pending:
        decided = next(event for event in events if event.type == EventType.DECIDED)
        afterwards = arrival(approval), usage(approval, now), breach(approval)
        ending = Ending(sentence(decided), decided, *afterwards)
        obstacle = f"{ending.sentence}."
    elif is_overdue:
        obstacle = "The deadline has passed, so nobody can decide this any more."
    else:
        try:
            voter = eligibility.as_voter(person, approval, now)
        except (NotFound, NotEligible) as problem:
            obstacle = problem.detail
    may_be_revised = approval.status not in (Status.PENDING, Status.APPROVED)
    has_claims = approval.claim_for and approval.is_pending and not is_overdue
    return Standing(
        approval,
        person,
        events,
        ending,
        is_overdue,
        voter,
        obstacle,
        earlier_round=_round(person, pk=approval.revises_id) if approval.revises_id else None,
        next_round=_round(person, revises=approval.id) if may_be_revised else None,
        check=_check(person, approval, now),
        claims=claims_on(approval, person, voter, events, now) if has_claims else None,
    )


def _check(person: Person, approval: Approval, now: datetime) -> Check | None:
    if not (stored := spot_checks.check_of(approval)):
        return None
    status = stored.status_at(now)
    if status is CheckStatus.WAITING:
        problem = spot_checks.why_not(person, approval, now)
        return Check(status, stored.lapses_at, obstacle=problem.detail if problem else "")
    if stored.answered_at:
        at, said = stored.answered_at, f"{stored.actor['name']} {status} in a spot check"
    else:
        at, said = stored.lapses_at, "The spot check lapsed unanswered"
    entry = Entry(at, said, stored.comment, is_comment=False)
    return Check(status, stored.lapses_at, entry=entry)


def _round(person: Person, **link: UUID) -> Approval | None:
    return visibility.readable_by(person).filter(**link).only("pk").first()
