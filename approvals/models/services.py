"""Services, which register approvals, and what each has been granted."""

import base64
import re
import secrets
from collections.abc import Callable
from datetime import datetime
from typing import Any

from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator, validate_email
from django.db import models
from django.utils.functional import cached_property

from approvals import clock, jsontext, sql
from approvals.documents import fold
from approvals.models.events import Actor
from approvals.models.fields import NameField
from approvals.origins import read_origin
from approvals.policy.names import read_name
from approvals.problems import quoted

HIGHEST_LIMIT = 1_000_000_000
_LIMIT_RANGE = [MinValueValidator(1), MaxValueValidator(HIGHEST_LIMIT)]


def new_webhook_secret() -> str:
    return "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode()


class GrantKind(models.TextChoices):
    """Each value is also the option of `waypost addservice` that grants it."""

    POLICY = "policy"
    WORKFLOWS_PROJECT = "workflows-project"
    WEBHOOK_ORIGIN = "webhook-origin"
    GOOGLE_ACCOUNT = "google-account"
    TEMPORAL_NAMESPACE = "temporal-namespace"
    FLOW = "flow"
    ENDPOINT = "endpoint"


class Service(sql.HotModel):
    name = NameField(help_text="Names this service in the audit trail. It can never be changed.")
    inline_policies = models.BooleanField(
        default=False, help_text="May send a policy of its own, and so choose its reviewers."
    )
    scim = models.BooleanField(
        "SCIM",
        default=False,
        db_default=False,
        help_text="Is your company's directory, and manages people and groups at /scim/v2. "
        "That is as strong as an admin, so it can do nothing else and have no other grant.",
    )
    acknowledges = models.BooleanField(
        default=False,
        help_text="Calls /ack once it has acted on a decision. "
        "One that it has not acknowledged after ten minutes is shown as stuck.",
    )
    is_active = models.BooleanField(
        "active",
        default=True,
        help_text="An inactive service cannot call the API. Its approvals carry on.",
    )
    rate = models.PositiveIntegerField(
        null=True,
        blank=True,
        validators=_LIMIT_RANGE,
        help_text="The most registrations and run starts in a minute. Blank means no limit.",
    )
    max_pending = models.PositiveIntegerField(
        null=True,
        blank=True,
        validators=_LIMIT_RANGE,
        help_text="The most approvals and runs, together, that have not ended. "
        "Blank means no limit.",
    )
    is_paused = models.BooleanField("paused", default=False, db_default=False, editable=False)
    # Pruning or erasure has taken a key of its away. Spares the others a query for each new key.
    has_been_pruned = models.BooleanField(default=False, editable=False)
    # Kept as they are, unlike tokens, because signing needs them.
    webhook_secret = models.CharField(max_length=100, default=new_webhook_secret, editable=False)
    old_webhook_secret = models.CharField(max_length=100, default="", editable=False)
    old_webhook_secret_until = models.DateTimeField(null=True, editable=False)
    created_at = models.DateTimeField(default=clock.now, editable=False)

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    @property
    def actor(self) -> Actor:
        return Actor("service", self.name, self.name)

    @property
    def has_limits(self) -> bool:
        return bool(self.rate or self.max_pending)

    def granted(self, kind: GrantKind) -> list[str]:
        """The values granted, oldest first."""
        return [value for _, each, value in self._grants if each == kind]

    def know_grants(self, selected: str | None) -> None:
        """Take what `ServiceWithGrants.GRANTS` selected, so that `granted` needs no query."""
        self._grants = sorted(jsontext.loads(selected or "[]"))

    def signing_secrets(self, now: datetime) -> list[str]:
        if self.old_webhook_secret_until and now < self.old_webhook_secret_until:
            return [self.webhook_secret, self.old_webhook_secret]
        return [self.webhook_secret]

    @cached_property
    def _grants(self) -> list[tuple[int, str, str]]:
        return [(grant.pk, grant.kind, grant.value) for grant in self.grants.all()]


class Grant(models.Model):
    service = models.ForeignKey(Service, models.CASCADE, related_name="grants")
    kind = models.CharField(max_length=30, choices=GrantKind)
    value = models.CharField(max_length=300)

    class Meta:
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(fields=["service", "kind", "value"], name="one_of_each_grant"),
            models.UniqueConstraint(
                fields=["value"],
                condition=models.Q(kind="google-account"),
                name="one_service_for_a_google_account",
                violation_error_message="This Google account already signs in as a service.",
            ),
        ]

    def __str__(self) -> str:
        return f"--{self.kind} {self.value}"

    def clean(self) -> None:
        try:
            self.value = _READERS.get(self.kind, str)(self.value.strip())
        except ValueError as error:
            raise ValidationError({"value": str(error)}) from None


class ServiceWithGrants(sql.Instance):
    """A service in a `sql.Select`, with its grants, so that `granted` needs no query."""

    GRANTS = """(
        SELECT CAST(json_agg(json_build_array(id, kind, value)) AS TEXT)
        FROM approvals_grant WHERE service_id = approvals_service.id
    )"""

    def __init__(self) -> None:
        super().__init__(Service)
        self.columns.append(self.GRANTS)

    def read(self, values: list[Any], connection: Any) -> Service | None:
        grants = values.pop()
        service: Service | None = super().read(values, connection)
        if service:
            service.know_grants(grants)
        return service


def _read_project_number(text: str) -> str:
    if not re.fullmatch("[0-9]+", text):
        raise ValueError(
            f"{quoted(text)} is not a project number. Callback URLs carry the number, not the id: "
            "gcloud projects describe ID --format='value(projectNumber)'"
        )
    return text


def _read_email(text: str) -> str:
    validate_email(text)
    return str(fold(text))


_READERS: dict[str, Callable[[str], str]] = {
    GrantKind.POLICY.value: read_name,
    GrantKind.FLOW.value: read_name,
    GrantKind.ENDPOINT.value: read_name,
    GrantKind.WORKFLOWS_PROJECT.value: _read_project_number,
    GrantKind.WEBHOOK_ORIGIN.value: read_origin,
    GrantKind.GOOGLE_ACCOUNT.value: _read_email,
}
