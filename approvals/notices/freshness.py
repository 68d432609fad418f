"""Which notices are still true, and still wanted, when their turn comes."""

from datetime import datetime

from approvals.access import password_links
from approvals.access.visibility import Reach, still_open
from approvals.models import Channel, Notice, Person, Reason
from approvals.notices import paused_rules
from approvals.notices.audience import channel_wants, person_wants


def for_person(person: Person, notices: list[Notice], now: datetime) -> list[Notice]:
    """Judged as the inbox is, and in as many queries for a thousand as for one."""
    if not person.is_active:
        return []
    if notices and notices[0].approval_id is None:
        return [each for each in notices if _holds_without_an_approval(each, person, now)]
    reach = Reach.of(person, now)
    wanted = [
        each
        for each in notices
        if person_wants(person, each.reason) and _holds(each, now) and _is_theirs(each, reach)
    ]
    current = []
    for ended in (False, True):
        if some := [each for each in wanted if (each.reason == Reason.ENDED) == ended]:
            # Whatever others have claimed: a claim may lapse, and this news is not sent again.
            theirs = reach.asked() if ended else still_open(now).filter(reach.is_asked_to_vote())
            among = theirs.filter(pk__in={each.approval_id for each in some})
            still_theirs = set(among.values_list("pk", flat=True))
            current += [each for each in some if each.approval_id in still_theirs]
    return current


def for_channel(channel: Channel, notices: list[Notice], now: datetime) -> list[Notice]:
    if not channel.is_active:
        return []
    if notices and notices[0].reason == Reason.RULE_PAUSED:
        return [each for each in notices if paused_rules.holds(each)]
    return [each for each in notices if channel_wants(channel, each.reason) and _holds(each, now)]


def _holds(notice: Notice, now: datetime) -> bool:
    approval = notice.about
    if notice.reason == Reason.ENDED:
        return True
    # The deadline itself, since the timer that ends it may be running late as well.
    return approval.is_pending and approval.stage == notice.stage and now < approval.deadline_at


def _is_theirs(notice: Notice, reach: Reach) -> bool:
    """Some news is only for whoever has been handed the approval."""
    assignee = notice.about.assignee_id
    if notice.reason == Reason.HANDED_OVER:
        return assignee in (reach.person.pk, *(seat.holder.pk for seat in reach.seats))
    return notice.reason != Reason.COMMENTED or assignee == reach.person.pk


def _holds_without_an_approval(notice: Notice, person: Person, now: datetime) -> bool:
    if notice.reason == Reason.RULE_PAUSED:
        return paused_rules.holds(notice)
    if notice.delegation:
        return person_wants(person, notice.reason) and now < notice.delegation.ends_at
    return notice.comment == password_links.stamp(person)
