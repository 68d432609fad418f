"""The planner's checkpoints as rows. `runs.planner.checkpoints.Checkpoint` explains the fields."""

from dataclasses import fields
from operator import attrgetter
from typing import Self

from django.db import models

from approvals.models.fields import JSONTextField
from approvals.work.models import Leased
from runs.models.runs import FlowVersion, Run
from runs.planner.checkpoints import Checkpoint

PLANNED_FIELDS = [field.name for field in fields(Checkpoint)]
_read_planned = attrgetter(*PLANNED_FIELDS)


class StoredCheckpoint(Leased):
    run = models.ForeignKey(Run, models.CASCADE, related_name="checkpoints", db_index=False)
    # The run's, repeated here so that a worker can lease by it without a join.
    flow = models.ForeignKey(FlowVersion, models.PROTECT, related_name="+", db_index=False)
    # The run's too. It is 0 in rows that an earlier release stored.
    service_id = models.BigIntegerField(default=0, db_default=0)
    path = models.TextField()
    kind = models.CharField(max_length=20)
    status = models.CharField(max_length=20)
    name = models.CharField(max_length=80)
    scope = models.TextField()
    iteration = models.PositiveIntegerField()
    began = models.BigIntegerField()
    ended = models.BigIntegerField(null=True)
    published = models.BigIntegerField(null=True)
    began_at = models.DateTimeField(null=True)
    ended_at = models.DateTimeField(null=True)
    stuck_at = models.DateTimeField(null=True)
    worked_ms = models.BigIntegerField()
    limit_ms = models.BigIntegerField(null=True)
    attempts = models.PositiveIntegerField()
    # `runs.engine.attempt_log` writes and reads these two.
    attempt_starts = models.TextField(default="")
    attempt_endings = JSONTextField(default=list)
    failures = models.PositiveIntegerField()
    tokens = JSONTextField(null=True)
    result = JSONTextField(null=True, parse="on first use")
    error = models.TextField(null=True)
    unfinished = models.TextField(null=True)
    has_effect = models.BooleanField()
    unwinding = models.TextField(null=True)
    approvals = JSONTextField()
    gates = JSONTextField()
    total = models.PositiveIntegerField()
    started = models.PositiveIntegerField()
    succeeded = models.PositiveIntegerField()
    failed = models.PositiveIntegerField()
    item = JSONTextField(null=True)
    escalated = models.BooleanField()
    unapproved = models.BooleanField()

    class Meta:
        verbose_name = "checkpoint"
        constraints = [
            models.UniqueConstraint(fields=["run", "path"], name="one_checkpoint_for_a_path")
        ]
        indexes = [
            models.Index(
                fields=["status", "due_at"],
                condition=models.Q(due_at__isnull=False),
                name="checkpoint_due",
            ),
            models.Index(
                fields=["service_id", "status", "flow", "due_at"],
                condition=models.Q(due_at__isnull=False),
                name="checkpoint_in_line",
            ),
            models.Index(fields=["run", "status"], name="checkpoint_by_status"),
            models.Index(
                fields=["stuck_at"], condition=models.Q(status="stuck"), name="checkpoint_stuck"
            ),
            models.Index(
                fields=["run", "name", "scope", "published"],
                condition=models.Q(published__isnull=False),
                name="checkpoint_in_state",
            ),
            models.Index(
                fields=["run", "ended"],
                condition=models.Q(has_effect=True),
                name="checkpoint_with_effect",
            ),
        ]

    def __str__(self) -> str:
        return self.path

    @classmethod
    def of(cls, run: Run, checkpoint: Checkpoint) -> Self:
        owners = {"run_id": run.pk, "flow_id": run.flow_id, "service_id": run.service_id}
        return cls(**owners, **vars(checkpoint))

    def as_planned(self) -> Checkpoint:
        return Checkpoint(*_read_planned(self))
