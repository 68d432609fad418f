"""A run, the version of the flow that it is pinned to, and what has been sent to it."""

from dataclasses import fields
from uuid import uuid4

from django.conf import settings
from django.db import models

from approvals import jsontext
from approvals.models import Approval, Event, EventType, Service
from approvals.models.fields import JSONTextField
from approvals.models.subjects import SubjectLink
from approvals.problems import Erased
from runs.planner.checkpoints import Progress, RunStatus

PROGRESS_FIELDS = [field.name for field in fields(Progress)]


class FlowVersion(models.Model):
    name = models.CharField(max_length=80)
    version = models.PositiveIntegerField()
    is_endpoint = models.BooleanField()
    fingerprint = models.CharField(max_length=71)
    outline = JSONTextField()
    # When a worker that has this version's code last said so.
    seen_at = models.DateTimeField()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["name", "version", "is_endpoint"], name="one_shape_for_a_version"
            )
        ]

    def __str__(self) -> str:
        return f"endpoint {self.name}" if self.is_endpoint else f"{self.name} v{self.version}"


def execution_name(execution_id: str) -> str:
    """An `executionId` is any text. One that no index can hold goes by its digest."""
    fits = len(execution_id) <= 500 and "\0" not in execution_id
    return execution_id if fits else jsontext.digest(execution_id)


class Run(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid4)
    service = models.ForeignKey(Service, models.PROTECT, related_name="runs", db_index=False)
    flow = models.ForeignKey(FlowVersion, models.PROTECT, related_name="runs", db_index=False)
    key = models.CharField(max_length=500)
    request_digest = models.CharField(max_length=71)
    input = JSONTextField(null=True, parse="on first use")
    # Null for none.
    subjects = JSONTextField(null=True)
    created_at = models.DateTimeField()
    erased_at = models.DateTimeField(null=True)

    # Only for a call to the step endpoint, whose keys are apart from those of flows.
    endpoint = models.CharField(max_length=80, default="")
    # What the execution's approvals have as their `run`: see `execution_name`.
    execution = models.CharField(max_length=500, null=True)
    call = JSONTextField(null=True)
    approval = models.ForeignKey(Approval, models.PROTECT, null=True, related_name="+")

    # The planner's `Progress`.
    status = models.CharField(max_length=20, default=RunStatus.RUNNING.value)
    outcome = models.CharField(max_length=20, null=True)
    error = models.TextField(null=True)
    sequence = models.BigIntegerField(default=0)
    is_unwinding = models.BooleanField(default=False)
    not_undone = models.TextField(null=True)
    ended_at = models.DateTimeField(null=True)

    # Each `Milestone` that the metrics have yet to count, with its name and its time.
    uncounted = JSONTextField(null=True, editable=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["service", "endpoint", "key"], name="one_run_for_a_key"
            ),
            models.CheckConstraint(
                condition=models.Q(ended_at=None) | models.Q(status=models.F("outcome")),
                name="an_ended_run_has_its_outcome",
            ),
        ]
        indexes = [
            models.Index(fields=["flow", "status"], name="run_by_status"),
            models.Index(fields=["created_at"], name="run_by_age"),
            models.Index(fields=["service", "created_at"], name="run_of_service"),
            models.Index(fields=["flow", "created_at"], name="run_of_flow"),
            models.Index(
                fields=["service", "ended_at"],
                condition=models.Q(ended_at=None),
                name="run_unended_of_service",
            ),
            models.Index(
                fields=["ended_at"],
                condition=models.Q(ended_at__isnull=False),
                name="run_by_ending",
            ),
            models.Index(
                fields=["execution", "service"],
                condition=models.Q(execution__isnull=False),
                name="run_of_execution",
            ),
            models.Index(
                fields=["ended_at"], condition=models.Q(status="failed"), name="run_by_failure"
            ),
            models.Index(
                fields=["created_at"],
                condition=models.Q(not_undone__isnull=False),
                name="run_not_undone",
            ),
            models.Index(
                fields=["created_at"], condition=models.Q(status="waiting"), name="run_waiting"
            ),
            models.Index(
                fields=["created_at"],
                condition=models.Q(uncounted__isnull=False),
                name="run_uncounted",
            ),
        ]

    def __str__(self) -> str:
        return f"{self.flow.name}: {self.execution or self.key}"

    def get_absolute_url(self) -> str:
        return f"/runs/{self.id.hex}"

    @property
    def erasure(self) -> Event | None:
        """Who erased it, and why."""
        erasures = Event.objects.filter(run_id=self.id, type=EventType.RUN_ERASED)
        return erasures.first() if self.erased_at else None

    @property
    def keys(self) -> str:
        """Names the set within which its key is unique."""
        return f"runs/{self.endpoint}"

    @property
    def url(self) -> str:
        return f"{settings.WAYPOST_URL}{self.get_absolute_url()}"

    def as_planned(self) -> Progress:
        return Progress(**{name: getattr(self, name) for name in PROGRESS_FIELDS})

    def refuse_if_erased(self) -> None:
        if self.erased_at:
            raise Erased.since(self.erased_at, f"run {self.id.hex}")


class RunSubject(SubjectLink):
    run = models.ForeignKey(Run, models.CASCADE, related_name="+")

    class Meta:
        indexes = [models.Index(fields=["subject"], name="run_by_subject")]


class SentSignal(models.Model):
    run = models.ForeignKey(Run, models.CASCADE, related_name="signals", db_index=False)
    name = models.CharField(max_length=80)
    key = models.CharField(max_length=500)
    data = JSONTextField(null=True)
    sent_at = models.DateTimeField()
    read_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["run", "name", "key"], name="one_signal_for_a_key")
        ]
        indexes = [
            models.Index(
                fields=["run", "name", "id"], condition=models.Q(read_at=None), name="signal_unread"
            )
        ]

    def __str__(self) -> str:
        return self.name


class EndpointTally(models.Model):
    """How an endpoint has been called. Its row is also the lock under which a call is admitted."""

    endpoint = models.CharField(primary_key=True, max_length=80)
    first_calls = models.BigIntegerField(default=0)
    retries = models.BigIntegerField(default=0, help_text="Calls that continued after a 503.")
    replays = models.BigIntegerField(default=0, help_text="Repeats of a finished step.")
    conflicts = models.BigIntegerField(default=0, help_text="Repeats answered with 409.")

    class Meta:
        verbose_name = "endpoint"

    def __str__(self) -> str:
        return self.endpoint
