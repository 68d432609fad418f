"""What the directory's records of people and of groups have in common."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar
from uuid import UUID

from django.db.models import Case, QuerySet, When
from scim2_models import InvalidValueException, Meta, NotFoundException, UniquenessException

from approvals import audit, clock
from approvals.audit import Entry
from approvals.directory.names import key
from approvals.documents import fold
from approvals.models import Actor, DirectoryGroup, DirectoryUser, EventType
from approvals.models.directory import LONGEST_VALUE
from approvals.problems import quoted

R = TypeVar("R", DirectoryUser, DirectoryGroup)

_OF_NOTHING = UUID(int=0)
_UNSTORABLE = re.compile(r"[\0\ud800-\udfff]")


def live(model: type[R]) -> QuerySet[R]:
    # Until it has statistics, PostgreSQL takes a plain IS NULL to match almost no row, and so
    # begins by reading them all.
    return model.objects.filter(Case(When(deleted_at=None, then=True), default=False))


def find(records: QuerySet[R], id: str) -> R:
    if not (record := records.filter(pk=read_id(id)).first()):
        raise NotFoundException(detail=f"Nothing has the id {quoted(id)}, or it was deleted.")
    return record


def read_id(value: str) -> UUID:
    try:
        return UUID(value.strip())
    except ValueError:
        return _OF_NOTHING


def read_text(attribute: str, value: str | None) -> str:
    text = (value or "").strip()
    if len(text) > LONGEST_VALUE or _UNSTORABLE.search(text):
        raise InvalidValueException(
            detail=f"{attribute} may have {LONGEST_VALUE} characters at most, "
            "with no NUL and no half of a surrogate pair."
        )
    return text


def read_name(model: type[R], attribute: str, value: str | None, own: UUID = _OF_NOTHING) -> str:
    if not (name := read_text(attribute, value)):
        raise InvalidValueException(detail=f"{attribute} must not be blank.")
    if other := live(model).filter(name_key=key(name)).exclude(pk=own).first():
        raise UniquenessException(
            detail=f"The {attribute} {quoted(name)} is taken, by the id {other.pk}."
        )
    return name


def with_external_id(model: type[R], external_id: str, names: Iterable[str]) -> QuerySet[R]:
    """The records that it identifies, deleted or not, with the latest first.

    One that only repeats a name identifies nobody. Entra sends the mail nickname unless it is told
    otherwise, and two people can have the same.
    """
    repeats = {part for name in names for part in (fold(name), fold(name).partition("@")[0])}
    if not external_id or fold(external_id) in repeats:
        return model.objects.none()
    return model.objects.filter(external_id=external_id).order_by("-changed_at")


def meta(record: R, resource_type: str) -> Meta:
    return Meta(
        resource_type=resource_type, created=record.created_at, last_modified=record.changed_at
    )


def store(record: R, name: str, external_id: str) -> None:
    record.name, record.name_key, record.external_id = name, key(name), external_id
    record.changed_at = clock.now()
    record.save()


def delete(record: R) -> None:
    record.deleted_at = record.changed_at = clock.now()
    record.save(update_fields=["deleted_at", "changed_at"])


def tell(type: EventType, by: Actor, about: Mapping[str, Any]) -> None:
    audit.record(Entry(type, by, clock.now(), about))
