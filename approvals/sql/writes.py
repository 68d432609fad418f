"""Inserts and updates that share one statement, and so one round trip, on PostgreSQL."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import chain, count
from operator import itemgetter
from typing import Any, NamedTuple

from django.db import DEFAULT_DB_ALIAS, IntegrityError, models, transaction
from django.db.models import Model, QuerySet

from approvals.sql.statements import Statement, database

_MOST_STATEMENTS = 1024
# Longer statements seldom recur, and would crowd out the ones that do.
_MOST_VALUES = 128
_MOST_PARTS = 8
# The driver takes these fields' values as they are. Asking each field costs three calls a column.
_PLAIN_FIELDS = {
    *(models.CharField, models.TextField, models.BooleanField, models.DateTimeField),
    *(models.PositiveSmallIntegerField, models.PositiveIntegerField, models.BigIntegerField),
    *(models.UUIDField, models.ForeignKey, models.OneToOneField),
}


@dataclass(frozen=True)
class Change:
    """Set `values` in the rows whose fields equal those of `where`. A list there means any of it.

    Both take the names of fields, or `pk`, and plain values: no lookups and no expressions.
    """

    model: type[Model]
    where: Mapping[str, Any]
    values: Mapping[str, Any]


@dataclass(frozen=True)
class Unique:
    """A new row whose key may well be taken, as the first item of a write of new rows.

    If it is taken, the write raises `IntegrityError` as it would anyway. But on PostgreSQL the
    statement itself succeeds and stores nothing, so it logs no error and uses up no ids.
    """

    row: Model

    @property
    def model(self) -> type[Model]:
        return type(self.row)


def write(
    *writes: Model | Change | Unique, keyed: Model | None = None, guarded: type[Model] | None = None
) -> list[Any]:
    """Store new rows and make changes, all or none, and give the keys that the last change met.

    On PostgreSQL they are one statement, so no two of them may touch the same row. `keyed` is one
    more new row, and the only one whose generated key is read back.

    No `save()` is called and no signal is sent. So a model with a `save()` of its own is refused,
    unless the caller stands in for that method and names the model as `guarded`.
    """
    new, changes = defaultdict(list), []
    for each in writes:
        if isinstance(each, Change):
            changes.append(each)
        else:
            row = each.row if isinstance(each, Unique) else each
            new[type(row)].append(row)
    for model in (*new, *(each.model for each in changes), *([type(keyed)] if keyed else [])):
        if model.save is not Model.save and model is not guarded:
            raise TypeError(f"{model.__name__} has its own save(), which plain SQL would skip.")

    parts, for_the_orm = list[_Part](), []
    for rows in new.values():
        if _are_plain(rows):
            parts.append(_insert(rows))
        else:
            for_the_orm.append(rows)
    parts += map(_update, changes)
    if writes and isinstance(writes[0], Unique):
        if changes or keyed or len(new[writes[0].model]) > 1:
            raise TypeError("A Unique row goes only with new rows of other models.")
        if database().vendor == "postgresql" and not for_the_orm:
            _run_if_first_is_new(parts)
            return []
    if keyed is None:
        return _run(parts, for_the_orm)
    if _are_plain([keyed]):
        [keyed.pk] = _run([*parts, _insert([keyed], gives_keys=True)], for_the_orm)
    else:
        _run(parts, [*for_the_orm, [keyed]])
    return []


class _Insert(NamedTuple):
    model: type[Model]
    rows: int
    gives_keys: bool

    def text(self, places: Iterator[str]) -> str:
        fields = _stored_fields(self.model)
        columns = ", ".join(f'"{field.column}"' for field in fields)
        rows = (f"({', '.join(next(places) for _ in fields)})" for _ in range(self.rows))
        return f"INSERT INTO {self.model._meta.db_table} ({columns}) VALUES {', '.join(rows)}"

    def text_if(self, places: Iterator[str], condition: str) -> str:
        fields = _stored_fields(self.model)
        columns = ", ".join(f'"{field.column}"' for field in fields)
        # Without its length, to which a cast would cut the text.
        types = [field.db_type(database()).partition("(")[0] for field in fields]
        rows = (", ".join(f"{next(places)}::{each}" for each in types) for _ in range(self.rows))
        return (
            f"INSERT INTO {self.model._meta.db_table} ({columns}) "
            f"SELECT * FROM (VALUES ({'), ('.join(rows)})) AS given WHERE {condition}"
        )


class _Update(NamedTuple):
    model: type[Model]
    names: tuple[str, ...]
    # Each field of the condition, and whether it must be null.
    where: tuple[tuple[str, bool], ...]
    gives_keys: bool = True

    def text(self, places: Iterator[str]) -> str:
        def column(name: str) -> str:
            return f'"{_field(self.model, name).column}"'

        values = ", ".join(f"{column(name)} = {next(places)}" for name in self.names)
        where = " AND ".join(
            f"{column(name)} IS NULL" if is_null else f"{column(name)} IN ({next(places)})"
            for name, is_null in self.where
        )
        return f"UPDATE {self.model._meta.db_table} SET {values} WHERE {where}"


# All that decides a part's text, and the values for its places.
_Part = tuple[_Insert | _Update, list[Any]]


def _are_plain(rows: list[Model]) -> bool:
    """The ORM stores what is long, and whatever Django or the database has yet to fill in."""
    model = type(rows[0])
    if len(rows) * len(_stored_fields(model)) > _MOST_VALUES or _fills_itself_in(model):
        return False
    return not any(
        hasattr(getattr(row, name), "resolve_expression")
        for name in _with_database_defaults(model)
        for row in rows
    )


def _insert(rows: list[Model], *, gives_keys: bool = False) -> _Part:
    model, values = type(rows[0]), []
    names, read = _reader(model)
    for row in rows:
        row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS
        values += _as_stored(model, names, read(vars(row)))
    return _Insert(model, len(rows), gives_keys), values


def _update(change: Change) -> _Part:
    model, where, names = change.model, change.where, tuple(change.values)
    values = _as_stored(model, names, change.values.values())
    nulls = tuple((name, value is None) for name, value in where.items())
    wanted = [value for value in where.values() if value is not None]
    return _Update(model, names, nulls), values + wanted


def _as_stored(model: type[Model], names: tuple[str, ...], given: Iterable[Any]) -> list[Any]:
    values, connection = list(given), database()
    for position, field in _fields_to_ask(model, names):
        if values[position] is not None:
            values[position] = field.get_db_prep_save(values[position], connection)
    return values


@lru_cache(_MOST_STATEMENTS)
def _fields_to_ask(model: type[Model], names: tuple[str, ...]) -> list[tuple[int, Any]]:
    """Those that are not plain, with their positions."""
    fields = enumerate(_field(model, name) for name in names)
    return [(position, field) for position, field in fields if type(field) not in _PLAIN_FIELDS]


@cache
def _reader(model: type[Model]) -> tuple[tuple[str, ...], Callable[[dict[str, Any]], Any]]:
    """The names of the fields that are stored, and what reads them all from a row's `vars`.

    Through its attributes, a column of JSON text would be parsed only to be written again.
    """
    names = tuple(field.attname for field in _stored_fields(model))
    return names, itemgetter(*names) if len(names) > 1 else lambda row: [row[names[0]]]


def _run(parts: list[_Part], for_the_orm: list[list[Model]]) -> list[Any]:
    together = _MOST_PARTS if database().vendor == "postgresql" else 1
    if len(parts) <= together and not for_the_orm:
        with transaction.mark_for_rollback_on_error():
            return _run_as_one(parts)
    with transaction.atomic(savepoint=False):
        for rows in for_the_orm:
            QuerySet[Model](type(rows[0])).bulk_create(rows, batch_size=500)
        keys = []
        for start in range(0, len(parts), together):
            keys = _run_as_one(parts[start : start + together])
    return keys


def _run_as_one(parts: list[_Part]) -> list[Any]:
    if not parts:
        return []
    statement = _joined(*(form for form, _ in parts))
    rows = statement.run(*_values_of(parts))
    return [parts[-1][0].model._meta.pk.to_python(key) for (key,) in rows]


@lru_cache(_MOST_STATEMENTS)
def _joined(*forms: _Insert | _Update) -> Statement:
    places = (f"${number}" for number in count(1))
    *earlier, text = [form.text(places) for form in forms]
    if forms[-1].gives_keys:
        text += f' RETURNING "{forms[-1].model._meta.pk.column}"'
    named = ", ".join(f"part_{number} AS ({each})" for number, each in enumerate(earlier))
    return Statement(f"WITH {named} {text}" if named else text)


def _run_if_first_is_new(parts: list[_Part]) -> None:
    statement = _joined_if_first_is_new(*(form for form, _ in parts))
    with transaction.mark_for_rollback_on_error():
        if not statement.run(*_values_of(parts)):
            raise IntegrityError(f"This {parts[0][0].model.__name__} already exists.")


@lru_cache(_MOST_STATEMENTS)
def _joined_if_first_is_new(first: _Insert, *others: _Insert) -> Statement:
    places = (f"${number}" for number in count(1))
    texts = [f"{first.text(places)} ON CONFLICT DO NOTHING RETURNING 1"]
    texts += [each.text_if(places, "EXISTS (SELECT FROM part_0)") for each in others]
    named = ", ".join(f"part_{number} AS ({each})" for number, each in enumerate(texts))
    return Statement(f"WITH {named} SELECT * FROM part_0")


def _values_of(parts: list[_Part]) -> Iterator[Any]:
    return chain.from_iterable(values for _, values in parts)


def _field(model: type[Model], name: str) -> Any:
    return model._meta.pk if name == "pk" else model._meta.get_field(name)


@cache
def _stored_fields(model: type[Model]) -> list[Any]:
    return [field for field in model._meta.concrete_fields if field is not model._meta.auto_field]


@cache
def _with_database_defaults(model: type[Model]) -> list[str]:
    return [field.attname for field in _stored_fields(model) if field.has_db_default()]


@cache
def _fills_itself_in(model: type[Model]) -> bool:
    return any(
        field.generated
        or isinstance(field, models.FileField)
        or getattr(field, "auto_now", False)
        or getattr(field, "auto_now_add", False)
        for field in _stored_fields(model)
    )
