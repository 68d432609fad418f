"""The dialog: the draft for one person's eyes, with a choice, a reason and a comment."""

from datetime import datetime

from approvals.access.eligibility import Voter
from approvals.models import Action, Approval
from approvals.slack import blocks, drafts, messages
from approvals.slack.api import Json
from approvals.slack.clicks import ACTION, COMMENT, REASON, Button, Click, value_of

_LABELS = {
    Action.APPROVE: "Approve",
    Action.REJECT: "Reject",
    Action.REQUEST_CHANGES: "Request changes",
}
# No button chooses Approve for the person.
_CHOSEN_BY = {
    Button.REJECT_WITH_REASON: Action.REJECT,
    Button.REQUEST_CHANGES: Action.REQUEST_CHANGES,
}
_LONGEST_OPTION = 75


def review(approval: Approval, voter: Voter, click: Click, now: datetime) -> Json:
    offer = drafts.offer(approval)
    shown = messages.question(approval, voter, offer, now)
    if click.draft_hash not in ("", approval.draft_hash):
        shown.insert(0, blocks.section("This has changed since that message. Read it again."))
    shown.append(blocks.buttons(blocks.link("Open in Waypost", approval.url)))
    if not offer.actions:
        return _modal(shown)
    chosen = _CHOSEN_BY.get(click.button) if click.button else None
    shown.append(_decision(offer.actions, chosen))
    if reasons := approval.policy.reasons:
        options = [_option(reason, reason) for reason in reasons]
        choice = {"type": "static_select", "options": options}
        shown.append(_input(REASON, "Reason", choice, hint="Choose one if you reject."))
    comment = {"type": "plain_text_input", "multiline": True, "max_length": blocks.LONGEST_TEXT}
    shown.append(_input(COMMENT, "Comment", comment, hint="It is sent with your decision."))
    carried = {"private_metadata": value_of(approval, is_shown=True), "callback_id": "review"}
    return (
        _modal(shown) | carried | {"submit": blocks.plain("Send"), "close": blocks.plain("Cancel")}
    )


def saying(text: str) -> Json:
    return _modal([blocks.section(text)])


def _modal(shown: list[Json]) -> Json:
    return {"type": "modal", "title": blocks.plain("Waypost"), "blocks": shown}


def _decision(actions: list[Action], chosen: Action | None) -> Json:
    options = {action: _option(_LABELS[action], action) for action in actions}
    initial = {"initial_option": options[chosen]} if chosen and chosen in options else {}
    choice = {"type": "radio_buttons", "options": list(options.values()), **initial}
    return _input(ACTION, "Decision", choice)


def _option(label: str, value: str) -> Json:
    return {"text": blocks.plain(label[:_LONGEST_OPTION]), "value": str(value)}


def _input(name: str, label: str, element: Json, hint: str = "") -> Json:
    """One with a hint is optional."""
    optional = {"optional": True, "hint": blocks.plain(hint)} if hint else {}
    named = {"block_id": name, "label": blocks.plain(label), **optional}
    return {"type": "input", **named, "element": {**element, "action_id": name}}
