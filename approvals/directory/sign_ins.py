"""What a company sign-in changes, for providers without SCIM: it adds people and follows groups."""

import logging
from dataclasses import dataclass
from datetime import datetime

from allauth.socialaccount.models import SocialAccount
from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction
from django.db.models import Q

from approvals import clock
from approvals.access import company_accounts, people
from approvals.access.company_accounts import Refused
from approvals.access.openid import Arrival
from approvals.directory import groups_claim, mappings, names
from approvals.models import Actor, DirectoryUser, Person

logger = logging.getLogger(__name__)

PROVIDER = Actor("system", "sign-in provider", "The sign-in provider")

# Each try that fails has lost an address or a username to another sign-in.
_TRIES = 3
_LONGEST_FULL_NAME = 150
# As many as Entra sends.
_MOST_KEPT = 200
_READING = "groups_claim"


@dataclass(frozen=True)
class Reading:
    """The groups claim at someone's last sign-in, kept so that an admin can see what came."""

    at: datetime
    count: int
    values: list[str]
    doubt: str


def admit(arrival: Arrival) -> SocialAccount:
    """The link to the person, as `company_accounts.link_of` gives it."""
    link = _link_newcomer(arrival) or company_accounts.link_of(arrival.identity)
    if claim := settings.WAYPOST_OIDC_GROUPS_CLAIM:
        _follow(link, groups_claim.read(claim, arrival.claims, arrival.userinfo))
    return link


def last_reading(person: Person) -> Reading | None:
    for link in company_accounts.links(person):
        if link.provider == settings.WAYPOST_OIDC_ISSUER and _READING in link.extra_data:
            kept = link.extra_data[_READING]
            return Reading(**kept | {"at": datetime.fromisoformat(kept["at"])})
    return None


def _link_newcomer(arrival: Arrival) -> SocialAccount | None:
    """None if the address is not one for which to create a person."""
    email = arrival.identity.email
    if email.rpartition("@")[2] not in settings.WAYPOST_OIDC_CREATE_PEOPLE:
        return None
    tries = _TRIES
    while not Person.objects.filter(email=email).exists():
        # Before the transaction, because it may ask the provider.
        name = _full_name(arrival)
        try:
            with transaction.atomic():
                _refuse_double(arrival)
                people.add_person(names.for_person(email), email, name=name, by=PROVIDER)
                return company_accounts.link_of(arrival.identity)
        except (IntegrityError, ValidationError) as error:
            if not (tries := tries - 1):
                said = error.messages if isinstance(error, ValidationError) else ["Try again."]
                raise Refused("Your account could not be created", " ".join(said), email) from None
    return None


def _refuse_double(arrival: Arrival) -> None:
    """One human who is two people could fill a quorum alone, or outlast a deactivation."""
    identity = arrival.identity
    known = company_accounts.last_holder(identity) or _known_by_another_address(arrival)
    # With the same address, another sign-in has just created them.
    if known is None or known.email == identity.email:
        return
    if not known.is_active:
        raise company_accounts.deactivated(identity)
    reason = (
        f"Waypost knows your company account as {known.username}, who has another address. "
        "If that is you, an admin can change that address. If not, an admin can add you."
    )
    raise Refused("Your address has changed", reason, identity.email)


def _known_by_another_address(arrival: Arrival) -> Person | None:
    identity = arrival.identity
    # Over SCIM, Okta gives the `sub` as the external id, and Entra can give the `oid`.
    ids = [identity.subject, arrival.claims.get("oid")]
    records = DirectoryUser.objects.filter(
        Q(name_key=names.key(identity.email))
        | Q(external_id__in=[each for each in ids if _is_text(each)])
    )
    named = Q(username=identity.email) | Q(pk__in=records.values("person"))
    return Person.objects.filter(named).first()


def _full_name(arrival: Arrival) -> str:
    name = arrival.claims.get("name") or (arrival.userinfo() or {}).get("name")
    name = " ".join(name.split()) if isinstance(name, str) else ""
    return name[:_LONGEST_FULL_NAME] if _is_text(name) else ""


def _is_text(value: object) -> bool:
    return isinstance(value, str) and value.isprintable() and value != ""


@transaction.atomic
def _follow(link: SocialAccount, listing: groups_claim.Listing) -> None:
    mappings.follow(link.user, listing, by=PROVIDER)
    if listing.doubt:
        logger.warning("Signing in took %s out of no group. %s", link.user.username, listing.doubt)
    kept = {
        "at": clock.now().isoformat(),
        "count": len(listing.values),
        "values": [_storable(value) for value in listing.values[:_MOST_KEPT]],
        "doubt": listing.doubt,
    }
    # Not `save()`, which would bring back a link that an admin has just ended.
    SocialAccount.objects.filter(pk=link.pk).update(extra_data=link.extra_data | {_READING: kept})


def _storable(value: str) -> str:
    return (value if value.isprintable() else ascii(value))[: mappings.LONGEST_VALUE]
