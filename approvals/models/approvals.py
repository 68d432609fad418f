"""An approval: what was registered, and how far it has got."""

from collections import Counter
from datetime import datetime
from typing import Any
from uuid import uuid4

from django.conf import settings
from django.db import models

# Python 3.11's own has one lock for all instances, which a thread would hold during its query.
from django.utils.functional import cached_property

from approvals import jsontext
from approvals.jsonvalues import same
from approvals.models.events import Actor, Event, EventType
from approvals.models.fields import JSONTextField, unparsed
from approvals.models.people import Person
from approvals.models.services import Service
from approvals.models.votes import Action, Vote
from approvals.policy import schedule
from approvals.policy.definition import Policy
from approvals.policy.names import LONGEST_SHORT_NAME
from approvals.policy.timetable import Slot, timetable
from approvals.problems import Erased
from approvals.work.models import Leased


class Status(models.TextChoices):
    """The only transitions are from pending to each of the others."""

    PENDING = "pending"
    APPROVED = "approved"
    REJECTED = "rejected"
    CHANGES_REQUESTED = "changes_requested"
    EXPIRED = "expired"
    CANCELLED = "cancelled"


_PENDING = models.Q(status="pending")


def hash_of_draft(
    title: str,
    context: str | None,
    attachments: Any,
    draft: Any,
    answers: dict[str, Any],
    after: str | None = None,
) -> str:
    seen = [title, context, draft, answers]
    if attachments:
        seen.append([[each["name"], each["sha256"]] for each in attachments])
    return jsontext.digest([*seen, after] if after else seen)


def with_answers(earlier: dict[str, Any], given: dict[str, Any]) -> dict[str, Any]:
    """The answers after a vote. Null takes an earlier answer away."""
    answers = dict(earlier)
    for name, value in given.items():
        if name not in earlier or not same(value, earlier[name]):
            answers[name] = value
            if value is None and name in earlier:
                del answers[name]
    return answers


class Approval(Leased):
    """Also its own timer: while it is pending, `due_at` is when it is next chased or ends."""

    id = models.UUIDField(primary_key=True, default=uuid4)
    service = models.ForeignKey(Service, models.PROTECT, related_name="approvals", db_index=False)

    # What was registered. Only erasure changes any of it.
    key = models.CharField(max_length=500)
    request_digest = models.CharField(max_length=71)
    run = models.CharField(max_length=500, null=True)
    title = models.CharField(max_length=500)
    context = models.TextField(null=True)
    draft = JSONTextField(null=True, parse="on first use")
    # A `FileBody` for each, or null for none.
    attachments = JSONTextField(null=True)
    editable = JSONTextField(default=False)
    revisable = models.BooleanField(default=False)
    revises = models.OneToOneField("self", models.PROTECT, null=True, related_name="revision")
    form = JSONTextField(null=True)
    metadata = JSONTextField()
    # Null for none.
    subjects = JSONTextField(null=True)
    target = JSONTextField(null=True)
    requested_by = models.CharField(max_length=254, null=True)
    # The username that `requested_by` meant, or that text in lower case if it matched nobody.
    requester = models.CharField(max_length=254, null=True)
    requested_deadline = JSONTextField(null=True)
    # The shorter of the registration's and the policy's.
    valid_for = models.DurationField(null=True)
    # The policy's, where a list can see it.
    claim_for = models.DurationField(null=True)
    policy_name = models.CharField(max_length=150, null=True)
    # A copy of the whole policy, so that editing a named one changes no approval in flight.
    rules = JSONTextField(parse="on each use")
    warnings = JSONTextField()
    created_at = models.DateTimeField()

    status = models.CharField(max_length=20, choices=Status, default=Status.PENDING)
    edited_draft = JSONTextField(null=True, parse="on first use")
    answers = JSONTextField(default=dict)
    draft_hash = models.CharField(max_length=71)
    # The numbers of the stages whose `when` holds for the current draft.
    stages_applying = JSONTextField()
    # The open stage, or the last that was, and the highest of its levels that has opened.
    stage = models.PositiveSmallIntegerField(default=1)
    stage_opened_at = models.DateTimeField()
    level = models.PositiveSmallIntegerField(default=0)
    # By stage, the time at which each of its levels first opened.
    levels_opened = JSONTextField(default=dict)
    remind_at = models.DateTimeField(null=True)
    reminders = models.PositiveSmallIntegerField(default=0)
    # Who it was handed to within the stage, and all who handed it on to get it there.
    # Neither changes who may vote, and the givers mean nothing without an assignee.
    assignee = models.ForeignKey(
        Person, models.PROTECT, null=True, related_name="+", db_index=False
    )
    givers = models.ManyToManyField(Person, related_name="+")
    # Unused. During an upgrade, servers from before `givers` read it until they are restarted.
    assigned_by = models.ForeignKey(
        Person, models.PROTECT, null=True, related_name="+", db_index=False
    )
    # Pending approvals with the same value need the same people, so one can be checked for all.
    seating = models.CharField(max_length=36, default="")
    deadline_at = models.DateTimeField()
    decided_at = models.DateTimeField(null=True)
    # The name of the policy's rule that decided it, if one did.
    rule = models.CharField(max_length=LONGEST_SHORT_NAME, null=True)
    # Written once, as the very bytes that every delivery sends.
    decision_text = models.TextField(null=True)
    erased_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["service", "key"], name="one_approval_for_a_key"),
            models.CheckConstraint(
                condition=(
                    _PENDING & models.Q(due_at__isnull=False, decided_at=None, decision_text=None)
                )
                | (~_PENDING & models.Q(decided_at__isnull=False, decision_text__isnull=False)),
                name="a_timer_or_a_decision",
            ),
        ]
        indexes = [
            models.Index(
                fields=["due_at"], condition=models.Q(due_at__isnull=False), name="approval_due"
            ),
            models.Index(
                fields=["service", "due_at"],
                condition=models.Q(due_at__isnull=False),
                name="approval_in_line",
            ),
            models.Index(fields=["status", "deadline_at"], name="approval_by_deadline"),
            models.Index(
                fields=["decided_at"],
                condition=models.Q(decided_at__isnull=False),
                name="approval_by_decision",
            ),
            models.Index(fields=["created_at"], name="approval_by_age"),
            # These two repeat the status, or SQLite would choose any index that begins with it.
            models.Index(
                fields=["status", "seating"], condition=_PENDING, name="approval_by_seating"
            ),
            models.Index(
                fields=["status", "created_at"], condition=_PENDING, name="approval_waiting"
            ),
            models.Index(
                fields=["status", "deadline_at"],
                condition=_PENDING & models.Q(level__gt=0),
                name="approval_escalated",
            ),
            models.Index(fields=["service", "created_at"], name="approval_of_service"),
            models.Index(fields=["policy_name", "created_at"], name="approval_of_policy"),
            models.Index(
                fields=["rule", "created_at"],
                condition=models.Q(rule__isnull=False),
                name="approval_of_rule",
            ),
            models.Index(
                fields=["created_at"],
                condition=models.Q(edited_draft__isnull=False),
                name="approval_edited",
            ),
            models.Index(
                fields=["service", "status", "created_at"],
                condition=_PENDING,
                name="approval_pending_of_service",
            ),
            models.Index(
                fields=["run", "created_at"],
                condition=models.Q(run__isnull=False),
                name="approval_of_run_by_age",
            ),
        ]

    def __str__(self) -> str:
        return self.shown_title

    def get_absolute_url(self) -> str:
        return f"/approvals/{self.id.hex}"

    @property
    def url(self) -> str:
        return f"{settings.WAYPOST_URL}{self.get_absolute_url()}"

    @property
    def shown_title(self) -> str:
        """Only erasure leaves a title blank, so a narrow query needs no other column for this."""
        return self.title or "Erased approval"

    @property
    def is_pending(self) -> bool:
        return self.status == Status.PENDING

    @property
    def valid_until(self) -> datetime | None:
        """The last moment at which it can be redeemed, if it is approved and has a limit."""
        if self.valid_for and self.decided_at and self.status == Status.APPROVED:
            return self.decided_at + self.valid_for
        return None

    @property
    def current_draft(self) -> Any:
        return self.edited_draft or self.draft

    @property
    def unparsed_draft(self) -> Any:
        """The current one."""
        return unparsed(self, "edited_draft") or unparsed(self, "draft")

    def hash_of_draft(self, after: str | None = None) -> str:
        fixed = (self.title, self.context, self.attachments)
        return hash_of_draft(*fixed, self.current_draft, self.answers, after)

    @property
    def erasure(self) -> Event | None:
        """Who erased it, and why."""
        return self.events.filter(type=EventType.ERASED).first() if self.erased_at else None

    def refuse_if_erased(self) -> None:
        if self.erased_at:
            raise Erased.since(self.erased_at, f"approval {self.id.hex}")

    def end_claims(self) -> None:
        """Under its lock, when its open stage closes."""
        if self.claim_for:
            self.claims.all().delete()
            self.asks.exclude(take_by=None).update(take_by=None)

    @property
    def decision(self) -> Any:
        return jsontext.loads(self.decision_text) if self.decision_text else None

    @property
    def policy_actor(self) -> Actor:
        name = self.policy_name or "inline"
        return Actor("policy", name, name)

    @property
    def policy(self) -> Policy:
        return Policy.stored(unparsed(self, "rules"))

    @property
    def levels(self) -> list[schedule.Level]:
        """Of the open stage."""
        return schedule.levels(self.policy, self.stage_opened_at, self.deadline_at, self.stage)

    @property
    def timetable(self) -> list[Slot]:
        return list(timetable(self.policy, self.stages_applying, self.levels_opened, self.levels))

    @cached_property
    def cast_votes(self) -> list[Vote]:
        """Voided ones too. Read them under its lock, or in the snapshot that it was read in."""
        # Where any vote would have ended it, a pending one costs no query.
        is_unvoted = self.policy.takes_one_vote if self.is_pending else self.rule
        return [] if self._state.adding or is_unvoted else list(self.votes.all())

    @property
    def knows_its_votes(self) -> bool:
        """Whether `cast_votes` is sure to fit this copy of the row, however old the copy is."""
        return "cast_votes" in vars(self) or not self.is_pending or self.policy.takes_one_vote

    @property
    def standing_votes(self) -> list[Vote]:
        return [vote for vote in self.cast_votes if vote.voided_at is None]

    @property
    def used_up(self) -> set[str]:
        """The usernames of those who have voted, or have been voted for."""
        return {username for vote in self.standing_votes for username in vote.uses_up}

    @property
    def still_needed(self) -> dict[int, int]:
        """How many more approvals each stage needs, in order, for those that need any."""
        given = Counter(vote.stage for vote in self.standing_votes if vote.action == Action.APPROVE)
        short = {
            stage: self.policy.stage(stage).quorum - given[stage] for stage in self.stages_applying
        }
        return {stage: count for stage, count in short.items() if count > 0}

    @property
    def stages_ahead(self) -> list[int]:
        """The later stages that have yet to agree. Silence approves only if there is none."""
        return [stage for stage in self.still_needed if stage > self.stage]
