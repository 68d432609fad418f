"""Whether a hand-over holds: only while its assignee can vote, and is not away.

This is worked out on reading, because an absence begins and ends without any write.
"""

from collections.abc import Iterable
from datetime import datetime
from uuid import UUID

from django.db.models import BooleanField, Exists, Func, OuterRef, Q, Value

from approvals.models import Approval, Person

# Of a person `voter`, where `this` has an approval and its open stage.
VOTER_IS_ASKED = """EXISTS (
    SELECT 1 FROM approvals_ask ask
    WHERE ask.approval_id = this.approval AND ask.stage = this.stage AND ask.reviewer IN (
        SELECT 'user:' || voter.username
        UNION ALL SELECT 'user:' || voter.email
        UNION ALL SELECT 'group:' || team.name FROM approvals_person_groups membership
        JOIN approvals_group team ON team.id = membership.group_id
        WHERE membership.person_id = voter.id
    )
)"""


class _Holds(Func):
    """`voter` is whose vote the assignee would cast: their own, or an absent person's.

    In plain SQL, because the ORM would build ten subqueries for it at each poll of an inbox.
    A test holds it equal to `approvals.policy.voters`.
    """

    output_field = BooleanField()
    template = f"""EXISTS (
        WITH this(approval, stage, requester, assignee, now) AS (SELECT %(expressions)s)
        SELECT 1 FROM this
        JOIN approvals_person assignee ON assignee.id = this.assignee AND assignee.is_active
        LEFT JOIN approvals_delegation seat ON seat.delegate_id = assignee.id
            AND seat.starts_at <= this.now AND this.now < seat.ends_at
        JOIN approvals_person voter ON voter.id IN (assignee.id, seat.person_id) AND voter.is_active
        WHERE COALESCE(this.requester, '')
            NOT IN (assignee.username, assignee.email, voter.username, voter.email)
        AND NOT EXISTS (
            SELECT 1 FROM approvals_delegation absence WHERE absence.person_id = assignee.id
            AND absence.starts_at <= this.now AND this.now < absence.ends_at
        )
        AND NOT EXISTS (
            SELECT 1 FROM approvals_vote vote
            WHERE vote.approval_id = this.approval AND vote.voided_at IS NULL AND (
                vote.person_id IN (assignee.id, voter.id)
                OR vote.represented_id IN (assignee.id, voter.id)
            )
        )
        AND {VOTER_IS_ASKED}
    )"""

    def __init__(self, now: datetime) -> None:
        super().__init__("pk", "stage", "requester", "assignee", Value(now))


def given_away_by(person: Person, now: datetime) -> Q:
    """For an open approval: the person handed it on, and it is in the assignee's inbox."""
    givers = Approval.givers.through.objects.filter(approval=OuterRef("pk"), person=person)
    return Q(Exists(givers), _Holds(now), assignee__isnull=False)


def given_to_another_than(person: Person, now: datetime) -> Q:
    """For an open approval: it is in the inbox of an assignee who is someone else."""
    return Q(~Q(assignee=person), _Holds(now), assignee__isnull=False)


def holding(approvals: Iterable[Approval], now: datetime) -> set[UUID]:
    """The ids of those whose hand-over holds. It takes no query unless one was handed over."""
    handed = [each.pk for each in approvals if each.is_pending and each.assignee_id]
    if not handed:
        # Django would send nothing either, but only after building the query.
        return set()
    return set(Approval.objects.filter(_Holds(now), pk__in=handed).values_list("pk", flat=True))
