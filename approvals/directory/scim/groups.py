"""SCIM's groups, as changes to Waypost's. Each change runs under the directory's lock.

The directory sees only the members whom it manages as users, and can remove only those.
"""

from collections.abc import Collection
from uuid import UUID

from django.db.models import OuterRef, QuerySet, Subquery
from scim2_models import InvalidValueException

from approvals import audit, clock
from approvals.access import groups
from approvals.directory import names
from approvals.directory.scim import records, resources
from approvals.directory.scim.members import Change
from approvals.models import Actor, DirectoryGroup, DirectoryUser, EventType, Group, Person
from approvals.problems import quoted


def listed() -> QuerySet[DirectoryGroup]:
    return records.live(DirectoryGroup).order_by("group_id")


def describe(record: DirectoryGroup, *, with_members: bool) -> resources.Group:
    ids = _member_ids(record) if with_members else []
    members = [resources.Member(value=id, ref=f"Users/{id}") for id in ids]
    return resources.Group(
        id=str(record.pk),
        meta=records.meta(record, "Group"),
        external_id=record.external_id or None,
        display_name=record.name,
        members=members if with_members else None,
    )


def create(sent: resources.Group, *, by: Actor) -> DirectoryGroup:
    """Add the group, or take over the one that Waypost already has, with its members."""
    name = records.read_name(DirectoryGroup, "displayName", sent.display_name)
    external_id = records.read_text("externalId", sent.external_id)
    group = _known_group(name, external_id) or groups.find_or_add(names.for_group(name), by=by)
    DirectoryGroup.objects.filter(group=group).delete()
    record = DirectoryGroup(group=group)
    records.store(record, name, external_id)
    said = {"group": group.name, "name": name, "external_id": external_id}
    records.tell(EventType.DIRECTORY_GROUP_ADDED, by, said)
    change_members(record, Change({each.value or "" for each in sent.members or ()}), by=by)
    return record


def update(record: DirectoryGroup, sent: resources.Group, *, by: Actor) -> None:
    """All but its members."""
    name = records.read_name(DirectoryGroup, "displayName", sent.display_name, record.pk)
    external_id = records.read_text("externalId", sent.external_id)
    before = {"display_name": record.name, "external_id": record.external_id}
    if changes := audit.differences(before, {"display_name": name, "external_id": external_id}):
        records.store(record, name, external_id)
        said = {"group": record.group.name, "changes": changes}
        records.tell(EventType.DIRECTORY_GROUP_CHANGED, by, said)


def change_members(record: DirectoryGroup, change: Change, *, by: Actor) -> None:
    added = _people(change.added)
    if unknown := sorted(id for id in change.added if records.read_id(id) not in added):
        raise InvalidValueException(
            detail=f"members: no user has the id {quoted(unknown[0])}. A member must be "
            "provisioned first, and cannot be a group."
        )
    remove_members(record, change, by=by)
    if groups.change_members(record.group, added=added.values(), by=by):
        _touch(record)


def remove_members(record: DirectoryGroup, change: Change, *, by: Actor) -> None:
    """Only the part of the change that takes people out."""
    leaving = change.removed
    if change.is_whole:
        staying = set(map(records.read_id, change.added))
        leaving = {id for id in _member_ids(record) if records.read_id(id) not in staying}
    if groups.change_members(record.group, removed=_people(leaving).values(), by=by):
        _touch(record)


def delete(record: DirectoryGroup, *, by: Actor) -> None:
    """The group stays, empty, so that its name and its policies pass to no other."""
    groups.change_members(record.group, removed=record.group.members.all(), by=by)
    records.delete(record)
    records.tell(EventType.DIRECTORY_GROUP_DELETED, by, {"group": record.group.name})


def _known_group(name: str, external_id: str) -> Group | None:
    same = records.with_external_id(DirectoryGroup, external_id, [name])
    if returning := same.exclude(deleted_at=None).first():
        return returning.group
    # Never one that another of the directory's groups has, or once had.
    return Group.objects.filter(name=names.as_written(name) or "", directory_group=None).first()


def _member_ids(record: DirectoryGroup) -> list[str]:
    rows = Person.groups.through.objects.filter(group=record.group_id).order_by("pk")
    # Not a join, for which PostgreSQL reads all the users until it has statistics.
    user = records.live(DirectoryUser).filter(person=OuterRef("person")).values("pk")
    return [str(id) for id in rows.values_list(Subquery(user), flat=True) if id]


def _people(ids: Collection[str]) -> dict[UUID, Person]:
    users = records.live(DirectoryUser).select_related("person").defer("attributes")
    found = users.in_bulk(list(map(records.read_id, ids)))
    return {id: user.person for id, user in found.items()}


def _touch(record: DirectoryGroup) -> None:
    record.changed_at = clock.now()
    record.save(update_fields=["changed_at"])
