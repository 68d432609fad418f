"""Any change to sealed history is found, and is put down to its event or its approval."""

import re
from contextlib import suppress
from functools import partial

import pytest
from django.db import DatabaseError, IntegrityError, connection, models, transaction
from django.utils.dateparse import parse_datetime
from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st

from approvals import jsontext
from approvals.audit import contents
from approvals.jsonvalues import same
from approvals.models import Approval, Event, Leaf, Log, Tombstone, Use, Vote
from tests.audit.auditor import assert_agrees, verify
from tests.audit.tampering import copy_event, execute, undone
from tests.support.samples import fewer
from tests.support.seeded import seeded

# Every other column of these tables is tampered with below. So a new column must either be
# committed to, or be named here.
NOT_COVERED = {
    Event: "",
    Leaf: "",
    # Nothing relies on either.
    Log: "id sealed_at",
    # Only the order of the ids matters.
    Vote: "id",
    Approval: (
        # Working state. What it led to is in the events.
        "due_at lease_token crashes stages_applying stage stage_opened_at level levels_opened "
        "remind_at reminders assignee assigned_by seating deadline_at "
        # Worked out from the request and the policy, which are covered.
        "requested_deadline claim_for warnings"
    ),
    # The events of a report have its result, and whether what was executed matched.
    Use: "reported_at executed unapproved_at handled_at",
    # These only refuse a key.
    Tombstone: "service key_digest pruned_at",
}
# By table: the columns that name a row's event or approval.
NAMED_BY = {
    Event: ["id", "approval_id"],
    Leaf: ["event_id", "trail", "position"],
    Log: [],
    Vote: ["approval_id"],
    Approval: ["id"],
    Use: ["approval_id"],
    Tombstone: ["id"],
}
# For each column, and for each other kind of change.
EXAMPLES = 10
GARBAGE = [
    *("", "x", "0", "-1", "1", "2", "9223372036854775807", "1e999", "infinity", "\nFault: no"),
    *("null", "true", "{}", "[]", "{", '{"stage":"\\ud800"}', '{"stage":1e99999999999999999999}'),
    *("[" * 5000, "2030-01-07 09:00:00", "0" * 32),
]
# SQLite takes a value of any type for any column.
ONLY_ON_SQLITE = [
    *("x''", "x'ff00'", "1.5", "9e999", "CAST(x'ff' AS TEXT)", "CAST({column} AS BLOB)"),
    *("CAST({column} AS TEXT)", "'-' || {column}"),
]


class Row:
    def __init__(self, model, values):
        """`values` has each column as text, or as bytes if it is binary."""
        self.model, self.values = model, values

    @classmethod
    def all_of(cls, model):
        fields = model._meta.concrete_fields
        columns = map(as_text, fields)
        order = "created_at, title, draft_hash" if model is Approval else model._meta.pk.column
        found = execute(f"SELECT {', '.join(columns)} FROM {model._meta.db_table} ORDER BY {order}")
        return [
            cls(model, dict(zip([f.column for f in fields], row, strict=True))) for row in found
        ]

    def __repr__(self):
        return f"{self.model.__name__} {self.key}"

    @property
    def key(self):
        return self.values[self.model._meta.pk.column]

    def run(self, statement, *values):
        table, key = self.model._meta.db_table, self.model._meta.pk.column
        return execute(f"{statement.replace('TABLE', table)} WHERE {key} = %s", *values, self.key)

    def set(self, column, value):
        self.run(f'UPDATE TABLE SET "{column}" = %s', value)

    def is_named_in(self, faults):
        names = [self.values[column] for column in NAMED_BY[self.model]]
        patterns = [
            name.replace("-", "") if len(name) > 30 else rf"(?i)\b(event|leaf) {name}\b"
            for name in filter(None, names)
        ]
        return any(re.search(each, "\n".join(faults)) for each in patterns or ["own seal"])


def is_binary(field):
    return isinstance(field, models.BinaryField)


def as_text(field):
    return f'"{field.column}"' if is_binary(field) else f'CAST("{field.column}" AS TEXT)'


def covered():
    for model, names in NOT_COVERED.items():
        skipped = [model._meta.get_field(name) for name in names.split()]
        yield from (field for field in model._meta.concrete_fields if field not in skipped)


@st.composite
def near(draw, old):
    """With one character or byte changed, or cut short."""
    at = draw(st.integers(0, len(old) - 1))
    new = draw(st.sampled_from([b"\0", b"\1"] if isinstance(old, bytes) else "017ax"))
    return draw(st.sampled_from([old[:at] + new + old[at + 1 :], old[:at], old + new]))


def change_column(field, rows, draw):
    column = field.column
    # A column that few rows use would otherwise be tried only where it is empty.
    filled = [row for row in rows if row.values[column]]
    row = draw(st.sampled_from(filled) | st.sampled_from(rows))
    old = row.values[column]
    if isinstance(field, models.BooleanField):
        others = {None, True, False} - {old and old in ("1", "true")}
        row.set(column, draw(st.sampled_from(sorted(others, key=str))))
    elif connection.vendor == "sqlite" and draw(st.integers(0, 3)) == 3:
        expression = draw(st.sampled_from(ONLY_ON_SQLITE)).format(column=f'"{column}"')
        assume(row.run(f'SELECT "{column}" IS NOT {expression} FROM TABLE') == [(1,)])
        # Django reads these two as before, whether they are text or bytes.
        is_lenient = isinstance(field, models.DateTimeField) or column == "answers"
        assume(not (is_lenient and "CAST" in expression))
        row.run(f'UPDATE TABLE SET "{column}" = {expression}')
    else:
        garbage = [b"", b"\0" * 32] if is_binary(field) else GARBAGE
        others = st.sampled_from([each.values[column] for each in rows])
        others |= st.sampled_from([None, *garbage])
        row.set(column, draw(near(old) | others if old else others))
        # There is none if its key has changed.
        for (new,) in row.run(f"SELECT {as_text(field)} FROM TABLE"):
            assume(not means_the_same(field, row, old, new))
    assume(not (row.model is Use and column in ("by", "detail") and is_erased(row)))
    return [row]


def is_erased(row):
    trail = row.values["approval_id"] or row.values.get("run_id")
    leaves = Leaf.objects.filter(trail=trail, trail__isnull=False, salt=None)
    return leaves.filter(**({"event_id": row.key} if row.model is Event else {})).exists()


def means_the_same(field, row, old, new):
    if old is None or new is None or old == new:
        return old == new
    try:
        if isinstance(field, models.DateTimeField):
            # Waypost keeps time to the millisecond.
            return abs((parse_datetime(new) - parse_datetime(old)).total_seconds()) < 0.001
        if field.name == "answers":
            return same(jsontext.loads(old), jsontext.loads(new))
    except (ValueError, TypeError, ArithmeticError, RecursionError):
        return False
    if (row.model, field.name) == (Event, "data") and is_erased(row):
        # Nothing commits to the fields that erasure has emptied, as long as they stay empty.
        facts = [
            {
                name: value
                for name, value in contents.fields_of(data).items()
                if name in contents.FACTS
            }
            for data in (old, new)
        ]
        return facts[0] == facts[1] and contents.without_content(new) == new
    return False


def delete(rows, draw):
    row = draw(st.sampled_from(rows))
    row.run("DELETE FROM TABLE")
    return [row]


def swap(rows, draw):
    """For events, leaves and votes, that changes their order."""
    one, other = draw(st.lists(st.sampled_from(rows), min_size=2, max_size=2, unique=True))
    column = one.model._meta.pk.column
    assume(one.model is not Vote or one.values["approval_id"] == other.values["approval_id"])
    one.set(column, "-7")
    other.set(column, one.key)
    Row(one.model, {column: "-7"}).set(column, other.key)
    return [one, other]


def swap_votes(rows, draw):
    approval = draw(st.sampled_from(rows)).values["approval_id"]
    assume(len(own := [row for row in rows if row.values["approval_id"] == approval]) > 1)
    return swap(own, draw)


def insert_event(rows, draw):
    """Pruning has left gaps among the ids."""
    ids = [int(row.key) for row in rows]
    id = draw(st.sampled_from(sorted({*range(min(ids) - 1, max(ids)), 0, -5} - {*ids})))
    copy_event(draw(st.sampled_from(ids)), id=id)
    return [Row(Event, {"id": str(id), "approval_id": None})]


def insert_copy(changed, rows, draw):
    row = draw(st.sampled_from(rows))
    values = row.values | {column: draw(st.sampled_from(new)) for column, new in changed.items()}
    columns, places = ", ".join(f'"{name}"' for name in values), ", ".join(["%s"] * len(values))
    execute(
        f"INSERT INTO {row.model._meta.db_table} ({columns}) VALUES ({places})", *values.values()
    )
    return [Row(row.model, values)]


def truncate(tables, rows, draw):
    """Either the first event that went is named, or the last that stayed."""
    at = draw(st.integers(1, len(rows) - 1))
    for table, column in tables.items():
        execute(f"DELETE FROM approvals_{table} WHERE {column} >= %s", rows[at].values["event_id"])
    return rows[at - 1 :]


def changes():
    """Each with a name, and the table whose rows it chooses from."""
    for field in covered():
        yield str(field), field.model, partial(change_column, field)
    for model in NOT_COVERED:
        yield "delete", model, delete
    yield from [("swap", Event, swap), ("swap", Leaf, swap), ("swap", Vote, swap_votes)]
    yield "insert", Event, insert_event
    new_vote = {"id": [-1, 10**9], "voided_at": ["2030-01-07 09:00:00"]}
    yield "insert", Vote, partial(insert_copy, new_vote)
    new_approval = {"id": ["0" * 32, "f" * 32], "key": ["new"], "revises_id": [None]}
    yield "insert", Approval, partial(insert_copy, new_approval)
    yield "insert", Leaf, partial(insert_copy, {"position": ["-1", "1000"]})
    for tables in ({"event": "id"}, {"leaf": "event_id"}, {"event": "id", "leaf": "event_id"}):
        yield f"truncate {' and '.join(tables)}", Leaf, partial(truncate, tables)


def assert_is_always_found(name, rows, change):
    @settings(seeded(max(fewer(EXAMPLES), 2)), suppress_health_check=list(HealthCheck))
    @given(st.data())
    def check(data):
        with undone():
            try:
                with transaction.atomic():
                    touched = change(rows, data.draw)
            except DatabaseError:
                # The column's type or a constraint refuses it.
                assume(False)
            report = verify()
        # A signature whose key was changed looks like one by another key.
        found = report.faults + report.lines("Cannot be checked")
        is_named = any(row.is_named_in(found) for row in touched)
        assert (report.status, is_named) == (1, True), f"{name}\n{touched}\n{report.text}"
        assert "Fault: no" not in report.text.split("\n")

    check()


def test_every_change_by_sql_is_found_and_named(made):
    rows = {model: Row.all_of(model) for model in NOT_COVERED}
    report = assert_agrees()
    counts = [report.value(name) for name in ("Erasures", "Prunings", "Events not yet sealed")]
    assert counts == ["2", "2", "0"]

    for name, model, change in changes():
        assert_is_always_found(f"{model.__name__}: {name}", rows[model], change)

    assert_agrees()


@pytest.mark.sqlite
def test_a_value_of_any_type_in_any_column_is_found(made):
    """These are too rare among the random changes."""
    for field in covered():
        if not isinstance(field, models.BooleanField):
            row = next(row for row in Row.all_of(field.model)[::-1] if row.values[field.column])
            for expression in ("x'ff'", "CAST(x'ff' AS TEXT)"):
                with suppress(IntegrityError), undone():
                    row.run(f'UPDATE TABLE SET "{field.column}" = {expression}')

                    assert verify().faults, field
