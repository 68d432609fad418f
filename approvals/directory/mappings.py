"""Which groups follow the groups claim, and keeping a person's place in them true to it."""

from django.conf import settings
from django.db import transaction
from django.db.models import Q

from approvals import audit, clock
from approvals.access import groups
from approvals.audit import Entry
from approvals.directory.groups_claim import Listing
from approvals.documents import fold
from approvals.models import Actor, DirectoryGroup, DirectoryUser, EventType, Group, Person
from approvals.problems import quoted

MOST_VALUES = 100
LONGEST_VALUE = 256


def read(typed: str) -> str:
    """A mapping as it is stored. Only a new line divides it, because a name may have commas."""
    values: dict[str, str] = {}
    for line in typed.replace("\ufeff", "").splitlines():
        if value := line.strip():
            values.setdefault(fold(value), value)
        if len(value) > LONGEST_VALUE:
            raise ValueError(f"{quoted(value)} is longer than {LONGEST_VALUE} characters.")
    if len(values) > MOST_VALUES:
        raise ValueError(f"Give at most {MOST_VALUES} names or ids, not {len(values):,}.")
    return "\n".join(values.values())


def record_change(group: Group, before: str, *, by: Actor) -> None:
    old, new = before.splitlines(), group.provider_groups.splitlines()
    if changes := audit.differences({"provider_groups": old}, {"provider_groups": new}):
        said = {"group": group.name, "changes": changes}
        audit.record(Entry(EventType.GROUP_MAPPED, by, clock.now(), said))


def record_of(local_record: Person | Group) -> DirectoryUser | DirectoryGroup | None:
    """Also one that the directory has deleted."""
    name = "directory_user" if isinstance(local_record, Person) else "directory_group"
    return getattr(local_record, name, None)


def is_managed_by_scim(local_record: Person | Group) -> bool:
    record = record_of(local_record)
    return bool(record and not record.deleted_at)


def follows_claim(group: Group) -> bool:
    is_mapped = settings.WAYPOST_OIDC_GROUPS_CLAIM and group.provider_groups
    return bool(is_mapped and not is_managed_by_scim(group))


@transaction.atomic
def follow(person: Person, listing: Listing, *, by: Actor) -> None:
    # So that two sign-ins at once do not both record a change.
    Person.objects.lock(Q(pk=person.pk))
    listed = {fold(value) for value in listing.values}
    joined = set(person.groups.values_list("pk", flat=True))
    mapped = Group.objects.exclude(provider_groups="").select_related("directory_group")
    for group in filter(follows_claim, mapped):
        belongs = not listed.isdisjoint(map(fold, group.provider_groups.splitlines()))
        if belongs and group.pk not in joined:
            groups.change_members(group, added=[person], by=by)
        elif not belongs and group.pk in joined and not listing.doubt:
            groups.change_members(group, removed=[person], by=by)
