"""The audit trail."""

from dataclasses import dataclass
from typing import Any, Literal, NoReturn

from django.db import models

from approvals.models.fields import JSONTextField
from approvals.sql import HotModel


@dataclass(frozen=True)
class Actor:
    """Who did something, as they were at that moment."""

    type: Literal["user", "policy", "service", "system"]
    id: str
    name: str
    email: str = ""

    def as_json(self) -> dict[str, str]:
        return dict(vars(self))


SYSTEM = Actor("system", "waypost", "Waypost")


class EventType(models.TextChoices):
    REGISTERED = "approval.registered"
    ESCALATED = "approval.escalated"
    STAGE_OPENED = "approval.stage_opened"
    REMINDED = "approval.reminded"
    REASSIGNED = "approval.reassigned"
    CLAIMED = "approval.claimed"
    RELEASED = "approval.released"
    EXTENDED = "approval.extended"
    COMMENTED = "approval.commented"
    EDITED = "approval.edited"
    VOTED = "approval.voted"
    DECIDED = "approval.decided"
    CHECKED = "approval.checked"
    REDEEMED = "approval.redeemed"
    ERASED = "approval.erased"
    USE_HANDLED = "approval.use_handled"
    FILES_CHECKED = "approval.files_checked"
    FAILED = "delivery.failed"
    DELIVERED = "delivery.delivered"
    GAVE_UP = "delivery.gave_up"
    RETRIED = "delivery.retried"
    ACKNOWLEDGED = "delivery.acknowledged"
    HANDLED = "delivery.handled"
    NOTICES_RETRIED = "notices.retried"
    POLICY_ADDED = "policy.added"
    POLICY_CHANGED = "policy.changed"
    RULE_PAUSED = "rule.paused"
    RULE_RESUMED = "rule.resumed"
    RUN_RETRIED = "run.retried"
    RUN_CANCELLED = "run.cancelled"
    RUN_UNDONE_BY_HAND = "run.undone_by_hand"
    RUN_HANDLED = "run.handled"
    RUN_ERASED = "run.erased"
    PRUNED = "log.pruned"
    LOG_RESTARTED = "log.restarted"
    PERSON_ADDED = "person.added"
    PERSON_CHANGED = "person.changed"
    PERSON_DEACTIVATED = "person.deactivated"
    PERSON_REACTIVATED = "person.reactivated"
    PERSON_LINKED = "person.linked"
    PERSON_UNLINKED = "person.unlinked"
    SLACK_LINKED = "person.slack_linked"
    SLACK_UNLINKED = "person.slack_unlinked"
    PASSWORD_LINK_MADE = "password.link_made"
    PASSWORD_SET = "password.set"
    GROUP_ADDED = "group.added"
    GROUP_MAPPED = "group.mapped"
    MEMBER_ADDED = "group.member_added"
    MEMBER_REMOVED = "group.member_removed"
    DIRECTORY_PERSON_ADDED = "directory.person_added"
    DIRECTORY_PERSON_CHANGED = "directory.person_changed"
    DIRECTORY_PERSON_DELETED = "directory.person_deleted"
    DIRECTORY_GROUP_ADDED = "directory.group_added"
    DIRECTORY_GROUP_CHANGED = "directory.group_changed"
    DIRECTORY_GROUP_DELETED = "directory.group_deleted"
    CHANNEL_ADDED = "channel.added"
    CHANNEL_CHANGED = "channel.changed"
    ABSENCE_ADDED = "absence.added"
    ABSENCE_ENDED = "absence.ended"
    TOKEN_ISSUED = "token.issued"
    TOKEN_REVOKED = "token.revoked"
    SERVICE_ADDED = "service.added"
    SERVICE_CHANGED = "service.changed"
    SERVICE_PAUSED = "service.paused"
    SERVICE_RESUMED = "service.resumed"
    SECRET_ROTATED = "service.secret_rotated"
    PENDING_CANCELLED = "service.pending_cancelled"


def _refuse(*args: Any, **kwargs: Any) -> NoReturn:
    raise TypeError("Only `approvals.audit.record` adds an event, and nothing changes one.")


class EventQuerySet(models.QuerySet["Event"]):
    bulk_create = bulk_update = update = _refuse


class Event(HotModel):
    """Append-only, and committed with the change that it records.

    Only `approvals.audit.removals` deletes one, or takes its content away.
    """

    approval = models.ForeignKey("Approval", models.PROTECT, null=True, related_name="events")
    # In place of an approval, for what an operator did to a local run.
    run_id = models.UUIDField(null=True)
    type = models.CharField(max_length=50)
    at = models.DateTimeField()
    actor = JSONTextField()
    data = JSONTextField(parse="on each use")

    objects = EventQuerySet.as_manager()

    class Meta:
        ordering = ["id"]
        indexes = [
            models.Index(fields=["at"], name="event_by_time"),
            models.Index(
                fields=["run_id"], condition=models.Q(run_id__isnull=False), name="event_of_run"
            ),
        ]

    def __str__(self) -> str:
        return self.type

    save = _refuse
