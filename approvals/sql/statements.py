"""Running SQL text: prepared on PostgreSQL, and translated for SQLite."""

import re
from collections.abc import Sequence
from datetime import datetime
from typing import Any
from uuid import UUID

import psycopg
from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models.expressions import RawSQL
from psycopg.postgres import types
from psycopg.pq import Format

# SQLite has no row locks, and a transaction there has the whole database.
_FOR_SQLITE = {
    r"\bFOR NO KEY UPDATE( OF \w+)?( SKIP LOCKED)?": "",
    r"\bjson_agg\b": "json_group_array",
    r"\bjson_build_array\b": "json_array",
    r"\boctet_length\b": "length",
    r"\bto_char\(([\w.]+), '[^']*'\)": r"strftime('%Y-%m-%dT%H:%M:%fZ', \1)",
    r"\breplace\(CAST\(([\w.]+) AS TEXT\), '-', ''\)": r"\1",
    r"%": "%%",
    r"\$(\d+)": r"%(p\1)s",
}
_READ_TIME: Any = psycopg.adapters.get_loader(types["timestamptz"].oid, Format.TEXT)


def database() -> Any:
    return connections[DEFAULT_DB_ALIAS]


def stamp(column: str) -> str:
    """SQL for a time as `clock.stamp` writes it."""
    return f"""to_char({column}, 'YYYY-MM-DD"T"HH24:MI:SS.MS"Z"')"""


def hex_of(column: str) -> str:
    """SQL for a UUID as the API writes it. A statement takes one in that form too."""
    return f"replace(CAST({column} AS TEXT), '-', '')"


class Statement:
    """SQL in PostgreSQL's dialect, with `$1`, `$2` and so on for its values.

    A list stands for its members, as in `id IN ($1)`. The driver gets the values as they are, so
    each must be of its column's own type.
    """

    def __init__(self, text: str) -> None:
        self._text = " ".join(text.split())
        self._by_sizes: dict[tuple[int, ...], str] = {}

    def run(self, *arguments: Any) -> list[Any]:
        """The rows that it gives, if any, as the driver reads them."""
        connection = database()
        sizes, values = _flatten(arguments) if list in map(type, arguments) else ((), arguments)
        if sizes not in self._by_sizes:
            text = _with_lists(self._text, sizes) if sizes else self._text
            self._by_sizes[sizes] = text if connection.vendor == "postgresql" else _translate(text)
        run = _on_postgres if connection.vendor == "postgresql" else _on_sqlite
        return run(connection, self._by_sizes[sizes], values)


class Fragment(RawSQL):
    """The same dialect, as an expression in a query of the ORM. It takes no values."""

    def __init__(self, text: str) -> None:
        super().__init__(text, [])

    def as_sqlite(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        text, values = self.as_sql(compiler, connection)
        return _translate(text), values


def _flatten(arguments: Sequence[Any]) -> tuple[tuple[int, ...], list[Any]]:
    """A list is padded to a power of two, so that only a few statements need to be prepared."""
    sizes, values = [], list[Any]()
    for argument in arguments:
        members = (argument or [None]) if type(argument) is list else [argument]
        size = 1 << (len(members) - 1).bit_length()
        sizes.append(size)
        values += members + members[-1:] * (size - len(members))
    return tuple(sizes), values


def _with_lists(text: str, sizes: tuple[int, ...]) -> str:
    def places(found: re.Match[str]) -> str:
        *earlier, size = sizes[: int(found[1])]
        return ", ".join(f"${sum(earlier) + number + 1}" for number in range(size))

    return re.sub(r"\$(\d+)", places, text)


def _translate(text: str) -> str:
    for pattern, replacement in _FOR_SQLITE.items():
        text = re.sub(pattern, replacement, text)
    return text


def _on_sqlite(connection: Any, text: str, values: Sequence[Any]) -> list[Any]:
    named = {}
    for number, value in enumerate(values, 1):
        if isinstance(value, datetime):
            value = connection.ops.adapt_datetimefield_value(value)
        named[f"p{number}"] = value.hex if isinstance(value, UUID) else value
    with connection.cursor() as cursor:
        cursor.execute(text, named)
        return list(cursor.fetchall())


def _on_postgres(connection: Any, text: str, values: Sequence[Any]) -> list[Any]:
    """Django's own cursor merges the values into the text, which the server then plans anew."""
    connection.close_if_health_check_failed()
    if connection.connection is None:
        connection.ensure_connection()
    with connection.wrap_database_errors:
        cursor = _cursor_for(connection.connection, text)
        if connection.queries_logged:
            connection.make_debug_cursor(cursor).execute(text, values)
        elif connection.execute_wrappers:
            connection.make_cursor(cursor).execute(text, values)
        else:
            connection.validate_no_broken_transaction()
            cursor.execute(text, values)
        rows: list[Any] = cursor.fetchall() if cursor.pgresult.ntuples else []
        cursor.pgresult.clear()
    return rows


def _cursor_for(session: psycopg.Connection[Any], text: str) -> Any:
    """A cursor that repeats its statement remembers how to convert the values."""
    cursors = vars(session).setdefault("waypost_cursors", {})
    if text not in cursors:
        if len(cursors) >= (session.prepared_max or 0):
            cursors.clear()
        cursors[text] = read_times_in_c(psycopg.RawCursor(session))
    return cursors[text]


def read_times_in_c(cursor: Any) -> Any:
    """Django reads them in Python, in case the session's zone is not its own. Both are UTC."""
    cursor.adapters.register_loader("timestamptz", _READ_TIME)
    return cursor
