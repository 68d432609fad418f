"""A draft as Slack shows it: whole and exact, or not at all."""

from dataclasses import dataclass, field
from datetime import datetime

from approvals import grounds, jsontext
from approvals.access.eligibility import Voter
from approvals.characters import spell_out
from approvals.lifecycle.prospects import prospect
from approvals.models import Action, Approval, EventType
from approvals.notices import inert
from approvals.slack import blocks
from approvals.slack.api import Json

# Of the title, the context, the text and the data together, as JSON. Slack states no limit for a
# whole message, but has been seen to refuse one of 11,000 characters.
LONGEST_DRAFT = 7000
# Anything longer is too long even if each character is an escape, and so need not be read.
_LONGEST_UNREAD = 6 * LONGEST_DRAFT
_LONGEST_TITLE = 1000
_LONGEST_NOTE = 500


@dataclass(frozen=True)
class Offer:
    """What Slack shows of an approval, and so which votes it takes."""

    blocks: list[Json] = field(default_factory=list)
    actions: list[Action] = field(default_factory=list)
    # Why the page is needed, if it is.
    needs_the_page: str = ""


def offer(approval: Approval) -> Offer:
    if not approval.policy.decide_in_slack:
        return Offer(needs_the_page="Open it in Waypost to read and decide it.")
    if approval.attachments:
        return Offer(needs_the_page="It has attachments, so read and decide it in Waypost.")
    if (shown := _whole(approval)) is None:
        return Offer(needs_the_page="It is too long for Slack, so read and decide it in Waypost.")
    refusals = [Action.REJECT, *([Action.REQUEST_CHANGES] if approval.revisable else [])]
    if approval.form is not None:
        return Offer(shown, refusals, "It has a form, so you can approve it only in Waypost.")
    return Offer(shown, [Action.APPROVE, *refusals])


def title_of(approval: Approval) -> str:
    """Whole, unless it has so many hidden characters that `offer` shows nothing."""
    # It is cut past the limit, so that `_whole` finds a cut title too long.
    return inert.chat_line(spell_out(approval.shown_title), _LONGEST_TITLE + 2) or "(blank)"


def _whole(approval: Approval) -> list[Json] | None:
    if len(jsontext.dumps(approval.unparsed_draft)) + len(approval.context or "") > _LONGEST_UNREAD:
        return None
    draft = approval.current_draft or {}
    data = draft.get("data")
    parts = {
        "Context": approval.context or None,
        "Draft": draft.get("text"),
        "Data": None if data is None else jsontext.indented(data),
    }
    texts = {label: spell_out(text) for label, text in parts.items() if text is not None}
    title = title_of(approval)
    is_any_too_long = any(blocks.length(each) > blocks.LONGEST_TEXT for each in texts.values())
    in_all = blocks.length(jsontext.spaced([title, *texts.values()]))
    if is_any_too_long or len(title) > _LONGEST_TITLE or in_all > LONGEST_DRAFT:
        return None
    shown = []
    for label, text in texts.items():
        if not text.strip():
            shown.append(blocks.note(f"{label}: blank"))
        else:
            draw = blocks.preformatted if label == "Data" else blocks.exact
            shown += [blocks.note(label), draw(text)]
    return shown or [blocks.note("There is no draft: the title is the whole question.")]


def cautions(approval: Approval, voter: Voter, now: datetime) -> list[Json]:
    """What the page would tell this voter beside the draft."""
    said = []
    registered = approval.events.filter(type=EventType.REGISTERED)
    if approval.policy.rules and (referral := grounds.referral(approval, registered)):
        said.append(referral.why)
        if referral.comment.strip():
            # A service may have written the policy, so this must not pass for our own words.
            said.append(f"Its policy says: {blocks.quoted(referral.comment)}")
    if approval.revises_id:
        said.append("This revises an earlier request. Its page shows what changed.")
    if approval.edited_draft:
        said.append("A reviewer has edited this draft. Its page shows what changed.")
    if approval.events.filter(type=EventType.COMMENTED).exists():
        said.append("Someone has commented on this. Its page shows all comments.")
    if stage := prospect(approval, voter, now).stranded_stage:
        said.append(f"Your approval would leave too few people for stage {stage}.")
    return [blocks.note(inert.chat_line(each, _LONGEST_NOTE)) for each in said if each.strip()]
