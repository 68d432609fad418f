"""The Slack app: its direct messages, their updates, and the way by which clicks come back."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime

from django.conf import settings

from approvals.models import Heartbeat, SlackMessage
from approvals.notices import failures
from approvals.slack import socket_mode, updates
from waypost.operations.diagnosis.background import patience, unless_writes_fail
from waypost.operations.diagnosis.causes import MOST, Cause, Finding, Remedy


def _no_way_in(now: datetime) -> Iterator[Finding]:
    if not (settings.WAYPOST_SLACK_SIGNING_SECRET or settings.WAYPOST_SLACK_APP_TOKEN):
        detail = "Neither WAYPOST_SLACK_APP_TOKEN nor WAYPOST_SLACK_SIGNING_SECRET is set."
        yield Finding("slack", "clicks", "Clicks", detail, None)


def _disconnected(now: datetime) -> Iterator[Finding]:
    if not settings.WAYPOST_SLACK_APP_TOKEN:
        return
    # An installation that has never been started is not in trouble.
    if not (heard := Heartbeat.objects.in_bulk()):
        return
    connected, failure = heard.get(socket_mode.HEARTBEAT), heard.get(socket_mode.LAST_FAILURE)
    since = min(connected.at, now) if connected else None
    if connected and abs(now - connected.at) <= patience():
        return
    if failure and (since is None or failure.at >= since):
        detail = f"The last try failed. {failure.error}"
    else:
        detail = "No server is trying. Run `waypost serve` with WAYPOST_SLACK_APP_TOKEN."
    yield Finding("slack", "socket", "Socket Mode", detail, since)


def _failing_messages(now: datetime) -> Iterator[Finding]:
    """The error is the scope, so all whom one outage touches are one group with one Retry."""
    for each in failures.failing_slack_accounts()[:MOST]:
        detail, error = f"Failed tries: {each.failures:,}.", str(each.last_error)
        yield Finding("slack_account", str(each.pk), str(each), detail, each.failing_since, error)


def _held_up_updates(now: datetime) -> Iterator[Finding]:
    due = SlackMessage.objects.filter(due_at__isnull=False)
    if first := updates.failing().first():
        since, why = first.failing_since, first.last_error
    elif first := due.filter(due_at__lt=now - patience()).order_by("due_at").first():
        since, why = first.due_at, "The updates are behind."
    else:
        return
    count = due.values("due_at")[:MOST].count()
    waiting = f"{MOST:,} or more" if count == MOST else count
    yield Finding("queue", SlackMessage.queue, "Updates", f"{why} Waiting: {waiting}.", since)


def _while_slack_is_on(cause: Cause) -> Cause:
    """With it off, what is left in the database is no trouble, and costs no query."""
    return replace(
        cause, search=lambda now: cause.search(now) if settings.WAYPOST_SLACK_BOT_TOKEN else ()
    )


_CAUSES = [
    Cause(
        "slack_clicks_impossible",
        "No click in Slack can arrive",
        "Messages are posted, but their buttons do nothing. Set the app token for Socket Mode, "
        "or the signing secret for HTTP.",
        _no_way_in,
    ),
    Cause(
        "slack_disconnected",
        "Socket Mode is not connected",
        "Buttons in Slack do nothing, and people must decide in Waypost. Each server keeps trying.",
        unless_writes_fail(_disconnected),
    ),
    Cause(
        "slack_messages_failing",
        "Direct messages in Slack are failing",
        "These people are not being told in Slack of approvals, which still show in their inboxes.",
        _failing_messages,
        (Remedy.RETRY_NOTICES,),
    ),
    Cause(
        "slack_updates_failing",
        "Slack messages are out of date",
        "They may still show an ended approval, or erased content. An old button decides nothing "
        "that has changed. Waypost goes on trying.",
        unless_writes_fail(_held_up_updates),
    ),
]
CAUSES = [_while_slack_is_on(cause) for cause in _CAUSES]
