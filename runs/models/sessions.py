"""The ADK sessions of agent steps. ADK's objects are kept as JSON, so this needs no ADK."""

import json
from typing import Any

from django.db import models

from approvals.models.fields import JSONTextField
from runs.models.checkpoints import StoredCheckpoint

# The key in a session's state under which its artifacts are noted.
ARTIFACTS = "waypost_artifacts"


class StoredSession(models.Model):
    # A session goes when its run does.
    checkpoint = models.ForeignKey(StoredCheckpoint, models.CASCADE, related_name="sessions")
    app_name = models.TextField()
    user_id = models.TextField()
    session_id = models.TextField()
    state = models.TextField(default="{}")
    tokens = JSONTextField(default=dict)
    event_count = models.PositiveIntegerField(default=0)
    updated_at = models.DateTimeField()

    class Meta:
        verbose_name = "session"
        constraints = [
            models.UniqueConstraint(
                fields=["app_name", "user_id", "session_id"], name="one_session_for_an_id"
            )
        ]

    def __str__(self) -> str:
        return self.session_id


class SessionEvent(models.Model):
    session = models.ForeignKey(
        StoredSession, models.CASCADE, related_name="events", db_index=False
    )
    # Events are ordered by this, since the clocks of two workers may disagree.
    sequence = models.PositiveIntegerField()
    body = models.TextField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["session", "sequence"], name="one_event_for_a_place")
        ]

    def __str__(self) -> str:
        return f"Event {self.sequence}"


class SharedState(models.Model):
    """One `app:` or `user:` key. A row each, so that two sessions never undo each other's keys."""

    app_name = models.TextField()
    # Empty for an `app:` key.
    user_id = models.TextField()
    key = models.TextField()
    value = models.TextField()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["app_name", "user_id", "key"], name="one_value_for_a_shared_key"
            )
        ]

    def __str__(self) -> str:
        return self.key


class ToolResult(models.Model):
    """A tool call that has finished. ADK stores its event only once the whole batch has."""

    session = models.ForeignKey(
        StoredSession, models.CASCADE, related_name="tool_results", db_index=False
    )
    call_id = models.TextField()
    body = models.TextField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["session", "call_id"], name="one_result_for_a_call")
        ]

    def __str__(self) -> str:
        return self.call_id


def artifacts_in(session: models.QuerySet[StoredSession]) -> dict[str, list[dict[str, Any]]]:
    """By name, a note of each version, oldest first."""
    state = session.values_list("state", flat=True).first()
    return dict(json.loads(state or "{}").get(ARTIFACTS, {}))
