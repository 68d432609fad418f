"""Keeping the messages that were posted true. No update is given up while it could succeed."""

import logging
from datetime import datetime, timedelta

from django.db.models import Q, QuerySet

from approvals import clock
from approvals.models import SlackMessage
from approvals.notices import sending
from approvals.notices.sending import HEALTHY, Failure
from approvals.slack import api, messages
from approvals.slack.api import Trouble
from approvals.snapshots import snapshot
from approvals.work import leases
from approvals.work.models import RETIRED
from approvals.work.queues import Queue

logger = logging.getLogger(__name__)

_OUT_OF_REACH = (
    *("message_not_found", "channel_not_found", "is_inactive", "is_archived"),
    *("cant_update_message", "edit_window_closed"),
)
_PROMPT = timedelta(seconds=3)


class Updates(Queue[SlackMessage, Failure | None]):
    name = SlackMessage.queue
    capacity = 4
    slack_seconds = 2

    def rows(self) -> QuerySet[SlackMessage]:
        return SlackMessage.objects.select_related("account__person")

    def is_resting(self, now: datetime) -> bool:
        return bool(api.wait_for(api.UPDATE, now))

    def perform(self, row: SlackMessage) -> Failure | None:
        with snapshot():
            row.listed = sending.read(row.notices.all())
            content = messages.content_of(row, row.listed, clock.now())
        if content.fingerprint == row.shown:
            return None
        try:
            api.call(api.UPDATE, channel=row.conversation, ts=row.ts, **content.arguments)
        except Trouble as trouble:
            if messages.drop_draft(row, trouble):
                return self.perform(row)
            if trouble.code not in _OUT_OF_REACH:
                return trouble.failure
            logger.warning("%s is left as it is. %s", row, trouble)
        row.shown = content.fingerprint
        return None

    def outcome_of_fault(self, row: SlackMessage, error: BaseException) -> Failure:
        return Failure(f"Waypost failed while updating a message, with {type(error).__name__}.")

    def settle(self, row: SlackMessage, outcome: Failure | None) -> None:
        held, now = leases.held(row), clock.now()
        if outcome:
            # The update may have arrived, so what the message says is not known.
            held.update(**RETIRED | sending.after_failure(row, outcome, now), shown="")
            return
        unchanged, done = held.filter(changes=row.changes), RETIRED | HEALTHY | {"shown": row.shown}
        if not row.listed:
            held.delete()
        elif not unchanged.update(**done):
            held.update(**done | {"due_at": now})


def failing() -> QuerySet[SlackMessage]:
    """Longest first."""
    due = SlackMessage.objects.filter(due_at__isnull=False)
    return due.filter(failing_since__isnull=False).order_by("failing_since")


def are_prompt() -> bool:
    """Whether a message that is outdated now will be updated in a moment."""
    is_held_up = Q(due_at__lt=clock.now() - _PROMPT) | Q(failing_since__isnull=False)
    return not SlackMessage.objects.filter(is_held_up, due_at__isnull=False).exists()
