"""Adding, changing and deactivating people, and letting one set a password."""

from collections.abc import Iterable
from typing import Any

from django.conf import settings
from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Q

from approvals import audit, clock
from approvals.access import (
    addresses,
    company_accounts,
    delegating,
    password_links,
    slack_links,
    tokens,
)
from approvals.access.groups import find_or_add, set_groups
from approvals.audit import Entry
from approvals.models import Actor, EventType, Person, Role
from approvals.models.events import SYSTEM
from approvals.policy.names import read_name


@transaction.atomic
def add_person(
    username: str,
    email: str,
    *,
    groups: Iterable[str] = (),
    role: str = "",
    name: str = "",
    password: str | None = None,
    by: Actor = SYSTEM,
) -> Person:
    """Create a person, and any of their groups that does not exist."""
    person = Person.objects.create_user(username, email, password, role=role, name=name.strip())
    if password is not None:
        validate_password(password, person)
    try:
        names = [read_name(typed) for typed in groups]
    except ValueError as error:
        raise ValidationError({"group": str(error)}) from None
    record_added(person, by=by)
    if names:
        set_groups(person, [find_or_add(name, by=by) for name in names], by=by)
    return person


def record_added(person: Person, *, by: Actor) -> None:
    _record(EventType.PERSON_ADDED, person, by, **_details(person))


@transaction.atomic
def save_details(person: Person, fields: Iterable[str], *, by: Actor) -> None:
    """Store these of the person's name, email and role, and leave the rest as it is stored."""
    [stored] = Person.objects.lock(Q(pk=person.pk))
    edited = {name: value for name, value in _details(person).items() if name in fields}
    if changes := audit.differences(_details(stored), edited):
        if "email" in changes:
            addresses.release(stored)
        person.save(update_fields=list(changes))
        _record(EventType.PERSON_CHANGED, person, by, changes=changes)
    if "email" in changes:
        # For good, or changing the address back would revive them.
        company_accounts.unlink(person, by=by)
        slack_links.unlink(person, by=by)
        password_links.end_all(person)


@transaction.atomic
def deactivate(person: Person, *, by: Actor = SYSTEM) -> None:
    """End their sign-ins, tokens, Slack link, claims and absences. Their history and votes stay."""
    now = clock.now()
    person.is_active = False
    if Person.objects.filter(pk=person.pk, is_active=True).update(
        is_active=False, deactivated_at=now
    ):
        person.deactivated_at = now
        _record(EventType.PERSON_DEACTIVATED, person, by)
    tokens.revoke(person.tokens.all(), by=by)
    slack_links.unlink(person, by=by)
    # This has no approval's lock, so waiting could deadlock. One that is skipped no longer counts.
    person.claims.filter(pk__in=person.claims.select_for_update(skip_locked=True)).delete()
    delegating.end(person.absences.all() | person.delegations.all(), by=by)


@transaction.atomic
def reactivate(person: Person, *, by: Actor = SYSTEM) -> None:
    """They can sign in again. Their old sign-ins and tokens stay ended."""
    person.is_active = True
    if Person.objects.filter(pk=person.pk, is_active=False).update(is_active=True):
        _record(EventType.PERSON_REACTIVATED, person, by)


@transaction.atomic
def remove_role_and_password(person: Person, *, by: Actor) -> None:
    """For a deactivated person, whom the caller has locked."""
    before = {"role": person.role, "has_password": person.has_usable_password()}
    if changes := audit.differences(before, {"role": "", "has_password": False}):
        person.role = ""
        person.set_unusable_password()
        person.save(update_fields=["role", "password"])
        _record(EventType.PERSON_CHANGED, person, by, changes=changes)


def refuse_lockout(*people: Person, by: Person | None) -> None:
    """Call this first in the transaction that deactivates people, or takes away an admin role."""
    if by in people:
        raise ValidationError("You cannot take away your own access. Ask another admin.")
    admins = _lock_admins_and(*people)
    if admins and set(admins) <= set(people):
        raise ValidationError(f"{admins[-1].username} is the last active admin.")


def refuse_lockout_by_address(person: Person) -> None:
    """Call this first in the transaction that changes their email, which ends company sign-ins."""
    has_password = settings.WAYPOST_PASSWORD_SIGN_IN and person.has_usable_password()
    if person.role == Role.ADMIN and not has_password and _lock_admins_and(person) == [person]:
        raise ValidationError(
            f"{person.username} is the last active admin, and can sign in only by this address. "
            "Nobody could correct a mistake in it. Make someone else an admin first."
        )


def _lock_admins_and(*people: Person) -> list[Person]:
    """The active admins, so that two cannot remove each other at the same moment."""
    locked = Person.objects.lock(Q(role=Role.ADMIN) | Q(pk__in=[each.pk for each in people]))
    return [each for each in locked if each.role == Role.ADMIN and each.is_active]


@transaction.atomic
def make_password_link(person: Person, *, by: Actor) -> str:
    """A link that is shown to someone else, who could use it to sign in as the person."""
    _record(EventType.PASSWORD_LINK_MADE, person, by)
    return password_link(person)


def record_new_password(person: Person, *, by: Actor) -> None:
    _record(EventType.PASSWORD_SET, person, by)


def password_link(person: Person) -> str:
    """A new link that sets their password. It ends the earlier ones."""
    password_links.end_all(person)
    return password_links.link(person)


def _details(person: Person) -> dict[str, str]:
    return {"name": person.name, "email": person.email, "role": person.role}


def _record(type: EventType, person: Person, by: Actor, **data: Any) -> None:
    audit.record(Entry(type, by, clock.now(), {"person": person.username, **data}))
