"""Setting up a service, and holding it to what it was granted. Each change is an audit event."""

import shlex
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from django.apps import apps
from django.core.exceptions import ValidationError
from django.db import transaction

from approvals import audit, clock
from approvals.access import limits
from approvals.audit import Entry
from approvals.models import Actor, EventType, Grant, GrantKind, NamedPolicy, Service
from approvals.models.events import SYSTEM
from approvals.models.services import new_webhook_secret
from approvals.problems import NotGranted, suggestion

SECRET_OVERLAP = timedelta(hours=24)

# What the audit trail tells of a service. Its secrets must never be among these.
_SETTINGS = ("is_active", "inline_policies", "scim", "acknowledges", "rate", "max_pending")

_FROM_CODE = "Waypost learns of a new one from WAYPOST_FLOWS when it starts."
_HOW_TO_ADD: dict[str, str] = {
    GrantKind.POLICY: "A new one is added in the admin, or with `loadpolicies`.",
    GrantKind.FLOW: _FROM_CODE,
    GrantKind.ENDPOINT: _FROM_CODE,
}

Wanted = Iterable[tuple[GrantKind, str]]


@transaction.atomic
def add_service(name: str, grants: Wanted = (), *, by: Actor = SYSTEM, **settings: Any) -> Service:
    service = Service(name=name, **settings)
    service.full_clean()
    service.save()
    _add_grants(service, grants)
    refuse_scim_with_more(service, has_grants=service.grants.exists())
    record_added(service, by=by)
    return service


@transaction.atomic
def grant(service: Service, grants: Wanted = (), *, by: Actor = SYSTEM, **settings: Any) -> Service:
    """Add the grants that it lacks, and set the fields that are named. Gives it as it now is."""
    with changing(service, by=by) as service:
        for name, value in settings.items():
            setattr(service, name, value)
        service.full_clean()
        service.save(update_fields=settings)
        _add_grants(service, grants)
        refuse_scim_with_more(service, has_grants=service.grants.exists())
    return service


def refuse_scim_with_more(service: Service, *, has_grants: bool) -> None:
    """Whoever decides who is in a group must have nothing for that group to approve."""
    if not service.scim:
        return
    if has_grants or service.inline_policies:
        raise ValidationError(
            "A service with the grant --scim can have no other grant. "
            "Give the directory a service of its own."
        )
    if service.pk and (
        limits.pending_approvals(service).exists() or limits.pending_runs(service).exists()
    ):
        raise ValidationError(
            f"{service.name} has approvals or runs that have not ended, so it cannot have the "
            "grant --scim. Give the directory a service of its own."
        )


def record_added(service: Service, *, by: Actor) -> None:
    settings = _setup_of(service)
    grants = settings.pop("grants")
    record(EventType.SERVICE_ADDED, service, by, settings=settings, grants=grants)


@contextmanager
def changing(service: Service, *, by: Actor) -> Iterator[Service]:
    """Lock the service, and record how the block changes its stored settings and grants."""
    with transaction.atomic():
        locked = _lock(service)
        before = _setup_of(locked)
        yield locked
        if changes := audit.differences(before, _setup_of(locked)):
            record(EventType.SERVICE_CHANGED, locked, by, changes=changes)


@transaction.atomic
def set_paused(service: Service, is_paused: bool, reason: str, *, by: Actor) -> bool:
    """False if it already was so."""
    unless_so = Service.objects.filter(pk=service.pk).exclude(is_paused=is_paused)
    if not unless_so.update(is_paused=is_paused):
        return False
    type = EventType.SERVICE_PAUSED if is_paused else EventType.SERVICE_RESUMED
    record(type, service, by, comment=reason)
    return True


def require(service: Service, kind: GrantKind, value: str, pointer: str) -> None:
    if value not in service.granted(kind):
        raise NotGranted.at(
            pointer,
            f"The service {service.name!r} may not use the {kind.label.lower()} {value!r}. "
            f"The grant that would allow it is --{kind} {shlex.quote(value)}.",
        )


def warnings(service: Service) -> list[str]:
    """Grants that name nothing. They are not refused, because what they name may come later."""
    said = []
    for grant in Grant.objects.filter(service=service, kind__in=_HOW_TO_ADD):
        known = _names_of(grant.kind)
        if grant.value not in known:
            hint = f"{suggestion(grant.value, known)} " if known else ""
            advice = _HOW_TO_ADD[grant.kind]
            said.append(f"There is no {grant.kind} {grant.value!r} yet. {hint}{advice}")
    return said


def _names_of(kind: str) -> list[str]:
    if kind == GrantKind.POLICY:
        return sorted(NamedPolicy.objects.values_list("name", flat=True))
    # By name, because this app cannot import the one that runs flows.
    versions = apps.get_model("runs", "FlowVersion").objects
    named = versions.filter(is_endpoint=kind == GrantKind.ENDPOINT).values_list("name", flat=True)
    return sorted(set(named))


@transaction.atomic
def rotate_webhook_secret(service: Service, *, by: Actor = SYSTEM) -> str:
    """Both secrets sign for a while, so that the receiver can change over without a gap."""
    service, until = _lock(service), clock.now() + SECRET_OVERLAP
    service.old_webhook_secret, service.old_webhook_secret_until = service.webhook_secret, until
    service.webhook_secret = new_webhook_secret()
    service.save()
    record(EventType.SECRET_ROTATED, service, by, old_secret_until=clock.stamp(until))
    return service.webhook_secret


def record(type: EventType, service: Service, by: Actor, **data: Any) -> None:
    audit.record(Entry(type, by, clock.now(), {"service": service.name, **data}))


def _lock(service: Service) -> Service:
    return Service.objects.select_for_update(no_key=True).get(pk=service.pk)


def _setup_of(service: Service) -> dict[str, Any]:
    """As it is stored, whatever the instance holds."""
    settings = Service.objects.values(*_SETTINGS).get(pk=service.pk)
    return {**settings, "grants": list(map(str, Grant.objects.filter(service=service)))}


def _add_grants(service: Service, grants: Wanted) -> None:
    for kind, value in grants:
        grant = Grant(service=service, kind=kind, value=value)
        try:
            grant.full_clean(validate_constraints=False)
            if not service.grants.filter(kind=kind, value=grant.value).exists():
                grant.validate_constraints()
                grant.save()
        except ValidationError as error:
            raise ValidationError({f"--{kind}": error.messages}) from None
