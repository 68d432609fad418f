"""People, and the groups by which policies ask for them."""

from typing import Any, ClassVar

from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.core.exceptions import ValidationError
from django.db import models
from django.db.models.functions import Lower
from django.utils.crypto import salted_hmac

from approvals import clock
from approvals.documents import fold
from approvals.models.events import Actor
from approvals.models.fields import NameField
from approvals.sql import HotModel


class Role(models.TextChoices):
    """What a person may do in the admin. Each role reads every approval; none grants a vote."""

    ADMIN = "admin"
    OPERATOR = "operator"
    AUDITOR = "auditor"


class NoticesBy(models.TextChoices):
    """Where a person wants to be told. Mail stands in for a Slack that has no account of theirs."""

    BOTH = "both", "Mail and Slack"
    MAIL = "mail", "Mail"
    SLACK = "slack", "Slack"


_OPERATOR_PERMISSIONS = {
    "approvals.add_reviewers",
    "approvals.retry_delivery",
    "approvals.pause_service",
    "runs.mend_stuck",
    "runs.steer_run",
    "approvals.add_channel",
    "approvals.change_channel",
    "approvals.retry_notices",
}


class Group(models.Model):
    name = NameField(help_text="A policy asks this group's members with group:NAME.")
    # The provider's names or ids, one on each line. With any, the groups claim manages this group.
    provider_groups = models.TextField(
        "groups at the provider", blank=True, default="", db_default=""
    )

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name


class PersonManager(BaseUserManager["Person"]):
    def get_by_natural_key(self, username: str | None) -> "Person":
        return self.get(username=fold(username))

    def lock(self, wanted: models.Q) -> list["Person"]:
        """In order of id. A transaction takes all the people that it needs in one call, so that
        no two can wait for each other.
        """
        return list(self.filter(wanted).order_by("pk").select_for_update(no_key=True))

    def create_user(
        self, username: str, email: str, password: str | None = None, **fields: Any
    ) -> "Person":
        person = self.model(username=username, email=email, **fields)
        person.set_password(password)
        person.full_clean()
        person.save()
        return person

    def create_superuser(
        self, username: str, email: str, password: str | None = None, **fields: Any
    ) -> "Person":
        return self.create_user(username, email, password, role=Role.ADMIN, **fields)


class Person(HotModel, AbstractBaseUser):
    """Never deleted or renamed, so that a username in the audit trail means one person for good."""

    username = NameField(help_text="Names this person in decisions. It can never be changed.")
    email = models.EmailField(unique=True)
    name = models.CharField(max_length=150, blank=True)
    role = models.CharField(
        max_length=20,
        choices=Role,
        blank=True,
        help_text="Every role reads all approvals. Operators also retry deliveries and set chat "
        "channels, and admins also manage people and services. No role grants a vote.",
    )
    groups = models.ManyToManyField(Group, blank=True, related_name="members")
    is_active = models.BooleanField("active", default=True)
    deactivated_at = models.DateTimeField(null=True, editable=False)
    created_at = models.DateTimeField(default=clock.now, editable=False)
    # Each password link is made for one value of this, so raising it ends the earlier ones.
    password_link_number = models.PositiveIntegerField(default=0, db_default=0, editable=False)
    time_zone = models.CharField(
        max_length=64,
        blank=True,
        help_text="Such as Europe/Paris. Blank means the browser's on pages, and UTC in mail.",
    )
    notices_by = models.CharField(
        max_length=10, choices=NoticesBy, default=NoticesBy.BOTH, db_default=NoticesBy.BOTH
    )
    # These three hold for Slack too.
    mail_when_asked = models.BooleanField(default=True)  # escalations and hand-overs too
    mail_reminders = models.BooleanField(default=True)
    mail_when_ended = models.BooleanField(default=True)

    objects: ClassVar[PersonManager] = PersonManager()

    USERNAME_FIELD = "username"
    EMAIL_FIELD = "email"
    REQUIRED_FIELDS = ["email"]

    class Meta:
        verbose_name_plural = "people"
        constraints = [models.UniqueConstraint(Lower("email"), name="one_person_for_an_email")]

    def __str__(self) -> str:
        return self.name or self.username

    def clean_fields(self, exclude: Any = None) -> None:
        self.email = fold(self.email)
        super().clean_fields(exclude)

    def clean(self) -> None:
        # A policy or a `requested_by` may use either, so each must point to one person.
        others = Person.objects.exclude(pk=self.pk)
        if others.filter(models.Q(email=self.username) | models.Q(username=self.email)).exists():
            raise ValidationError("One person's username cannot be another's email address.")

    @property
    def actor(self) -> Actor:
        return Actor("user", self.username, str(self), self.email)

    @property
    def is_staff(self) -> bool:
        return bool(self.role)

    def has_module_perms(self, app_label: str) -> bool:
        return self.is_active and self.is_staff

    def has_perm(self, permission: str, obj: object = None) -> bool:
        if not (self.is_active and self.is_staff):
            return False
        if self.role == Role.OPERATOR and permission in _OPERATOR_PERMISSIONS:
            return True
        return self.role == Role.ADMIN or permission.startswith(("approvals.view_", "runs.view_"))

    def get_session_auth_hash(self) -> str:
        """Changes on deactivation too, so that reactivating a person revives no old sign-in."""
        state = f"{super().get_session_auth_hash()} {self.deactivated_at}"
        return salted_hmac("waypost.sign-in", state, algorithm="sha256").hexdigest()


class FormerAccount(models.Model):
    """A company account that was once linked to a person. No second person is created for it."""

    issuer = models.CharField(max_length=200)
    uid = models.CharField(max_length=191)
    person = models.ForeignKey(Person, models.PROTECT, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["issuer", "uid"], name="one_former_account")]

    def __str__(self) -> str:
        return f"An account at {self.issuer}"
