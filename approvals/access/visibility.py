"""Which approvals a caller may read, and which of them wait for a person's vote or spot check."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Self
from uuid import UUID

from django.db.models import Exists, Func, OuterRef, Q, QuerySet

from approvals import clock
from approvals.access import claims, hand_overs, owners
from approvals.access.seats import Seat, delegated_to
from approvals.access.tokens import Caller
from approvals.models import (
    Approval,
    Ask,
    CheckStatus,
    Event,
    EventType,
    Person,
    Service,
    Status,
    Vote,
)
from approvals.problems import NotFound


@dataclass(frozen=True)
class Reach:
    """A person's names, seats and policies at one moment, read once for any number of lists."""

    person: Person
    names: list[str]
    seats: list[Seat]
    # The names of the policies that they own. A stand-in gains none.
    owned: list[str]
    now: datetime

    @classmethod
    def of(cls, person: Person, now: datetime) -> Self:
        names, owned = owners.names_and_policies(person)
        return cls(person, names, delegated_to(person, now), owned, now)

    @property
    def every_name(self) -> list[str]:
        """Their own, and those of anyone they stand in for."""
        return sorted({*self.names, *(name for seat in self.seats for name in seat.names)})

    def readable(self) -> QuerySet[Approval]:
        return Approval.objects.filter(self.may_read())

    def may_read(self) -> Q:
        return Q() if self.person.role else Q(policy_name__in=self.owned) | self.was_asked()

    def only_owns(self, approval: Approval) -> bool:
        """Whether owning its policy is all that lets the person read it."""
        if self.person.role or approval.policy_name not in self.owned:
            return False
        return not self.asked().filter(pk=approval.pk).exists()

    def asked(self) -> QuerySet[Approval]:
        return Approval.objects.filter(self.was_asked())

    def was_asked(self) -> Q:
        """A delegate reads what is open during the absence, and keeps what they voted on."""
        votes = self.votes_for_others().filter(approval=OuterRef("pk"))
        asked = Q(Exists(_asks(self.names))) | Q(Exists(votes))
        for seat in self.seats:
            was_open = Q(decided_at=None) | Q(decided_at__gt=seat.since)
            asked |= Q(Exists(_asks(seat.names)), was_open)
        return asked

    def waiting(self) -> QuerySet[Approval]:
        return still_open(self.now).filter(self.is_awaited())

    def is_awaited(self) -> Q:
        """The person is asked to vote, and others' claims leave a place for them."""
        return self.is_asked_to_vote() & claims.has_room_for(self.person, self.now)

    def is_held_by_others(self) -> Q:
        """It is open, and would wait for the person but for others' claims."""
        asked = still_open(self.now).filter(self.is_asked_to_vote())
        return claims.full_among(asked, self.person, self.now)

    def is_asked_to_vote(self) -> Q:
        """The person may vote, and has not handed the approval to someone who can take it."""
        return self.may_vote() & ~hand_overs.given_away_by(self.person, self.now)

    def may_vote(self) -> Q:
        """`approvals.policy.voters` in SQL, for an open approval. A test holds the two equal."""
        if not self.person.is_active:
            return Q(pk__in=[])
        asked = Q(Exists(_asks(self.names).filter(stage=OuterRef("stage"))))
        for seat in self.seats:
            is_asked = Exists(_asks(seat.names).filter(stage=OuterRef("stage")))
            asked |= Q(is_asked, _has_a_vote_left(seat.holder))
        return asked & _has_a_vote_left(self.person)

    def to_check(self) -> QuerySet[Approval]:
        return Approval.objects.filter(self.may_check())

    def may_check(self) -> Q:
        """Its spot check waits, and `eligibility.as_checker` accepts the person."""
        if not self.person.is_active:
            return Q(pk__in=[])
        asked = Q(Exists(_asks(self.names)))
        for seat in self.seats:
            is_asked = Exists(_asks(seat.names))
            asked |= Q(is_asked, ~_is_requester(seat.holder), decided_at__gt=seat.since)
        return check_waits(self.now) & asked & ~_is_requester(self.person)

    def votes_for_others(self) -> QuerySet[Vote]:
        return Vote.objects.filter(person=self.person, represented__isnull=False)


def readable_by(caller: Caller) -> QuerySet[Approval]:
    if isinstance(caller, Service):
        return Approval.objects.filter(service=caller)
    return Approval.objects.all() if caller.role else Reach.of(caller, clock.now()).readable()


def events_for(caller: Caller, approval: Approval) -> QuerySet[Event]:
    """Of one that the caller may read. A service never learns which were spot-checked."""
    events = approval.events.all()
    return events.exclude(type=EventType.CHECKED) if isinstance(caller, Service) else events


def asked_of(person: Person) -> QuerySet[Approval]:
    return Reach.of(person, clock.now()).asked()


def waiting_for(person: Person, now: datetime) -> QuerySet[Approval]:
    return Reach.of(person, now).waiting()


def still_open(now: datetime) -> QuerySet[Approval]:
    return Approval.objects.filter(status=Status.PENDING, deadline_at__gt=now)


def check_waits(now: datetime) -> Q:
    return Q(spot_check__status=CheckStatus.WAITING, spot_check__lapses_at__gt=now)


class WithoutIndex(Func):
    """A column whose indexes SQLite must not use. It has no statistics to choose by."""

    template = "%(expressions)s"

    def as_sqlite(self, compiler: Any, connection: Any, **more: Any) -> Any:
        return self.as_sql(compiler, connection, template="+%(expressions)s", **more)


def _asks(names: list[str]) -> QuerySet[Ask]:
    # SQLite would look an approval up once for each name, where it has only a few asks to read.
    asks = Ask.objects.filter(approval=OuterRef("pk"))
    return asks.alias(name=WithoutIndex("reviewer")).filter(name__in=names)


def _has_a_vote_left(person: Person) -> Q:
    standing = Vote.objects.filter(approval=OuterRef("pk"), voided_at=None)
    used_up = Exists(standing.filter(Q(person=person) | Q(represented=person)))
    return ~_is_requester(person) & ~Q(used_up)


def _is_requester(person: Person) -> Q:
    return Q(requester__in=[person.username, person.email])


def find(approvals: QuerySet[Approval], approval_id: UUID) -> Approval:
    try:
        return approvals.get(pk=approval_id)
    except Approval.DoesNotExist:
        raise not_found(approval_id) from None


def not_found(approval_id: UUID) -> NotFound:
    """The same whether the approval is missing or hidden, so that ids cannot be probed."""
    return NotFound(f"There is no approval {approval_id.hex} that you may see.")
