"""Telling the Slack messages about an approval that they may no longer be true."""

from collections.abc import Collection
from datetime import datetime
from uuid import UUID

from django.db import transaction
from django.db.models import F, Q, QuerySet, Value
from django.db.models.functions import Coalesce

from approvals.models import Notice, SlackMessage
from approvals.work.wakeups import wake


def about(approval_ids: Collection[UUID]) -> QuerySet[SlackMessage]:
    showing = Notice.objects.filter(approval__in=approval_ids, slack_message__isnull=False)
    return SlackMessage.objects.filter(pk__in=showing.values("slack_message"))


@transaction.atomic(savepoint=False)
def outdate(messages: QuerySet[SlackMessage], now: datetime, **changes: object) -> bool:
    """False if there are none. One that is leased, or waits to be tried again, keeps its time."""
    # In order, or two transactions that share some of them could deadlock.
    if not messages.order_by("pk").select_for_update(no_key=True).values_list("pk"):
        return False
    messages.update(changes=F("changes") + 1, due_at=Coalesce("due_at", Value(now)), **changes)
    wake(SlackMessage.queue)
    return True


def erase(approval_ids: Collection[UUID], now: datetime, **emptied: object) -> None:
    """In the transaction that goes on to delete their notices."""
    # A message that is being stored is then either found here, or stored after the commit.
    in_slack = Q(slack_account__isnull=False) | Q(channel__isnull=False)
    notices = Notice.objects.filter(in_slack, approval__in=approval_ids).order_by("pk")
    if notices.select_for_update().values_list("pk"):
        outdate(about(approval_ids), now, **emptied)


def forget(approval_ids: Collection[UUID]) -> None:
    """Before they are pruned. A message that still needs an update is forgotten after it."""
    others = Notice.objects.filter(slack_message__in=about(approval_ids)).exclude(
        approval__in=approval_ids
    )
    about(approval_ids).filter(due_at=None).exclude(pk__in=others.values("slack_message")).delete()
