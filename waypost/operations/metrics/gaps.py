"""Ids that are missing from the audit trail, and whether an event can still arrive in them.

On PostgreSQL an event may commit after one with a higher id, and a rollback leaves its ids unused
for good. The two look the same, but the server can say who might still fill a gap. A gap is kept
only while such a writer is open, and is read again only when one has ended.

SQLite has one writer at a time, so its events commit in order.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from django.db import connection

from approvals.audit.transactions import open_writers

_ARRIVED = """
    SELECT found.id FROM unnest(%s::bigint[], %s::bigint[]) AS gap(first, last), LATERAL (
        SELECT id FROM approvals_event WHERE id BETWEEN gap.first AND gap.last ORDER BY id LIMIT %s
    ) AS found ORDER BY found.id LIMIT %s
"""


class Gap(NamedTuple):
    first: int
    last: int
    # A Unix time, after which an older Waypost that shares the bookmark gives the gap up.
    awaited_until: float


@dataclass(frozen=True)
class Look:
    """What a process knew when it last searched the gaps. Without it, it searches them all."""

    last_event: int = 0
    # Each transaction that was writing events, and an id that all of its own are above.
    writers: Mapping[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Search:
    # The ids of the events that have committed late.
    arrived: list[int]
    still_open: list[Gap]
    look: Look


def search(gaps: Sequence[Gap], last_event: int, before: Look, most: int) -> Search:
    """Call this after reading up to `last_event`, so that whoever took a missing id is known."""
    if not gaps or connection.vendor != "postgresql":
        return Search([], [], before)
    # The writers first: all that an ended one committed is then visible to the next query.
    writers = {name: before.writers.get(name, before.last_event) for name in open_writers()}
    ended = [floor for name, floor in before.writers.items() if name not in writers]
    arrived = _arrived_in(_above(min([before.last_event, *ended]), gaps), most)
    left = [part for gap in gaps for part in _without(gap, arrived)]
    if len(arrived) == most:
        return Search(arrived, left, before)
    still_open = _above(min(writers.values(), default=last_event), left)
    return Search(arrived, still_open, Look(last_event, writers))


def _arrived_in(gaps: Sequence[Gap], most: int) -> list[int]:
    if not gaps:
        return []
    firsts, lasts = [gap.first for gap in gaps], [gap.last for gap in gaps]
    with connection.cursor() as cursor:
        cursor.execute(_ARRIVED, [firsts, lasts, most, most])
        return [id for (id,) in cursor.fetchall()]


def _above(id: int, gaps: Sequence[Gap]) -> list[Gap]:
    return [gap for gap in gaps if gap.last > id]


def _without(gap: Gap, ids: Sequence[int]) -> Iterator[Gap]:
    """What is left of a gap. The ids are in order."""
    first = gap.first
    for id in [*ids[bisect_left(ids, gap.first) : bisect_right(ids, gap.last)], gap.last + 1]:
        if id > first:
            yield Gap(first, id - 1, gap.awaited_until)
        first = id + 1
