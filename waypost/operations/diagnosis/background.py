"""Waypost's own machinery: its database, its workers, Celery's beat, timers, mail and chat."""

from collections.abc import Callable, Iterator
from datetime import datetime, timedelta

from django.conf import settings
from django.db import Error

from approvals import outages, rule_status
from approvals.lifecycle.timers import Timers
from approvals.models import Approval, Channel, Delivery, Event, EventType, Heartbeat, Service
from approvals.notices import failures
from approvals.slack.queues import SLACK_QUEUES
from approvals.uptime import disk
from approvals.work import leases
from approvals.work.heartbeats import BEAT
from runs.engine.queues import Waits
from waypost.operations.diagnosis.causes import MOST, Cause, Finding, Remedy

_WHAT_WAITS = {
    "timers": "Deadlines, escalations and reminders wait.",
    "deliveries": "Decisions are kept, but not sent.",
    "steps": "Local runs and the step endpoint wait.",
    "waits": "Sleeps do not end.",
    "notices": "Nobody is told of approvals.",
    "mail": "No mail is sent.",
    "chat": "Nothing is posted to chat.",
    "probes": "Workflows that have ended go unnoticed.",
    "metrics": "The counts in the overview and the metrics stand still.",
    "cancellations": "What an operator has ordered cancelled stays pending.",
    "previews": "New attachments can be downloaded, but have no preview.",
    "files": "Old files are not deleted, and lost ones go unnoticed.",
    "sealing": "New events are not sealed, so a change to them would not show.",
}
_WHAT_WAITS_IN_SLACK = {kind.name: what for kind, what in SLACK_QUEUES.items()}
_SLACK_IS_OFF = "The Slack app is off. Set WAYPOST_SLACK_BOT_TOKEN, or make this channel inactive."

_CHANNEL_PAGE = "/admin/approvals/channel/{}/change/"

_Search = Callable[[datetime], Iterator[Finding]]

# A deploy or a lost machine explains one or two.
_MANY_CRASHES = 4


def patience() -> timedelta:
    """Without beat, a worker looks at its queues only every five seconds."""
    return max(2 * leases.length(), timedelta(seconds=15))


def _refused_writes(now: datetime) -> Iterator[Finding]:
    try:
        disk.check()
    except Error as error:
        # Otherwise it is only this role that may not write.
        if outages.is_outage(error):
            last_write = Heartbeat.objects.order_by("-at").values_list("at", flat=True).first()
            since = min(last_write or now, now)
            yield Finding("database", "default", "Writing", outages.describe(error), since)


def unless_writes_fail(search: _Search) -> _Search:
    """Workers that cannot write look dead, and starting more of them would not help."""

    def narrowed(now: datetime) -> Iterator[Finding]:
        if (findings := list(search(now))) and not any(_refused_writes(now)):
            yield from findings

    return narrowed


def _silent(names: list[str], now: datetime) -> dict[str, datetime | None]:
    heard = dict(Heartbeat.objects.values_list("queue", "at"))
    # A server that does the work itself and has never been started is not in trouble.
    expected = [name for name in names if name in heard or settings.CELERY_BROKER_URL]
    return {
        name: heard.get(name)
        for name in expected
        if name not in heard or abs(now - heard[name]) > patience()
    }


def _silent_workers(now: datetime) -> Iterator[Finding]:
    what_waits = _WHAT_WAITS | (_WHAT_WAITS_IN_SLACK if settings.WAYPOST_SLACK_BOT_TOKEN else {})
    for name, since in _silent(list(what_waits), now).items():
        yield _silence(name, f"The {name} queue", what_waits[name], since, now)


def _silent_beat(now: datetime) -> Iterator[Finding]:
    silent = _silent([BEAT, Timers.name], now) if settings.CELERY_BROKER_URL else {}
    # Its pulse is taken by the workers of that queue, so without them nothing is known of it.
    if list(silent) == [BEAT]:
        yield _silence(BEAT, "Celery beat", "No sweep has come from it.", silent[BEAT], now)


def _silence(name: str, title: str, detail: str, since: datetime | None, now: datetime) -> Finding:
    if since and since > now:
        detail, since = (
            f"{detail} Its last heartbeat is dated in the future: check the clocks.",
            now,
        )
    return Finding("queue", name, title, detail, since)


def _overdue(now: datetime) -> Iterator[Finding]:
    timers = {
        Timers.name: ("Deadlines, escalations and reminders", Approval.objects.all()),
        Waits.name: ("Sleeps and signals' deadlines", Waits().rows()),
    }
    for name, (title, rows) in timers.items():
        late = rows.filter(due_at__lt=now - patience()).order_by("due_at")
        if times := list(late.values_list("due_at", flat=True)[:MOST]):
            count = f"{MOST:,} or more" if len(times) == MOST else len(times)
            yield Finding("queue", name, title, f"Overdue: {count}.", times[0])


def _never_settled(now: datetime) -> Iterator[Finding]:
    """Each new lease moves `due_at` on, so these never look overdue."""
    for title, rows, column in (
        ("Its deadline or escalation", Approval.objects.all(), "id"),
        ("The delivery of its decision", Delivery.objects.all(), "approval_id"),
        ("Its sleep or signal", Waits().rows(), "run_id"),
    ):
        failing = rows.filter(due_at__lte=now + leases.length(), crashes__gte=_MANY_CRASHES)
        kind = "run" if column == "run_id" else "approval"
        for id, crashes in failing.values_list(column, "crashes")[:MOST]:
            since, page = now - crashes * leases.length(), f"/{kind}s/{id.hex}"
            detail = f"{crashes} tries have not ended. The log knows it as {kind} {id.hex}."
            yield Finding(kind, id.hex, title, detail, since, page=page)


def _failing_mail(now: datetime) -> Iterator[Finding]:
    for each in failures.failing_mailboxes()[:MOST]:
        yield Finding("mailbox", str(each.pk), str(each), str(each.last_error), each.failing_since)


def _failing_chat(now: datetime) -> Iterator[Finding]:
    channels, has_slack = failures.failing_channels(), settings.WAYPOST_SLACK_BOT_TOKEN
    if not has_slack:
        # Nothing tries to post to these, so they would never be seen to fail.
        channels |= Channel.objects.filter(is_active=True, slack_channel__isnull=False)
    for each in channels[:MOST]:
        kind = "slack_channel" if each.slack_channel else "channel"
        detail = _SLACK_IS_OFF if each.slack_channel and not has_slack else str(each.last_error)
        since, page = each.failing_since or each.last_sent_at, _CHANNEL_PAGE.format(each.pk)
        yield Finding(kind, str(each.pk), str(each), detail, since, page=page)


def _paused(now: datetime) -> Iterator[Finding]:
    if not (paused := list(Service.objects.filter(is_paused=True, is_active=True)[:MOST])):
        return
    pauses = Event.objects.filter(approval=None, type=EventType.SERVICE_PAUSED)
    latest = {event.data["service"]: event for event in pauses}
    for service in paused:
        pause, page = latest.get(service.name), f"/admin/approvals/service/{service.pk}/change/"
        detail = f"By {pause.actor['name']}: {pause.data['comment']}" if pause else ""
        since = pause.at if pause else now
        yield Finding("service", service.name, service.name, detail, since, page=page)


def _paused_rules(now: datetime) -> Iterator[Finding]:
    for policy, state in rule_status.paused():
        page = f"/admin/approvals/namedpolicy/{policy.pk}/change/"
        detail = f"Spot checks that disagreed with it: {state.disagreements:,}."
        yield Finding("rule", str(state.pk), str(state), detail, state.paused_at, page=page)


CAUSES = [
    Cause(
        "database_failing",
        "The database takes no writes",
        "Votes and registrations get a 503, and background work waits. Mend the database, and "
        "it all goes on without a restart.",
        _refused_writes,
    ),
    Cause(
        "workers_silent",
        "Workers are silent",
        "Nothing is lost, and it all goes on when one is back. Start the server or, with a "
        "broker, a Celery worker.",
        unless_writes_fail(_silent_workers),
    ),
    Cause(
        "beat_silent",
        "Beat is silent",
        "Either beat or the broker is down. Workers carry on by themselves, a few seconds late.",
        unless_writes_fail(_silent_beat),
    ),
    Cause(
        "timers_overdue",
        "Timers are overdue",
        "The workers are down or cannot keep up. A vote after its deadline is still refused.",
        unless_writes_fail(_overdue),
    ),
    Cause(
        "work_failing",
        "Waypost keeps failing at something",
        "Each try ends in an error or kills its worker. Waypost goes on trying. Give the id to "
        "whoever reads its log.",
        unless_writes_fail(_never_settled),
    ),
    Cause(
        "mail_failing",
        "Mail is failing",
        "These people are not being told of approvals, which still show in their inboxes.",
        _failing_mail,
        (Remedy.RETRY_NOTICES,),
    ),
    Cause(
        "chat_failing",
        "Chat is failing",
        "These channels are not being told of approvals. A deleted webhook needs a new URL, and "
        "a private channel in Slack must invite the app.",
        _failing_chat,
        (Remedy.RETRY_NOTICES,),
    ),
    Cause(
        "service_paused",
        "A service is paused",
        "It can begin no approval or run until an operator resumes it, on its page.",
        _paused,
        is_stuck=False,
    ),
    Cause(
        "rule_paused",
        "A rule is paused",
        "People are asked in its place until an admin resumes it, on its policy's page.",
        _paused_rules,
        is_stuck=False,
    ),
]
