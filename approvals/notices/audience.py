"""Who is to be told of an occasion."""

from collections.abc import Iterator
from typing import Any

from django.conf import settings

from approvals.access import eligibility
from approvals.access.eligibility import Voter
from approvals.models import Channel, Notice, NoticesBy, Occasion, Person, Reason


def notices_for(occasion: Occasion) -> list[Notice]:
    approval = occasion.approval
    is_open = approval.is_pending and approval.stage == occasion.stage
    if occasion.reason == Reason.CHANGED or not (is_open or occasion.reason == Reason.ENDED):
        return []
    tells_people = settings.WAYPOST_SENDS_MAIL or _slack_tells(occasion.reason)
    return [*(_to_people(occasion) if tells_people else ()), *_by_chat(occasion)]


def addresses_of(person: Person, reason: str) -> list[dict[str, int]]:
    """For each notice of this kind that the person is to get, the field that addresses it."""
    # A choice of mail may be from a time when this installation sent some.
    shuns_slack = settings.WAYPOST_SENDS_MAIL and person.notices_by == NoticesBy.MAIL
    has_slack = settings.WAYPOST_SLACK_BOT_TOKEN and not shuns_slack
    shuns_mail = has_slack and person.notices_by == NoticesBy.SLACK
    is_wanted = {
        "mailbox_id": settings.WAYPOST_SENDS_MAIL
        and (reason == Reason.PASSWORD_LINK or not shuns_mail),
        "slack_account_id": has_slack and _slack_tells(reason),
    }
    return [{field: person.pk} for field in is_wanted if is_wanted[field]]


def _slack_tells(reason: str) -> bool:
    """An ending only updates the messages that are there already."""
    is_on = bool(settings.WAYPOST_SLACK_BOT_TOKEN)
    return is_on and reason not in (Reason.ENDED, Reason.PASSWORD_LINK)


def person_wants(person: Person, reason: str) -> bool:
    if reason == Reason.ENDED:
        return person.mail_when_ended
    return person.mail_reminders if reason == Reason.REMINDED else person.mail_when_asked


def channel_wants(channel: Channel, reason: str) -> bool:
    if channel.slack_channel and not _slack_tells(reason):
        return False
    if reason == Reason.ENDED:
        return channel.posts_endings
    if reason == Reason.REMINDED:
        return channel.posts_reminders
    return reason in (Reason.ASKED, Reason.ESCALATED)


def _to_people(occasion: Occasion) -> Iterator[Notice]:
    """To those with a vote to cast, or who still had one when it ended."""
    approval = occasion.approval
    voided_at = {
        username: vote.voided_at
        for vote in approval.cast_votes
        if vote.voided_at
        for username in vote.uses_up
    }
    for voter in _concerned(occasion):
        person, reason = voter.person, occasion.reason
        voided = voided_at.get(voter.whose_vote.username)
        if reason == Reason.ASKED_AGAIN and voided != occasion.at:
            # The stage stayed open, so for the others nothing has changed.
            continue
        if reason == Reason.ASKED and person.username in voided_at:
            reason = Reason.ASKED_AGAIN
        if person_wants(person, reason):
            for address in addresses_of(person, reason):
                yield _notice(occasion, reason, **address, on_behalf_of=voter.on_behalf_of)


def _concerned(occasion: Occasion) -> list[Voter]:
    """The occasion says who is told. Whose vote each would cast depends on the whole stage."""
    approval = occasion.approval
    voters = eligibility.voters(approval, occasion.at)
    if occasion.reviewers is None:
        return voters
    named = {each.person for each in eligibility.voters(approval, occasion.at, occasion.reviewers)}
    return [voter for voter in voters if voter.person in named]


def _by_chat(occasion: Occasion) -> Iterator[Notice]:
    """To the groups that it concerns. An ending concerns those of every stage."""
    active = Channel.objects.filter(is_active=True).select_related("group")
    if not (channels := [each for each in active if channel_wants(each, occasion.reason)]):
        return
    asks = occasion.approval.asks.all()
    if occasion.reason != Reason.ENDED:
        asks = asks.filter(stage=occasion.stage)
    reviewers = set(occasion.reviewers or asks.values_list("reviewer", flat=True))
    for channel in channels:
        if f"group:{channel.group.name}" in reviewers:
            yield _notice(occasion, occasion.reason, channel=channel)


def _notice(occasion: Occasion, reason: str, **recipient: Any) -> Notice:
    return Notice(
        approval_id=occasion.approval_id,
        reason=reason,
        stage=occasion.stage,
        by=occasion.by,
        comment=occasion.comment,
        queued_at=occasion.at,
        **recipient,
    )
