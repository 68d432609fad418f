"""What a message says, whether it is about one approval or a thousand."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from zoneinfo import ZoneInfo

from django.utils import dateformat

from approvals.models import Approval, Notice, Person, Reason, Status

_LONGEST_NAME = 60
# What one person says to another, which no other news about the approval makes needless.
_PERSONAL = (Reason.HANDED_OVER, Reason.COMMENTED)
_MOST_REMARKS = 5
_ASKING: dict[str, tuple[str, str]] = {
    Reason.ASKED: ("Approval needed", "This waits for your decision."),
    Reason.ASKED_AGAIN: (
        "Approval needed again",
        "This was changed after it had been approved, so that approval no longer counts.",
    ),
    Reason.HANDED_OVER: ("Handed to you", "{by} handed this to you."),
    Reason.COMMENTED: ("New comment", "{by} commented on this."),
    Reason.ESCALATED: ("Escalated", "This was not decided in time, so you are now asked too."),
    Reason.REMINDED: ("Reminder", "This still waits for your decision."),
}
_HANDED_TO_THE_ABSENT = ("Handed over", "{by} handed this to {assignee}, who is away.")
_ENDED: dict[str, tuple[str, str]] = {
    Status.APPROVED: ("Approved", "{by} approved this."),
    Status.REJECTED: ("Rejected", "{by} rejected this."),
    Status.CHANGES_REQUESTED: ("Changes requested", "{by} sent this back for changes."),
    Status.CANCELLED: ("Cancelled", "{by} cancelled this."),
}
_ENDED_BY_NOBODY: dict[str, tuple[str, str]] = {
    Status.APPROVED: ("Approved automatically", "Its policy approved this at the deadline."),
    Status.EXPIRED: ("Expired", "This was not decided before its deadline."),
    Status.CANCELLED: ("Cancelled", "This was cancelled before it was decided."),
}


@dataclass(frozen=True)
class Medium:
    """How much a kind of message holds, and how it keeps other people's words harmless."""

    most_items: int
    longest_title: int
    quote: Callable[[str, int], str]


@dataclass(frozen=True)
class Remark:
    sentence: str
    comment: str


@dataclass(frozen=True)
class Item:
    """One approval. Every text is safe for its medium."""

    # Those that it tells of, the weightiest first.
    notices: list[Notice]
    has_ended: bool
    label: str
    sentence: str
    title: str
    url: str
    service: str
    requested_by: str
    by: str
    comment: str
    # What else was said to the recipient, and how much more that leaves out.
    remarks: list[Remark]
    remarks_left_out: int
    on_behalf_of: str
    # Such as "2 of 3", and empty if there is only one.
    stage: str
    # Its deadline, or when it ended.
    time: str
    if_nobody_acts: str

    @property
    def approval(self) -> Approval:
        return self.notices[0].about


@dataclass(frozen=True)
class Digest:
    headline: str
    # Hand-overs, comments, the rest that wait, and those that have ended. Each soonest first.
    items: list[Item]
    left_out: int

    @property
    def only(self) -> Item | None:
        return self.items[0] if len(self.items) + self.left_out == 1 else None


def digest(notices: list[Notice], medium: Medium, zone: tzinfo) -> Digest:
    by_approval = defaultdict(list)
    for notice in sorted(notices, key=lambda each: (_weight(each), each.pk)):
        by_approval[notice.approval_id].append(notice)
    told = sorted(by_approval.values(), key=lambda news: _place(news[0]))
    items = [_item(news, medium, zone) for news in told[: medium.most_items]]
    if len(told) == 1:
        return Digest(f"{items[0].label}: {items[0].title}", items, 0)
    waiting = sum(news[0].about.is_pending for news in told)
    return Digest(_counted(waiting, len(told) - waiting), items, len(told) - len(items))


def _weight(notice: Notice) -> int:
    return Reason.values.index(notice.reason)


def _place(notice: Notice) -> tuple[bool, int, datetime]:
    rank = _weight(notice) if notice.reason in _PERSONAL else len(Reason)
    return not notice.about.is_pending, rank, _time(notice.about)


def _counted(waiting: int, ended: int) -> str:
    if not waiting:
        return f"{ended:,} approvals have ended"
    need = "1 approval needs" if waiting == 1 else f"{waiting:,} approvals need"
    others = f", and {ended:,} {'has' if ended == 1 else 'have'} ended" if ended else ""
    return f"{need} a decision{others}"


def _item(news: list[Notice], medium: Medium, zone: tzinfo) -> Item:
    """`news` is all about one approval, the weightiest first."""
    notice, *others = news
    approval, stages = notice.about, notice.about.stages_applying
    main = _remark(notice, medium)
    said = [each for each in others if each.reason in _PERSONAL and each.comment]
    is_staged = approval.is_pending and len(stages) > 1
    return Item(
        notices=[notice, *said[:_MOST_REMARKS]],
        has_ended=not approval.is_pending,
        label=_wording(notice)[0],
        sentence=main.sentence,
        title=medium.quote(approval.title, medium.longest_title),
        url=approval.url,
        service=medium.quote(approval.service.name, _LONGEST_NAME),
        requested_by=medium.quote(approval.requested_by or "", _LONGEST_NAME),
        by=medium.quote(notice.by, _LONGEST_NAME),
        comment=main.comment,
        remarks=[_remark(each, medium) for each in said[:_MOST_REMARKS]],
        remarks_left_out=len(said[_MOST_REMARKS:]),
        on_behalf_of=medium.quote(str(notice.on_behalf_of or ""), _LONGEST_NAME),
        stage=f"{stages.index(approval.stage) + 1} of {len(stages)}" if is_staged else "",
        time=spell_time(_time(approval), zone),
        if_nobody_acts=notice.if_nobody_acts,
    )


def _wording(notice: Notice) -> tuple[str, str]:
    approval = notice.about
    if not approval.is_pending:
        return (_ENDED if notice.by else _ENDED_BY_NOBODY)[approval.status]
    if notice.reason == Reason.HANDED_OVER and approval.assignee_id != notice.person_id:
        return _HANDED_TO_THE_ABSENT
    return _ASKING[notice.reason]


def _remark(notice: Notice, medium: Medium) -> Remark:
    by, assignee = (
        medium.quote(str(name or ""), _LONGEST_NAME) for name in (notice.by, notice.about.assignee)
    )
    sentence = _wording(notice)[1].format(by=by, assignee=assignee)
    if notice.rejected_for:
        sentence += f" Reason: {medium.quote(notice.rejected_for, _LONGEST_NAME)}."
    return Remark(sentence, medium.quote(notice.comment, len(notice.comment)))


def _time(approval: Approval) -> datetime:
    return approval.decided_at or approval.deadline_at


def zone_of(person: Person) -> tzinfo:
    try:
        return ZoneInfo(person.time_zone)
    except (LookupError, ValueError, OSError):
        # Blank, or unknown to this machine. Every time is written with its zone.
        return UTC


def spell_time(at: datetime, zone: tzinfo) -> str:
    return dateformat.format(at.astimezone(zone), "D j M Y, H:i T")
