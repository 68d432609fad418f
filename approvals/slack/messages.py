"""What a message says at this moment. Posting it and updating it both ask here.

A direct message about one approval has its draft and the buttons that decide it. A channel's
message or a digest has only titles, each with a button that opens the dialog.
"""

from dataclasses import dataclass
from datetime import UTC, datetime

from django.conf import settings

from approvals import jsontext
from approvals.access import eligibility
from approvals.access.eligibility import Voter
from approvals.access.seats import delegated_to
from approvals.models import (
    Action,
    Approval,
    Event,
    EventType,
    Notice,
    Person,
    Reason,
    SlackMessage,
)
from approvals.notices import inert, paused_rules
from approvals.notices.digests import Digest, Item, Medium, digest
from approvals.notices.sending import add_forecasts
from approvals.problems import NotEligible, NotFound
from approvals.slack import blocks, drafts
from approvals.slack.api import Json, Trouble
from approvals.slack.clicks import Button, value_of

MEDIUM = Medium(most_items=10, longest_title=160, quote=inert.chat_line)
_GONE = "This was erased, or Waypost no longer keeps it."
_NOT_THEIRS = "This is no longer yours to read."
_OPEN = "Open in Waypost"


@dataclass(frozen=True)
class Content:
    # For the notification.
    text: str
    blocks: list[Json]

    @classmethod
    def saying(cls, *paragraphs: str) -> "Content":
        return cls(blocks.fallback(paragraphs[0]), [blocks.section(each) for each in paragraphs])

    @property
    def arguments(self) -> Json:
        """Without `parse`, Slack would make links of what looks like an address in the text."""
        return {"text": self.text, "blocks": self.blocks, "parse": "none"}

    @property
    def fingerprint(self) -> str:
        return jsontext.digest([self.text, self.blocks])


def fill(message: SlackMessage, notices: list[Notice]) -> None:
    """Choose which of the notices a new message lists."""
    told = digest(notices, MEDIUM, UTC)
    message.listed = [notice for item in told.items for notice in item.notices]
    message.left_out = told.left_out
    message.draft_hash = told.only.approval.draft_hash if told.only and message.account else ""


def drop_draft(message: SlackMessage, trouble: Trouble) -> bool:
    """Whether to try again with only the title. Slack does not publish all of its limits."""
    if not (trouble.is_about_the_content and message.draft_hash):
        return False
    message.draft_hash = ""
    return True


def about_no_approval(notices: list[Notice]) -> Content:
    if notices[0].reason == Reason.RULE_PAUSED:
        return Content.saying(*paused_rules.paragraphs(notices, MEDIUM))
    absences = [each.delegation for each in notices if each.delegation][: MEDIUM.most_items]
    shown = []
    for each in absences:
        name = MEDIUM.quote(str(each.person), MEDIUM.longest_title)
        span = (
            blocks.moment("It begins on", each.starts_at),
            blocks.moment("It ends on", each.ends_at),
        )
        shown += [
            blocks.section(f"You are the stand-in for {name}, during an absence."),
            blocks.note(*span),
        ]
    if more := len(notices) - len(absences):
        shown.append(blocks.note(f"And {more:,} more."))
    return Content("You are a stand-in", shown)


def content_of(message: SlackMessage, notices: list[Notice], now: datetime) -> Content:
    """Call it in a snapshot, with the notices that the message lists."""
    if not notices:
        return Content.saying(_GONE)
    standings: dict[Approval, Voter | str] = {}
    if account := message.account:
        is_theirs = account.user_id == message.user_id
        standings = _standings(account.person, notices, now) if is_theirs else {}
        if not (notices := [each for each in notices if each.about in standings]):
            return Content.saying(_NOT_THEIRS)
        _bring_up_to_date(notices, account.person, standings, now)
    told = _told(notices, now)
    headline = told.headline
    if message.left_out:
        headline = f"A decision was asked for on {len(told.items) + message.left_out:,} approvals"
    if told.only and message.account and message.draft_hash:
        shown = _in_full(told.only, standings[told.only.approval], message.draft_hash, now)
    else:
        shown = _listed(told, headline, standings, message.left_out)
    return Content(blocks.fallback(headline), shown)


def question(approval: Approval, voter: Voter, offer: drafts.Offer, now: datetime) -> list[Json]:
    """For the dialog: the same as a direct message shows, without its buttons."""
    asked = Notice(approval=approval, reason=Reason.ASKED, on_behalf_of=voter.on_behalf_of)
    [item] = _told([asked], now).items
    return [*_opening(item), *_body(item, voter, offer, now)]


def _standings(person: Person, notices: list[Notice], now: datetime) -> dict[Approval, Voter | str]:
    """For each that the person may read: their vote, or why they have none."""
    standings: dict[Approval, Voter | str] = {}
    for approval in {notice.about for notice in notices}:
        try:
            standings[approval] = eligibility.as_voter(person, approval, now)
        except NotEligible as problem:
            standings[approval] = problem.detail
        except NotFound:
            continue
    return standings


def _bring_up_to_date(
    notices: list[Notice], person: Person, standings: dict[Approval, Voter | str], now: datetime
) -> None:
    """In memory only. Since a notice was made, its approval may have gone to someone else."""
    theirs = {person.pk}
    if any(each.reason == Reason.HANDED_OVER for each in notices):
        theirs |= {seat.holder.pk for seat in delegated_to(person, now)}
    for notice in notices:
        if isinstance(voter := standings[notice.about], Voter):
            notice.on_behalf_of = voter.on_behalf_of
        if notice.reason == Reason.HANDED_OVER and notice.about.assignee_id not in theirs:
            notice.reason, notice.by, notice.comment = Reason.ASKED, "", ""


def _told(notices: list[Notice], now: datetime) -> Digest:
    """Whatever a notice first said, once its approval has ended it tells of that."""
    for notice in notices:
        if not notice.about.policy.decide_in_slack:
            # It may well quote the draft.
            notice.comment = ""
    ended = [each for each in notices if not each.about.is_pending]
    decisions = Event.objects.filter(type=EventType.DECIDED, approval__in=[n.about for n in ended])
    deciders = dict(decisions.values_list("approval", "actor"))
    for notice in ended:
        by = deciders[notice.about.pk]
        notice.reason, notice.comment = Reason.ENDED, ""
        notice.by = by["name"] if by["type"] == "user" else ""
    add_forecasts(notices, now)
    return digest(notices, MEDIUM, UTC)


def _in_full(item: Item, standing: Voter | str, draft_hash: str, now: datetime) -> list[Json]:
    """The draft is there only while its reader can vote on it."""
    approval, page = item.approval, blocks.link(_OPEN, item.url)
    if item.has_ended or isinstance(standing, str):
        return _row(item, standing)
    if approval.draft_hash != draft_hash:
        changed = blocks.section("This has changed since the message was sent. Read it again.")
        return [
            *_opening(item),
            changed,
            blocks.note(*_prospects(item)),
            blocks.buttons(_way_in(item)),
        ]
    offer = drafts.offer(approval)
    if offer.actions and approval.editable:
        page = blocks.link("Edit in Waypost", item.url)
    choices = blocks.buttons(*_choices(approval, offer.actions), page)
    return [*_opening(item), *_said(item), *_body(item, standing, offer, now), choices]


def _opening(item: Item) -> list[Json]:
    facts = [
        item.label,
        f"From {item.service}",
        item.stage and f"Stage {item.stage}",
        item.on_behalf_of and f"You stand in for {item.on_behalf_of}",
        item.requested_by and f"Requested by {blocks.quoted(item.requested_by)}",
    ]
    return [
        blocks.heading(drafts.title_of(item.approval)),
        blocks.note(" · ".join(filter(None, facts))),
    ]


def _said(item: Item) -> list[Json]:
    remarks = [(each.sentence, each.comment) for each in item.remarks]
    if item.notices[0].reason != Reason.ASKED:
        remarks.insert(0, (item.sentence, item.comment))
    return [blocks.section(_with_comment(*remark)) for remark in remarks]


def _with_comment(sentence: str, comment: str) -> str:
    return f"{sentence} {blocks.quoted(comment)}" if comment else sentence


def _body(item: Item, voter: Voter, offer: drafts.Offer, now: datetime) -> list[Json]:
    cautions = drafts.cautions(item.approval, voter, now) if offer.blocks else []
    return [*offer.blocks, *cautions, blocks.note(offer.needs_the_page, *_prospects(item))]


def _prospects(item: Item) -> list[str | Json]:
    approval = item.approval
    quorum = approval.policy.stage(approval.stage).quorum
    given = quorum - approval.still_needed[approval.stage]
    return [
        f"{given} of {quorum} approvals so far." if quorum > 1 else "",
        blocks.moment(f"If nobody acts, it {item.if_nobody_acts} on", approval.deadline_at),
    ]


def _choices(approval: Approval, actions: list[Action]) -> list[Json]:
    reject = Button.REJECT_WITH_REASON if approval.policy.reasons else Button.REJECT
    choices = {
        Action.APPROVE: ("Approve", Button.APPROVE, "primary"),
        Action.REJECT: ("Reject", reject, "danger"),
        Action.REQUEST_CHANGES: ("Request changes", Button.REQUEST_CHANGES, ""),
    }
    offered = [choices[action] for action in actions]
    if offered:
        offered.append(("Decide with a comment", Button.REVIEW, ""))
    value = value_of(approval, is_shown=True)
    return [blocks.button(label, button, value, style) for label, button, style in offered]


def _listed(
    told: Digest, headline: str, standings: dict[Approval, Voter | str], left_out: int
) -> list[Json]:
    rows = [block for item in told.items for block in _row(item, standings.get(item.approval))]
    if told.only and not left_out:
        return rows
    more = [blocks.note(f"And {left_out:,} more.")] if left_out else []
    inbox = blocks.link("Open your inbox", f"{settings.WAYPOST_URL}/")
    return [blocks.heading(headline), *rows, *more, blocks.buttons(inbox)]


def _row(item: Item, standing: Voter | str | None) -> list[Json]:
    """Without a standing, it is for a channel."""
    button, facts = blocks.link(_OPEN, item.url), list[str | Json]()
    if decided_at := item.approval.decided_at:
        facts = [item.sentence, blocks.moment("Ended on", decided_at)]
    elif isinstance(standing, str):
        facts = [MEDIUM.quote(standing, MEDIUM.longest_title), *_prospects(item)]
    elif standing is None and item.notices[0].stage != item.approval.stage:
        facts = [f"This is now at stage {item.stage or item.approval.stage}.", *_prospects(item)]
    else:
        said = _with_comment(item.sentence, item.comment) if item.by else f"{item.label}."
        more = len(item.remarks) + item.remarks_left_out
        facts = [said, f"More comments: {more}." if more else "", *_prospects(item)]
        button = _way_in(item)
    return [blocks.section(item.title or "(blank)", beside=button), blocks.note(*facts)]


def _way_in(item: Item) -> Json:
    approval = item.approval
    if approval.attachments or not approval.policy.decide_in_slack:
        return blocks.link(_OPEN, item.url)
    return blocks.button("Review", Button.REVIEW, value_of(approval, is_shown=False), "primary")
