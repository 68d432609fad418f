"""Events and approvals as the database holds them, unparsed, for hashing and for comparing.

It is plain SQL, because the sealer reads every event, and because a row that someone has damaged
must still load. An id is in hex, and a time is a stamp.
"""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

from django.db import connection

from approvals import sql
from approvals.batches import batches
from approvals.sql import hex_of, stamp

PAGE = 1000


class EventRow(NamedTuple):
    id: int
    approval: str | None
    run: str | None
    type: str
    at: str
    actor: str
    # None if it is long: a page of those could take gigabytes.
    short_data: str | None

    def __str__(self) -> str:
        about = "".join(
            f", of {kind} {id}"
            for kind, id in [("approval", self.approval), ("run", self.run)]
            if id
        )
        return f"Event {self.id} ({self.type}{about})"

    @property
    def trail(self) -> str | None:
        return self.approval or self.run

    @property
    def data(self) -> str:
        """Use it in the snapshot that the event was read in."""
        return str(_DATA.run(self.id)[0][0] if self.short_data is None else self.short_data)


class ApprovalRow(NamedTuple):
    id: str
    revises_id: str | None
    created_at: str
    decided_at: str | None
    erased_at: str | None
    # From here on, each is its column as it is.
    service_id: int
    revisable: bool | int
    # Microseconds, on SQLite.
    valid_for: timedelta | int | None
    key: str
    request_digest: str
    run: str | None
    title: str
    requested_by: str | None
    requester: str | None
    policy_name: str | None
    status: str
    rule: str | None
    draft_hash: str
    context: str | None
    draft: str | None
    attachments: str | None
    editable: str
    form: str | None
    metadata: str
    subjects: str | None
    target: str | None
    rules: str
    edited_draft: str | None
    answers: str
    decision_text: str | None


def stamp_or_null(column: str) -> str:
    """SQL. What is no time must not pass for null."""
    return f"COALESCE({stamp(column)}, CAST({column} AS TEXT))"


def _events(condition: str) -> sql.Statement:
    return sql.Statement(f"""
        SELECT id, {hex_of("approval_id")}, {hex_of("run_id")}, type, {stamp("at")}, actor,
            CASE WHEN octet_length(data) <= 4000 THEN data END
        FROM approvals_event WHERE {condition}
    """)


_BETWEEN = _events(f"id > $1 AND id <= $2 ORDER BY id LIMIT {PAGE}")
_OF_TYPES = _events("id > $1 AND id <= $2 AND type IN ($3) ORDER BY id")
_OF_APPROVALS = _events("approval_id IN ($1)")
_OF_RUNS = _events("run_id IN ($1) AND run_id IS NOT NULL")
_WITH_IDS = _events("id IN ($1)")
_DATA = sql.Statement("SELECT data FROM approvals_event WHERE id = $1")
_NEXT = sql.Statement("SELECT MIN(id) FROM approvals_event WHERE id > $1")
_LAST = sql.Statement("SELECT MAX(id) FROM approvals_event")
# Any id at all is between these.
BEFORE_ALL, AFTER_ALL = -(2**63), 2**63 - 1

_AS_THEY_ARE = ApprovalRow._fields[ApprovalRow._fields.index("service_id") :]
_LONG = ApprovalRow._fields[ApprovalRow._fields.index("context") :]
_SIZES = sql.Statement(f"""
    SELECT {hex_of("id")}, {" + ".join(f"COALESCE(octet_length({name}), 0)" for name in _LONG)}
    FROM approvals_approval WHERE id IN ($1)
""")
_APPROVALS = sql.Statement(f"""
    SELECT {hex_of("id")}, {hex_of("revises_id")},
        {stamp("created_at")}, {stamp_or_null("decided_at")}, {stamp_or_null("erased_at")},
        {", ".join(f'"{name}"' for name in _AS_THEY_ARE)}
    FROM approvals_approval WHERE id IN ($1)
""")
_EDITED_DRAFT = sql.Statement("""
    SELECT draft FROM approvals_vote
    WHERE approval_id = $1 AND draft_hash = $2 AND draft IS NOT NULL ORDER BY id LIMIT 1
""")


@contextmanager
def reading_any_text() -> Iterator[None]:
    """SQLite stores text that is not UTF-8, and its driver would fail the query that meets it."""
    if connection.vendor != "sqlite":
        yield
        return
    connection.ensure_connection()
    driver = connection.connection
    driver.text_factory = partial(str, encoding="utf-8", errors="backslashreplace")
    try:
        yield
    finally:
        driver.text_factory = str


def last_event_id() -> int:
    return int(_LAST.run()[0][0] or 0)


def page_of_events(after: int, up_to: int) -> list[EventRow]:
    return list(map(EventRow._make, _BETWEEN.run(after, up_to)))


def events_between(after: int, up_to: int) -> Iterator[EventRow]:
    while after < up_to and (page := page_of_events(after, up_to)):
        yield from page
        after = page[-1].id


def events_of_types(types: Collection[str], after: int) -> tuple[list[EventRow], int | None]:
    """Those among the next few events, and the id to go on after, if there were any."""
    [(first,)] = _NEXT.run(after)
    if first is None:
        return [], None
    up_to = min(first + 10 * PAGE, AFTER_ALL)
    return list(map(EventRow._make, _OF_TYPES.run(after, up_to, list(map(str, types))))), up_to


def events_of(approvals: Collection[str] = (), runs: Collection[str] = ()) -> list[EventRow]:
    """In order. They are sorted here, or a database might walk all events to save itself that."""
    found = [*each_of(_OF_APPROVALS, approvals), *each_of(_OF_RUNS, runs)]
    return sorted({row[0]: EventRow._make(row) for row in found}.values())


def events_with(ids: Collection[int]) -> list[EventRow]:
    return list(map(EventRow._make, each_of(_WITH_IDS, ids)))


def approvals_with(ids: Collection[str]) -> Iterator[ApprovalRow]:
    """Only about a megabyte of them is loaded at once."""
    for batch in batches(dict(each_of(_SIZES, ids))):
        yield from map(ApprovalRow._make, each_of(_APPROVALS, batch))


def edited_draft(approval: str, seen_hash: str) -> str | None:
    """The draft as a vote left it, which changed the one that had this hash."""
    return next((draft for (draft,) in _EDITED_DRAFT.run(approval, seen_hash)), None)


def each_of(statement: sql.Statement, keys: Iterable[Any]) -> Iterator[Any]:
    """The rows of a statement that takes one list, however long that is."""
    rest = iter(keys)
    while some := list(islice(rest, 256)):
        yield from statement.run(some)
