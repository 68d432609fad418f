"""Adding groups, and changing who is in them."""

from collections.abc import Iterable

from django.db import transaction

from approvals import audit, clock
from approvals.audit import Entry
from approvals.models import Actor, EventType, Group, Person

Membership = tuple[Group, Person]

# A statement takes only so many values.
_MOST_AT_ONCE = 500


@transaction.atomic
def find_or_add(name: str, *, by: Actor) -> Group:
    group, is_new = Group.objects.get_or_create(name=name)
    if is_new:
        record_added(group, by=by)
    return group


def record_added(group: Group, *, by: Actor) -> None:
    audit.record(Entry(EventType.GROUP_ADDED, by, clock.now(), {"group": group.name}))


@transaction.atomic
def set_members(group: Group, people: Iterable[Person], *, by: Actor) -> None:
    before = {(group, person) for person in group.members.all()}
    group.members.set(people := list(people))
    _record(before, {(group, person) for person in people}, by)


@transaction.atomic
def set_groups(person: Person, groups: Iterable[Group], *, by: Actor) -> None:
    before = {(group, person) for group in person.groups.all()}
    person.groups.set(groups := list(groups))
    _record(before, {(group, person) for group in groups}, by)


@transaction.atomic
def change_members(
    group: Group, *, added: Iterable[Person] = (), removed: Iterable[Person] = (), by: Actor
) -> bool:
    """Reads none of the group's other members. False if it already was so."""
    moves = [*((each, False) for each in removed), *((each, True) for each in added)]
    has_changed = False
    for start in range(0, len(moves), _MOST_AT_ONCE):
        some = dict(moves[start : start + _MOST_AT_ONCE])
        rows = Person.groups.through.objects.filter(group=group, person__in=some)
        present = set(rows.values_list("person", flat=True))
        before = {person for person in some if person.pk in present}
        after = {person for person, is_member in some.items() if is_member}
        group.members.remove(*before - after)
        group.members.add(*after - before)
        _record({(group, each) for each in before}, {(group, each) for each in after}, by)
        has_changed |= before != after
    return has_changed


def _record(before: set[Membership], after: set[Membership], by: Actor) -> None:
    """The same events, whether the change was made to the person or to the group."""
    now = clock.now()
    changes = {EventType.MEMBER_REMOVED: before - after, EventType.MEMBER_ADDED: after - before}
    for type, memberships in changes.items():
        names = sorted((group.name, person.username) for group, person in memberships)
        audit.record(
            *(Entry(type, by, now, {"group": group, "person": person}) for group, person in names)
        )
