"""Issuing, recognising and revoking API tokens."""

import hashlib
import secrets
from dataclasses import dataclass

from django.db import transaction
from django.db.models import QuerySet

from approvals import audit, clock, sql
from approvals.audit import Entry
from approvals.models import Actor, EventType, Person, Service, Token
from approvals.models.events import SYSTEM
from approvals.models.services import ServiceWithGrants
from approvals.problems import Invalid, Unauthenticated

Caller = Person | Service

MOST_OWN = 20

_WITH_HOLDER = sql.Select(
    [sql.Values(Token, "revoked_at"), sql.Instance(Person), ServiceWithGrants()],
    """
    FROM approvals_token
    LEFT JOIN approvals_person ON approvals_person.id = person_id
    LEFT JOIN approvals_service ON approvals_service.id = service_id
    WHERE digest = $1
    """,
)


@dataclass(frozen=True)
class IssuedToken:
    id: int
    # Shown once and never stored.
    secret: str


@transaction.atomic
def issue(holder: Caller, name: str = "", *, by: Actor = SYSTEM) -> IssuedToken:
    # The prefix lets a person, or a secret scanner, tell what a leaked token is.
    prefix, field = ("wps", "service") if isinstance(holder, Service) else ("wpp", "person")
    secret = f"{prefix}_{secrets.token_hex(24)}"
    token = Token.objects.create(
        digest=_digest(secret), ends_with=secret[-4:], name=name, **{field: holder}
    )
    audit.record(_entry(EventType.TOKEN_ISSUED, token, by))
    return IssuedToken(token.pk, secret)


@transaction.atomic
def issue_own(person: Person, name: str) -> IssuedToken:
    """A name is used once, so that its holder can tell which token to revoke."""
    # Locked, so that a deactivation either comes first or revokes this one too.
    if not Person.objects.select_for_update(no_key=True).get(pk=person.pk).is_active:
        raise Invalid("Your account has been deactivated.")
    name = " ".join(name.split())
    names = list(person.tokens.filter(revoked_at=None).values_list("name", flat=True))
    if name.casefold() in map(str.casefold, names):
        raise Invalid("You have a token with this name. If you did not copy it, revoke it first.")
    if len(names) >= MOST_OWN:
        raise Invalid(f"You may have {MOST_OWN} tokens at most. Revoke one first.")
    return issue(person, name, by=person.actor)


def holder_of(secret: str) -> Caller:
    if not (found := _WITH_HOLDER.rows(_digest(secret))):
        raise Unauthenticated("This token is not known. `waypost addtoken` issues one.")
    [([revoked_at], person, service)] = found
    holder: Caller = person or service
    if not holder.is_active:
        raise Unauthenticated("The holder of this token has been deactivated.")
    if revoked_at:
        raise Unauthenticated("This token has been revoked.")
    return holder


@transaction.atomic
def revoke(tokens: QuerySet[Token], *, by: Actor = SYSTEM) -> int:
    live = Token.objects.filter(pk__in=tokens.values("pk"), revoked_at=None).order_by("pk")
    locked = list(live.select_for_update(no_key=True).prefetch_related("person", "service"))
    audit.record(*(_entry(EventType.TOKEN_REVOKED, token, by) for token in locked))
    return live.filter(pk__in=[token.pk for token in locked]).update(revoked_at=clock.now())


def _entry(type: EventType, token: Token, by: Actor) -> Entry:
    holder = {"person" if token.person else "service": token.holder.actor.id}
    return Entry(type, by, clock.now(), {**holder, "token": token.pk, "name": token.name})


def _digest(secret: str) -> str:
    # A fast hash is enough, because 192 random bits cannot be guessed.
    return hashlib.sha256(secret.encode()).hexdigest()
