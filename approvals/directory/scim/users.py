"""SCIM's users, as changes to people. Each function runs under the directory's lock."""

from typing import Any

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.db.models import Q, QuerySet
from scim2_models import (
    ConflictException,
    ForbiddenException,
    InvalidValueException,
    UniquenessException,
)

from approvals import audit
from approvals.access import addresses, company_accounts, groups, people
from approvals.directory import names
from approvals.directory.scim import records
from approvals.directory.scim.resources import Email, Name, User
from approvals.documents import fold
from approvals.models import Actor, DirectoryUser, EventType, Person, Role
from approvals.problems import quoted

_MOST_EMAILS = 20
_LONGEST_NAME = 150


def listed() -> QuerySet[DirectoryUser]:
    return records.live(DirectoryUser).select_related("person").order_by("person_id")


def describe(record: DirectoryUser) -> User:
    """The address and `active` are Waypost's own, so that the directory sees an admin's change."""
    kept, person = record.attributes, record.person
    emails = [Email(**each) for each in kept["emails"]]
    if fold((main := _main(emails)).value) != person.email:
        main.value = person.email
    return User(
        id=str(record.pk),
        meta=records.meta(record, "User"),
        external_id=record.external_id or None,
        user_name=record.name,
        name=Name(**kept["name"]) if kept["name"] else None,
        display_name=kept["display_name"] or None,
        emails=emails,
        active=None if person.is_active and not kept["has_active"] else person.is_active,
    )


def create(user: User, *, by: Actor) -> DirectoryUser:
    """Add the person, or take over the one that Waypost already has."""
    name = records.read_name(DirectoryUser, "userName", user.user_name)
    external_id = records.read_text("externalId", user.external_id)
    user = user.model_copy(update={"active": user.active is not False})
    attributes, email = _attributes(user), _email(user)
    holder = _holder_of(external_id, name, email)
    if person := holder or _known_by_address(name, email):
        person = lock(person)
        _forget_earlier_record(person, by)
        if not holder:
            _pass_to_another_account(person, by)
    else:
        _refuse_taken(email)
        person = people.add_person(names.for_person(name), email, name=_full_name(user), by=by)
    record = DirectoryUser(person=person, attributes=attributes)
    records.store(record, name, external_id)
    said = {"person": person.username, "name": name, "external_id": external_id}
    records.tell(EventType.DIRECTORY_PERSON_ADDED, by, said)
    _follow(record, user, by)
    return record


def update(record: DirectoryUser, user: User, *, by: Actor) -> None:
    record.person = lock(record.person)
    name = records.read_name(DirectoryUser, "userName", user.user_name, record.pk)
    external_id = records.read_text("externalId", user.external_id)
    if external_id != record.external_id:
        same = records.with_external_id(DirectoryUser, external_id, [name, _email(user)])
        if other := same.filter(deleted_at=None).first():
            raise _already_managed(other)
        if external_id and record.external_id:
            _pass_to_another_account(record.person, by)
    before = _in_words(record)
    record.attributes = _attributes(user)
    records.store(record, name, external_id)
    if changes := audit.differences(before, _in_words(record)):
        said = {"person": record.person.username, "changes": changes}
        records.tell(EventType.DIRECTORY_PERSON_CHANGED, by, said)
    _follow(record, user, by)


def deactivate(record: DirectoryUser, *, by: Actor) -> None:
    person = lock(record.person)
    was_active = person.is_active
    if person.role == Role.ADMIN:
        try:
            people.refuse_lockout(person, by=None)
        except ValidationError as error:
            detail = f"{error.message} Make someone else an admin in Waypost first."
            raise ForbiddenException(detail=detail) from None
    people.deactivate(person, by=by)
    if was_active:
        record.deactivated_at = person.deactivated_at
        record.save(update_fields=["deactivated_at"])


def delete(record: DirectoryUser, *, by: Actor) -> None:
    person = record.person
    deactivate(record, by=by)
    for group in person.groups.filter(directory_group__isnull=False):
        groups.change_members(group, removed=[person], by=by)
    records.delete(record)
    records.tell(EventType.DIRECTORY_PERSON_DELETED, by, {"person": person.username})


def is_address(text: str) -> bool:
    try:
        validate_email(text)
    except ValidationError:
        return False
    # In lower case, the Kelvin sign would become someone else's k.
    return text.partition("@")[0].isascii() and "#ext#" not in fold(text) and len(text) <= 254


def _holder_of(external_id: str, name: str, email: str) -> Person | None:
    same = records.with_external_id(DirectoryUser, external_id, [name, email])
    if record := same.filter(deleted_at=None).first() or same.first():
        return record.person
    if not (external_id and settings.WAYPOST_OIDC_ISSUER):
        return None
    # Okta's is also the `sub` with which they sign in.
    account = company_accounts.Identity(settings.WAYPOST_OIDC_ISSUER, external_id, email)
    return company_accounts.holder(account)


def _known_by_address(name: str, email: str) -> Person | None:
    if person := Person.objects.filter(email=email).first():
        return person
    # Someone who was added by hand may be here under the address with which they sign in.
    unmanaged = Person.objects.filter(directory_user=None)
    return unmanaged.filter(email=fold(name)).first() if is_address(name) else None


def _forget_earlier_record(person: Person, by: Actor) -> None:
    """A rehire gets a new id, so that a late DELETE of the old account cannot deactivate them."""
    if not (earlier := DirectoryUser.objects.filter(person=person).first()):
        return
    if not earlier.deleted_at:
        if person.is_active:
            raise _already_managed(earlier)
        delete(earlier, by=by)
    earlier.delete()


def _pass_to_another_account(person: Person, by: Actor) -> None:
    """With a leaver's address it may be a rehire or a stranger, and nothing tells which."""
    if not person.is_active:
        people.remove_role_and_password(person, by=by)
        groups.set_groups(person, [], by=by)


def _already_managed(record: DirectoryUser) -> UniquenessException:
    return UniquenessException(
        detail=f"The user {quoted(record.name)}, with the id {record.pk}, already has this "
        "email or externalId. One person cannot be two users."
    )


def lock(person: Person) -> Person:
    """With the other admins if they are one, since people must be locked in one call."""
    wanted = Q(pk=person.pk) | Q(role=Role.ADMIN) if person.role == Role.ADMIN else Q(pk=person.pk)
    return next(each for each in Person.objects.lock(wanted) if each == person)


def _follow(record: DirectoryUser, user: User, by: Actor) -> None:
    person = record.person
    if user.active and not person.is_active:
        if record.deactivated_at is None or record.deactivated_at != person.deactivated_at:
            # It may undo its own deactivation in full, but not give back what an admin took away.
            people.remove_role_and_password(person, by=by)
        people.reactivate(person, by=by)
    if (email := _email(user)) != person.email:
        _refuse_new_email(person, email)
    person.email, person.name = email, _full_name(user) or person.name
    people.save_details(person, ["name", "email"], by=by)
    if user.active is False:
        deactivate(record, by=by)


def _refuse_new_email(person: Person, email: str) -> None:
    if person.role:
        raise ForbiddenException(
            detail=f"{person.username} has a role in Waypost, so only an admin there can change "
            f"their email to {email}."
        )
    _refuse_taken(email, person)
    try:
        addresses.refuse_release(person)
    except ValidationError as error:
        raise ConflictException(detail=str(error.message)) from None


def _refuse_taken(email: str, person: Person | None = None) -> None:
    holders = Person.objects.filter(Q(email=email) | Q(username=email))
    if other := next((each for each in holders if each != person), None):
        raise UniquenessException(
            detail=f"{email} is the email or the username of {other.username} in Waypost."
        )


def _main(emails: list[Email]) -> Email:
    return min(emails, key=lambda each: (not each.primary, fold(each.type) != "work"))


def _email(user: User) -> str:
    address = (_main(user.emails).value or "").strip() if user.emails else ""
    if not is_address(address):
        raise InvalidValueException(detail=f"emails: {quoted(address)} is not an email address.")
    return str(fold(address))


def _full_name(user: User) -> str:
    name = user.name or Name()
    parts = f"{name.given_name or ''} {name.family_name or ''}"
    spellings = (
        " ".join(each.split()) for each in (user.display_name, name.formatted, parts) if each
    )
    return next(filter(None, spellings), "")[:_LONGEST_NAME]


def _attributes(user: User) -> dict[str, Any]:
    if len(emails := user.emails or []) > _MOST_EMAILS:
        raise InvalidValueException(detail=f"A user may have {_MOST_EMAILS} emails at most.")
    parts = {part: getattr(user.name, part, None) for part in Name.model_fields}
    return {
        "name": {part: records.read_text("name", text) for part, text in parts.items() if text},
        "display_name": records.read_text("displayName", user.display_name),
        "emails": [
            {
                "value": records.read_text("emails.value", each.value),
                "type": records.read_text("emails.type", each.type) or None,
                "primary": each.primary,
            }
            for each in emails
        ],
        "has_active": user.active is not None,
    }


def _in_words(record: DirectoryUser) -> dict[str, Any]:
    kept = record.attributes
    return {
        "user_name": record.name,
        "external_id": record.external_id,
        "display_name": kept["display_name"],
        **{part: kept["name"].get(part, "") for part in Name.model_fields},
        "emails": [each["value"] for each in kept["emails"]],
    }
