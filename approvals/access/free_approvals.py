"""Finding the approvals that a person could take, at a cost that does not grow with the backlog.

Under a policy with claims, the open stage's asks carry the deadline. So each reviewer's name has a
queue in an index, with nothing in it that has ended, has no claims or is another team's.
"""

from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import Case, Exists, OuterRef, Q, QuerySet, Subquery, Value, When

from approvals import sql
from approvals.access import hand_overs
from approvals.access.claims import is_free_for
from approvals.access.visibility import Reach
from approvals.models import Approval, Ask, Claim, Person
from approvals.policy.names import Reviewer

# The order keeps PostgreSQL to the index.
_FIRST_IN_QUEUE = sql.Statement("""
    SELECT 1 FROM approvals_ask WHERE reviewer IN ($1) AND take_by > $2
    ORDER BY reviewer, take_by LIMIT 1
""")


def any_is_queued(names: list[str], now: datetime) -> bool:
    """Whether an open approval with claims asks for any of these. It is one look at an index."""
    return bool(_FIRST_IN_QUEUE.run(names, now))


def most_urgent(
    count: int, reach: Reach, candidates: QuerySet[Approval], policy: str | None
) -> list[UUID]:
    """The first that the person may vote on and that have a free place.

    It leaves out those that they hold, and those that were handed to someone else.
    """
    names = [name for name in reach.every_name if any_is_queued([name], reach.now)]
    if not names:
        return []
    is_anothers = hand_overs.given_to_another_than(reach.person, reach.now)
    theirs = candidates.filter(reach.may_vote() & ~is_anothers)
    free = theirs.filter(is_free_for(reach.person, reach.now), pk=OuterRef("approval"))
    # Not `Exists`, for which PostgreSQL may judge every approval before it reads the first ask.
    is_free = Subquery(free.order_by().values_list(Value(True))[:1])
    found = set[tuple[Any, UUID]]()
    for name in names:
        queue = Ask.objects.filter(reviewer=name, take_by__gt=reach.now)
        queue = queue.filter(policy_name=policy) if policy else queue
        queue = queue.filter(Case(When(_is_plainly_held(name, reach), then=False), default=is_free))
        found.update(
            queue.order_by("take_by", "approval_id").values_list("take_by", "approval_id")[:count]
        )
    return [id for _, id in sorted(found)[:count]]


def _is_plainly_held(name: str, reach: Reach) -> Exists:
    """For an ask: a quick test that passes over most of what is held at the front of its queue."""
    reviewer = Reviewer.stored(name)
    is_named = Q(username=reviewer.name) | Q(email=reviewer.name)
    is_asked = Q(groups__name=reviewer.name) if reviewer.kind == "group" else is_named
    claims = Claim.objects.filter(
        Q(quorum=1) | Q(person=reach.person),
        approval=OuterRef("approval"),
        person__in=Person.objects.filter(is_asked, is_active=True),
        represented=None,
        until__gt=reach.now,
    )
    return Exists(claims)
