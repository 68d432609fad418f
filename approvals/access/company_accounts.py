"""Which person a company account stands for. Nothing here ever creates a person or a group.

The email finds the person. The first sign-in then links the two, because a provider may give an
address to someone else, or let an account take another address. A link holds only while the
person keeps the email that it was made for, so an admin's change of email starts afresh.
"""

from dataclasses import dataclass
from hashlib import sha256
from typing import cast

from allauth.socialaccount.models import SocialAccount
from django.conf import settings
from django.db import transaction

from approvals import audit, clock
from approvals.audit import Entry
from approvals.models import Actor, EventType, FormerAccount, Person


class Refused(Exception):
    """The provider said who this is, and they may not come in."""

    def __init__(self, heading: str, reason: str, email: str = "") -> None:
        super().__init__(reason)
        self.heading, self.reason, self.email = heading, reason, email


@dataclass(frozen=True)
class Identity:
    """An account at a provider, with the address that the provider vouches for."""

    issuer: str
    subject: str
    email: str

    @property
    def uid(self) -> str:
        # A subject may be longer than allauth's column.
        return sha256(self.subject.encode(errors="backslashreplace")).hexdigest()


def are_in_use() -> bool:
    return bool(settings.WAYPOST_OIDC_ISSUER or settings.WAYPOST_IAP_AUDIENCE)


def directions(person: Person) -> str:
    return f"They can sign in at {settings.WAYPOST_URL} with the company account {person.email}."


def read_email(claim: object) -> str:
    if not (isinstance(claim, str) and claim.isprintable() and "@" in claim):
        raise Refused("No email address", "Waypost was given no address to look you up by.")
    return folded(claim)


def folded(email: str) -> str:
    """Only ASCII is folded: str.lower() would turn the Kelvin sign into someone else's k."""
    return email.strip().encode().lower().decode()


def link_of(identity: Identity) -> SocialAccount:
    """The link to the person, who is its `user`. It is made if this is their first sign-in."""
    person = Person.objects.filter(email=identity.email).first()
    if person is None:
        reason = "Nobody in Waypost has this address."
        raise Refused("You have no account here", reason, identity.email)
    if not person.is_active:
        raise deactivated(identity)
    link = SocialAccount.objects.filter(user=person, provider=identity.issuer, uid=identity.uid)
    if (found := link.first()) and _holds(found, person):
        found.user = person
        return found
    return _make_link(identity, person)


def deactivated(identity: Identity) -> Refused:
    reason = "If you still need it, an admin can make it active again."
    return Refused("This account is deactivated", reason, identity.email)


def is_linked(person: Person, issuer: str, link_id: int) -> bool:
    link = SocialAccount.objects.filter(pk=link_id, user=person, provider=issuer).first()
    return bool(link and _holds(link, person))


def links(person: Person) -> list[SocialAccount]:
    return [link for link in SocialAccount.objects.filter(user=person) if _holds(link, person)]


@transaction.atomic
def unlink(person: Person, *, by: Actor) -> None:
    """End their company sign-ins. The next account that brings their address is linked."""
    if ended := list(SocialAccount.objects.filter(user=person)):
        for link in ended:
            _end(link)
        audit.record(Entry(EventType.PERSON_UNLINKED, by, clock.now(), {"person": person.username}))


def holder(identity: Identity) -> Person | None:
    """The person to whom the account is linked, under any address."""
    link = SocialAccount.objects.filter(provider=identity.issuer, uid=identity.uid).first()
    return cast(Person, link.user) if link else None


def last_holder(identity: Identity) -> Person | None:
    """Also if the link has ended."""
    if person := holder(identity):
        return person
    former = FormerAccount.objects.filter(issuer=identity.issuer, uid=identity.uid).first()
    return former.person if former else None


def _end(link: SocialAccount) -> None:
    FormerAccount.objects.update_or_create(
        issuer=link.provider, uid=link.uid, defaults={"person_id": link.user_id}
    )
    link.delete()


def _holds(link: SocialAccount, person: Person) -> bool:
    return bool(link.extra_data.get("email") == person.email)


@transaction.atomic
def _make_link(identity: Identity, person: Person) -> SocialAccount:
    # Locked, so that two accounts cannot both be the first.
    Person.objects.select_for_update(no_key=True).get(pk=person.pk)
    at_provider = SocialAccount.objects.filter(provider=identity.issuer).select_related("user")
    for old in at_provider.filter(user=person) | at_provider.filter(uid=identity.uid):
        if not _holds(old, old.user):
            _end(old)
        elif old.uid != identity.uid:
            reason = (
                "A different company account has signed in with this address before. "
                f"If {person.username} is you, an admin can unlink the earlier account."
            )
            raise Refused("This address is already in use", reason, identity.email)
    link, is_new = at_provider.get_or_create(
        provider=identity.issuer,
        uid=identity.uid,
        defaults={"user": person, "extra_data": {"email": person.email}},
    )
    if link.user != person:
        # Or one human could fill a quorum alone.
        reason = (
            f"Your company account has signed in as {link.user.username}, who has another address. "
            "An admin can change that address, or unlink the account."
        )
        raise Refused("Your address has changed", reason, identity.email)
    if is_new:
        said = {"person": person.username, "issuer": identity.issuer}
        audit.record(Entry(EventType.PERSON_LINKED, person.actor, clock.now(), said))
    return link
