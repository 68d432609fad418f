"""The inbox's filters on how an approval ended. The charts in Insights lead to them."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

from django.db.models import Exists, F, OuterRef, Q, QuerySet, Subquery, TextField
from django.db.models.functions import Cast
from django.db.models.lookups import IsNull
from django.http import QueryDict

from approvals import jsontext
from approvals.audit import edited_fields
from approvals.dates import read_moment
from approvals.localtime import local
from approvals.models import CheckStatus, Event, EventType, Person, Status, Vote
from approvals.policy.names import read_name

# No reason can have this name.
NO_REASON = "-"

_BY_A_PERSON = '{"type":"user",'
_BY_A_POLICY = '{"type":"policy",'


@dataclass(frozen=True)
class Filter:
    # Gives the value as a link spells it, or raises ValueError.
    read: Callable[[str], str]
    words: Callable[[str], str]
    condition: Callable[[str], Q]


def _choice(choices: Mapping[str, tuple[str, Q]]) -> Filter:
    def read(typed: str) -> str:
        if (value := read_name(typed)) not in choices:
            raise ValueError(typed)
        return value

    return Filter(read, lambda value: choices[value][0], lambda value: choices[value][1])


def _time(words: str, lookup: str) -> Filter:
    return Filter(
        _read_time,
        lambda value: f"{words} {local(datetime.fromisoformat(value))}",
        lambda value: Q((f"decided_at__{lookup}", datetime.fromisoformat(value))),
    )


def _read_time(typed: str) -> str:
    moment = read_moment(typed)
    # Nearer to the calendar's ends, a change of zone may overflow.
    if not 1970 <= moment.year < 9000:
        raise ValueError(typed)
    return spell_time(moment)


def spell_time(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"


def _read_field(typed: str) -> str:
    """Case and spaces are part of a draft's keys."""
    if not typed.startswith("/") or "\0" in typed:
        raise ValueError(typed)
    return typed[: edited_fields.LONGEST + 1]


def _has(rows: QuerySet[Event] | QuerySet[Vote]) -> Q:
    """Asked of one approval at a time. For EXISTS, PostgreSQL may first read the whole table."""
    own = rows.filter(approval=OuterRef("pk")).order_by().values("approval")
    return Q(IsNull(Subquery(own[:1]), False))


def _ended_by(actor: str) -> Q:
    """`actor` is how the actor's JSON begins."""
    endings = Event.objects.filter(type=EventType.DECIDED).alias(text=Cast("actor", TextField()))
    return Q(rule=None) & _has(endings.filter(text__startswith=actor))


def _decided_by(username: str) -> Q:
    # The vote is implied. But told the person's id, the database knows whether theirs are few.
    ids = [*Person.objects.filter(username=username).values_list("pk", flat=True)]
    has_voted = Exists(Vote.objects.filter(approval=OuterRef("pk"), person__in=ids))
    was_last = _ended_by(f'{_BY_A_PERSON}"id":{jsontext.dumps(username)},')
    return Q(has_voted) & _IS_A_VERDICT & was_last


def _rejected_for(reason: str) -> Q:
    given = None if reason == NO_REASON else reason
    return Q(status=Status.REJECTED) & _has(Vote.objects.filter(action="reject", reason=given))


_WAS_DUE = Q(decided_at__gte=F("deadline_at"))
_IS_A_VERDICT = ~Q(status=Status.CANCELLED)
_WAS_EDITED = Q(edited_draft__isnull=False)
# Erasure takes the edited draft away, and only the decision still says that there was one.
_WAS_NOT_EDITED = ~_WAS_EDITED & (Q(erased_at=None) | Q(decision_text__contains='"edited":false'))

# By their names in the URL.
FILTERS = {
    "since": _time("Ended since", "gte"),
    "until": _time("Ended before", "lt"),
    "by": _choice(
        {
            "rules": ("Decided by rules", Q(rule__isnull=False)),
            "people": ("Decided by people", _IS_A_VERDICT & _ended_by(_BY_A_PERSON)),
            "deadline": ("Ended by the deadline", _WAS_DUE & _ended_by(_BY_A_POLICY)),
        }
    ),
    "rule": Filter(read_name, "Rule: {}".format, lambda name: Q(rule=name)),
    "reviewer": Filter(read_name, "Decided by {}".format, _decided_by),
    "edited": _choice({"true": ("Edited", _WAS_EDITED), "false": ("Not edited", _WAS_NOT_EDITED)}),
    "field": Filter(
        _read_field,
        "Edited: {}".format,
        lambda name: _WAS_EDITED & _has(edited_fields.edits_of(name)),
    ),
    "reason": Filter(
        lambda typed: NO_REASON if typed.strip() == NO_REASON else read_name(typed),
        lambda name: "Rejected without a reason" if name == NO_REASON else f"Reason: {name}",
        _rejected_for,
    ),
    "check": _choice(
        {
            each.value: (f"Spot check {each}", Q(spot_check__status=each))
            for each in (CheckStatus.AGREED, CheckStatus.DISAGREED)
        }
    ),
}


def read(query: QueryDict) -> dict[str, str]:
    """Those in use. What cannot be read is left out, as the list's chips then show."""
    values = {}
    for name in filter(query.get, FILTERS):
        with suppress(ValueError):
            values[name] = FILTERS[name].read(query.get(name, ""))
    return values
