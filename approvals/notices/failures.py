"""Which recipients cannot be reached, and trying them again once that is mended."""

from django.db import transaction
from django.db.models import QuerySet

from approvals import audit, clock
from approvals.audit import Entry
from approvals.models import Channel, EventType, Mailbox, Notice, NoticeStatus, Person, SlackAccount
from approvals.notices.sending import HEALTHY
from approvals.work.wakeups import wake

_UNSENT = (NoticeStatus.WAITING, NoticeStatus.FAILED)


def failing_mailboxes() -> QuerySet[Mailbox]:
    """Longest first. Each has its `last_error` and `failing_since`.

    One with nothing left to send is left out, or an outage would be reported until everyone whom
    it touched had been sent something new.
    """
    unsent = Notice.objects.filter(status__in=_UNSENT).values("mailbox")
    failing = Mailbox.objects.filter(failing_since__isnull=False, person__is_active=True)
    return failing.filter(pk__in=unsent).select_related("person").order_by("failing_since")


def failing_slack_accounts() -> QuerySet[SlackAccount]:
    unsent = Notice.objects.filter(status__in=_UNSENT, slack_account__isnull=False)
    failing = SlackAccount.objects.filter(failing_since__isnull=False, person__is_active=True)
    with_unsent = failing.filter(pk__in=unsent.values("slack_account"))
    return with_unsent.select_related("person").order_by("failing_since")


def failing_channels() -> QuerySet[Channel]:
    failing = Channel.objects.filter(failing_since__isnull=False, is_active=True)
    return failing.select_related("group").order_by("failing_since")


@transaction.atomic
def retry(recipient: Mailbox | SlackAccount | Channel) -> bool:
    """Start afresh, also with the notices that were given up. False if nothing had failed."""
    now = clock.now()
    idle = type(recipient)._default_manager.filter(pk=recipient.pk, lease_token=None)
    was_failing = idle.filter(failing_since__isnull=False).update(**HEALTHY, due_at=now)
    revived = recipient.notices.filter(status=NoticeStatus.FAILED).update(
        status=NoticeStatus.WAITING, queued_at=now, settled_at=None, error=None
    )
    wake(recipient.queue)
    return bool(was_failing or revived)


@transaction.atomic
def retry_as(operator: Person, recipient: Mailbox | SlackAccount | Channel, reason: str) -> bool:
    if retried := retry(recipient):
        said = {"recipient": str(recipient), "comment": reason}
        audit.record(Entry(EventType.NOTICES_RETRIED, operator.actor, clock.now(), said))
    return retried
