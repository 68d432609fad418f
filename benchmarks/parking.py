"""Copying the rows of an approval that was really registered. It runs inside `waypost shell`."""

from decimal import Decimal
from uuid import UUID, uuid4

from django.db import connection, transaction
from django.db.models import Model

from approvals.audit import sealer
from approvals.models import Approval, Ask, Event, Spend
from runs.models import Bookmark

NEW_ID = {"postgresql": "gen_random_uuid()", "sqlite": "lower(hex(randomblob(16)))"}
_LATER = {
    "postgresql": "{} + ({}) * interval '1 second'",
    "sqlite": "datetime({}, ({}) || ' seconds')",
}


def park_copies(approval_id: str, count: int, apart_seconds: int) -> None:
    """Each has a deadline after that of the one before."""
    deadline = later("o.deadline_at", f"n * {apart_seconds}")
    _add_copies(approval_id, count, deadline_at=deadline, due_at=deadline)
    settle()


def earlier_copies(approval_id: str, count: int) -> None:
    """Of what has ended: one for each second before it."""
    _add_copies(approval_id, count, created_at=later("o.created_at", "-n"))
    skip_the_metrics()
    settle()


def spend_copies(approval_id: str, count: int) -> None:
    """Of what a rule decided within a budget: one for each second before it. For PostgreSQL."""
    line = Spend.objects.get(approval_id=approval_id)
    amount = Decimal(line.after) - Decimal(line.before)
    insert = copy(
        Spend,
        at=later("o.at", "-n"),
        before=f"CAST({line.before} - n * {amount} AS TEXT)",
        after=f"CAST({line.after} - n * {amount} AS TEXT)",
    )
    with transaction.atomic(), connection.cursor() as cursor:
        _add_copies(approval_id, count)
        cursor.execute(f"{numbers(count)} {insert}, numbers WHERE o.id = {line.pk} ORDER BY n DESC")
        skip_the_metrics()
    settle()


def skip_the_metrics() -> None:
    """They would otherwise be counting the copies during the measurement."""
    last = Event.objects.latest("id").id
    Bookmark.objects.update(last_event=last, last_detailed=last, lease_token=None)


def _add_copies(approval_id: str, count: int, **changed: str) -> None:
    """Each has an id, a key and a title of its own."""
    original, mark = Approval._meta.pk.get_db_prep_value(UUID(approval_id), connection), uuid4().hex
    own = {
        "id": NEW_ID[connection.vendor],
        "key": f"'{mark}-' || n",
        "title": "o.title || ' ' || n",
    }
    with transaction.atomic(), connection.cursor() as cursor:
        insert = copy(Approval, **own, **changed)
        cursor.execute(f"{numbers(count)} {insert}, numbers WHERE o.id = %s", [original])
        take_by = "CASE WHEN o.take_by IS NOT NULL THEN copy.deadline_at END"
        for model in (Ask, Event):
            cursor.execute(
                copy(model, approval_id="copy.id", take_by=take_by)
                + ", approvals_approval copy WHERE o.approval_id = %s AND copy.key LIKE %s",
                [original, f"{mark}-%"],
            )


def numbers(count: int) -> str:
    """SQL for the table `numbers`, whose column `n` counts from 1."""
    rows = f"SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < {count}"
    return f"WITH RECURSIVE numbers(n) AS ({rows})"


def later(moment: str, seconds: str) -> str:
    return _LATER[connection.vendor].format(moment, seconds)


def copy(model: type[Model], **changed: str) -> str:
    """SQL that copies the rows `o`, up to its FROM clause. `changed` is SQL for some columns."""
    meta = model._meta
    columns = [field.column for field in meta.concrete_fields if field is not meta.auto_field]
    names = ", ".join(f'"{column}"' for column in columns)
    values = ", ".join(changed.get(str(column), f'o."{column}"') for column in columns)
    return f"INSERT INTO {meta.db_table} ({names}) SELECT {values} FROM {meta.db_table} o"


def settle() -> None:
    """Do what the sealer, autovacuum and the checkpointer would, had the rows come over time."""
    if connection.in_atomic_block:
        return
    while not sealer.catch_up():
        pass
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("VACUUM ANALYZE")
            cursor.execute("CHECKPOINT")
