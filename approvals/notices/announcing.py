"""The lifecycle leaves one row, however many are to be told. A queue finds out who they are."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db.models import QuerySet
from django.db.models.signals import post_save
from django.dispatch import receiver

from approvals import clock, sql
from approvals.models import (
    Actor,
    Approval,
    Channel,
    Delegation,
    Mailbox,
    Notice,
    Occasion,
    Person,
    Reason,
    RuleState,
    SlackAccount,
)
from approvals.notices import audience, inert, paused_rules, slack_messages
from approvals.policy.definition import Policy
from approvals.policy.names import Reviewer
from approvals.work import leases
from approvals.work.queues import Queue
from approvals.work.wakeups import wake

_LONGEST_COMMENT = 300
_HEAVY = ["context", "draft", "edited_draft", "decision_text", "editable", "form", "metadata"]
# So a first chat channel that another process has added is told of events from a second later.
_NO_CHANNEL_HOLDS_FOR = timedelta(seconds=1)
_had_no_channel_at: datetime | None = None


def announce(approval: Approval, reason: Reason, now: datetime, **about: Any) -> None:
    """Store `occasions_for`, in the transaction that makes it true."""
    if occasions := occasions_for(approval, reason, now, **about):
        sql.write(*occasions)
        wake(Occasions.name)


def announce_change(approval: Approval, now: datetime) -> None:
    """For a change that nobody is told of, but that messages in Slack must follow."""
    if settings.WAYPOST_SLACK_BOT_TOKEN:
        announce(approval, Reason.CHANGED, now)


def occasions_for(
    approval: Approval,
    reason: Reason,
    now: datetime,
    *,
    to: Iterable[Reviewer] | None = None,
    by: Actor | None = None,
    comment: str = "",
) -> list[Occasion]:
    """One, or none if nobody could be told. Without `to`, it is for the whole stage."""
    if not (settings.WAYPOST_SENDS_MAIL or settings.WAYPOST_SLACK_BOT_TOKEN or _any_channel(now)):
        return []
    occasion = Occasion(
        approval=approval,
        reason=reason,
        stage=approval.stage,
        reviewers=None if to is None else [str(reviewer) for reviewer in to],
        by=by.name if by and by.type == "user" else "",
        comment=inert.line(comment, _LONGEST_COMMENT),
        at=now,
        due_at=now,
    )
    return [occasion]


def tell(person: Person, reason: Reason, now: datetime, **about: Any) -> None:
    """Give one person news that is about no approval."""
    notices = [
        Notice(reason=reason, stage=0, queued_at=now, **address, **about)
        for address in audience.addresses_of(person, reason)
    ]
    _add_recipients(notices)
    _store(notices)


def announce_pause(state: RuleState, policy: Policy, now: datetime) -> None:
    for person in paused_rules.people_to_tell(policy):
        tell(person, Reason.RULE_PAUSED, now, rule_state=state)
    for channel in paused_rules.channels_to_tell(policy):
        channel.notices.create(reason=Reason.RULE_PAUSED, stage=0, queued_at=now, rule_state=state)
        wake(channel.queue)


def _add_recipients(notices: list[Notice]) -> None:
    """All at once and in order, or two transactions that add the same ones could deadlock."""
    mailboxes = sorted({each.mailbox_id for each in notices if each.mailbox_id})
    accounts = sorted({each.slack_account_id for each in notices if each.slack_account_id})
    Mailbox.objects.bulk_create([Mailbox(pk=id) for id in mailboxes], ignore_conflicts=True)
    SlackAccount.objects.bulk_create(
        [SlackAccount(pk=id) for id in accounts], ignore_conflicts=True
    )


def _store(notices: list[Notice]) -> None:
    for queue in {notice.queue for notice in notices}:
        wake(queue)
    Notice.objects.bulk_create(notices)


@receiver(post_save, sender=Delegation)
def _tell_the_stand_in(instance: Delegation, created: bool, raw: bool, **_: Any) -> None:
    if created and not raw:
        tell(instance.delegate, Reason.STAND_IN, clock.now(), delegation=instance)


def _any_channel(now: datetime) -> bool:
    """That there is none is remembered for a moment, so that unused notices cost no query."""
    global _had_no_channel_at
    if _had_no_channel_at and abs(now - _had_no_channel_at) < _NO_CHANNEL_HOLDS_FOR:
        return False
    _had_no_channel_at = None if Channel.objects.filter(is_active=True).exists() else now
    return _had_no_channel_at is None


@receiver(post_save, sender=Channel)
def _look_for_channels_again(**_: Any) -> None:
    global _had_no_channel_at
    _had_no_channel_at = None


class Occasions(Queue[Occasion, None]):
    name = "notices"
    capacity = 25
    slack_seconds = 5

    def rows(self) -> QuerySet[Occasion]:
        with_approval = Occasion.objects.select_related("approval")
        return with_approval.defer(*(f"approval__{field}" for field in _HEAVY))

    def load(self, row: Occasion) -> None:
        row.notices = audience.notices_for(row)

    def perform(self, row: Occasion) -> None:
        """Nothing here is slow: the sending has queues of its own."""

    def settle_batch(self, finished: list[tuple[Occasion, None]]) -> None:
        _add_recipients([each for row, _ in finished for each in row.notices])
        if settings.WAYPOST_SLACK_BOT_TOKEN:
            # A reminder changes nothing, and each would draw all the earlier ones again.
            changed = {row.approval_id for row, _ in finished if row.reason != Reason.REMINDED}
            slack_messages.outdate(slack_messages.about(changed), clock.now())
        super().settle_batch(finished)

    def settle(self, row: Occasion, outcome: None) -> None:
        was_ours, _ = leases.held(row).delete()
        if not was_ours:
            return
        for notice in row.notices:
            # It has one if this is a second try, after its batch was rolled back.
            notice.pk = None
        _store(row.notices)
