"""Pending approvals whose open stage has too few people left to reach its quorum.

One that nobody can vote on until it escalates counts too, because it is in nobody's inbox.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from dataclasses import dataclass
from typing import Any

from django.db import connection
from django.db.models import Q, QuerySet

from approvals import jsontext
from approvals.access.members import active_people
from approvals.models import Approval, Person
from approvals.models.fields import unparsed
from approvals.policy.names import Reviewer
from approvals.policy.voters import Electorate

MOST_SEATINGS = 2000
_BATCH = 100
_MOST_NAMED = 5

_People = Mapping[Reviewer, Set[str]]

# One pending approval of each seating. It hops through the index from one seating to the next,
# where DISTINCT would read an entry for every pending approval.
_ONE_OF_EACH = """
    WITH RECURSIVE seatings(seating) AS (
        SELECT MIN(seating) FROM approvals_approval WHERE status = 'pending'
        UNION ALL
        SELECT (
            SELECT MIN(seating) FROM approvals_approval
            WHERE status = 'pending' AND seating > seatings.seating
        )
        FROM seatings WHERE seating IS NOT NULL
    )
    SELECT (
        SELECT id FROM approvals_approval
        WHERE status = 'pending' AND seating = seatings.seating LIMIT 1
    )
    FROM seatings WHERE seating IS NOT NULL LIMIT %s
"""


@dataclass(frozen=True)
class Shortage:
    stage: int
    # The first few, and how many more there are.
    reviewers: list[Reviewer]
    unnamed: int
    needed: int
    # With those whom a later level will ask.
    able: int
    # The first few of its reviewers who have been deactivated, the latest first.
    deactivated: list[str]

    @property
    def ends_with_escalation(self) -> bool:
        return self.able >= self.needed


def seating(approval: Approval, asks: Iterable[tuple[int, str]], requester: str | None) -> str:
    """A name for all that a shortage depends on, apart from who the people are.

    `requester` is left out if it names nobody, or each customer's address would make a seating.
    Seatings are only compared with each other, so those that an older version stored stay good.
    """
    votes = sorted([vote.stage, *sorted(vote.uses_up)] for vote in approval.standing_votes)
    progress = [approval.stage, approval.stages_applying, len(approval.levels)]
    rules = unparsed(approval, "rules")
    return jsontext.digest([rules, requester, progress, sorted(asks), votes])[-32:]


def seating_of(approval: Approval) -> str:
    """For a stored approval, which the caller has locked."""
    named = approval.requester
    is_a_person = named and Person.objects.filter(Q(username=named) | Q(email=named)).exists()
    asks = approval.asks.values_list("stage", "reviewer")
    return seating(approval, asks, named if is_a_person else None)


def by_seating(among: Iterable[Approval] | None = None) -> dict[str, Shortage]:
    if among is None:
        ids = _one_of_each(MOST_SEATINGS)
    else:
        ids = list({each.seating: each.pk for each in among if each.is_pending}.values())
    found = dict[str, Shortage]()
    for asked, people in _in_batches(ids):
        short = [each for each in asked if _is_short(each, asked[each], people)]
        gone = _deactivated({reviewer for each in short for reviewer in asked[each]})
        found |= {each.seating: _describe(each, asked[each], people, gone) for each in short}
    return found


def caused_by(change: Callable[[Reviewer, Set[str]], Set[str]]) -> QuerySet[Approval]:
    """Those that would become short, if `change` gave the people whom each reviewer stands for."""
    seatings = []
    for asked, people in _in_batches(_one_of_each(MOST_SEATINGS)):
        changed = dict(people)
        for reviewer in set[Reviewer]().union(*asked.values()):
            changed[reviewer] = change(reviewer, people.get(reviewer, set()))
        seatings += [
            each.seating
            for each, reviewers in asked.items()
            if _is_short(each, reviewers, changed) and not _is_short(each, reviewers, people)
        ]
    return Approval.objects.filter(status="pending", seating__in=seatings)


def _in_batches(ids: list[Any]) -> Iterator[tuple[dict[Approval, list[Reviewer]], _People]]:
    """The approvals with their reviewers, and the people whom those stand for."""
    for start in range(0, len(ids), _BATCH):
        samples = (
            Approval.objects.filter(pk__in=ids[start : start + _BATCH], status="pending")
            .only(
                *("status", "seating", "rules", "requester", "deadline_at"),
                *("stage", "stages_applying", "stage_opened_at", "level"),
            )
            .prefetch_related("asks", "votes")
        )
        asked = {approval: _reviewers_of(approval) for approval in samples}
        requesters = {Reviewer("user", approval.requester or "") for approval in asked}
        yield asked, active_people(requesters.union(*asked.values()))


def leaves_some_unchecked() -> bool:
    return len(_one_of_each(MOST_SEATINGS + 1)) > MOST_SEATINGS


def _one_of_each(most: int) -> list[Any]:
    with connection.cursor() as cursor:
        cursor.execute(_ONE_OF_EACH, [most])
        return [id for (id,) in cursor.fetchall()]


def _asked(approval: Approval) -> list[Reviewer]:
    asks = sorted(approval.asks.all(), key=lambda ask: ask.pk)
    return [Reviewer.stored(ask.reviewer) for ask in asks if ask.stage == approval.stage]


def _reviewers_of(approval: Approval) -> list[Reviewer]:
    later = approval.levels[approval.level + 1 :]
    planned = [reviewer for level in later for reviewer in level.reviewers]
    return list(dict.fromkeys([*_asked(approval), *planned]))


def _with_a_vote(approval: Approval, reviewers: list[Reviewer], people: _People) -> set[str]:
    return Electorate(people, approval.requester, approval.used_up).with_a_vote(reviewers)


def _is_short(approval: Approval, reviewers: list[Reviewer], people: _People) -> bool:
    able = _with_a_vote(approval, reviewers, people)
    is_in_an_inbox = bool(_with_a_vote(approval, _asked(approval), people))
    return len(able) < approval.still_needed.get(approval.stage, 0) or not is_in_an_inbox


def _deactivated(reviewers: Set[Reviewer]) -> dict[str, set[Reviewer]]:
    """Each deactivated person's names among these, by username. The latest comes first."""
    found: dict[str, set[Reviewer]] = {}
    if reviewers:
        people = Person.objects.filter(is_active=False).order_by("-deactivated_at", "pk")
        for username, email, group in people.values_list("username", "email", "groups__name"):
            names = {Reviewer("user", username), Reviewer("user", email), Reviewer("group", group)}
            if asked := names & reviewers:
                found.setdefault(username, set()).update(asked)
    return found


def _describe(
    approval: Approval, reviewers: list[Reviewer], people: _People, gone: dict[str, set[Reviewer]]
) -> Shortage:
    had_no_vote = {approval.requester, *approval.used_up}
    missed = [name for name in gone if name not in had_no_vote and gone[name] & {*reviewers}]
    return Shortage(
        approval.stage,
        reviewers[:_MOST_NAMED],
        unnamed=len(reviewers[_MOST_NAMED:]),
        needed=approval.still_needed.get(approval.stage, 0),
        able=len(_with_a_vote(approval, reviewers, people)),
        deactivated=missed[:_MOST_NAMED],
    )
