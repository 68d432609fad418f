"""Answering a click or a dialog, whether it came by HTTP or over Socket Mode.

Slack waits three seconds for the acknowledgement, and never sends a click again. So the vote is
committed first where there is time, and anything that is said to Slack follows in the background.
"""

import logging
import re
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial

from django.db import connection

from approvals import clock
from approvals.access import eligibility, visibility
from approvals.lifecycle import voting
from approvals.lifecycle.ending import already_ended
from approvals.models import Action, Approval, Person, SlackMessage
from approvals.notices import slack_messages
from approvals.problems import (
    AlreadyEnded,
    Claimed,
    Invalid,
    NotEligible,
    NotFound,
    Problem,
    StaleDraft,
)
from approvals.slack import accounts, api, blocks, dialogs, drafts, updates
from approvals.slack.api import Json, Trouble
from approvals.slack.clicks import ACTION, COMMENT, REASON, Click
from approvals.snapshots import snapshot
from approvals.uptime import failed_votes
from approvals.work.threads import in_thread

logger = logging.getLogger(__name__)

ANSWER_SECONDS = 2.5
# A click beyond these waits for its turn, and that wait comes on top of ANSWER_SECONDS.
CLICKS_AT_ONCE = 128
_VIA = "slack"
_DONE = {
    Action.APPROVE: "You approved this.",
    Action.REJECT: "You rejected this.",
    Action.REQUEST_CHANGES: "You sent this back for changes.",
}
_AT_A_TIME = re.compile(r" at [\d-]+T[\d:.]+Z")
_AGAIN = "Try again, or decide in Waypost. A vote counts only once."


@dataclass(frozen=True)
class _Outcome:
    # What the person is told, unless the message is about to show it.
    text: str = ""
    is_refusal: bool = False
    # The dialog's input that a refusal is about.
    input: str = ACTION
    dialog: Json | None = None


_SLOW = _Outcome(f"Waypost is slow to answer. {_AGAIN}", is_refusal=True)


def acknowledge(click: Click | None) -> Json | None:
    """The body of the acknowledgement, if it has one. It is ready in time, whatever hangs."""
    if click is None:
        return None
    ready = Future[_Outcome]()
    in_thread(partial(_handle, click, ready))
    try:
        outcome = ready.result(ANSWER_SECONDS)
    except TimeoutError:
        outcome = _SLOW
    if click.button or not outcome.text:
        return None
    if outcome.is_refusal:
        # The dialog stays open, with what was typed.
        return {"response_action": "errors", "errors": {outcome.input: outcome.text}}
    return {"response_action": "update", "view": dialogs.saying(outcome.text)}


def _handle(click: Click, ready: Future[_Outcome]) -> None:
    try:
        with failed_votes.under_way():
            ready.set_result(outcome := _outcome_of(click))
            if outcome.dialog:
                outcome = _open(click, outcome.dialog)
        if click.button and outcome.text:
            api.reply(click.response_url, blocks.fallback(outcome.text))
    except Trouble as trouble:
        logger.warning("%s", trouble)
    except Exception:
        logger.exception("Answering a click in Slack on approval %s failed.", click.approval_id.hex)
    finally:
        connection.close()


def _outcome_of(click: Click) -> _Outcome:
    try:
        person = accounts.person_behind(click.user_id)
        return _vote(person, click, click.action) if click.action else _review(person, click)
    except Problem as problem:
        return _refusal(problem)
    except Trouble as trouble:
        logger.warning("%s", trouble)
        return _failed(click, "Slack did not say whose account this is.")
    except Exception:
        logger.exception("A click in Slack on approval %s failed.", click.approval_id.hex)
        return _failed(click, "Waypost failed, and may not have recorded this.")


def _failed(click: Click, why: str) -> _Outcome:
    """The person may have meant to reject, so silence must not approve."""
    failed_votes.note([click.approval_id])
    return _Outcome(f"{why} {_AGAIN}", is_refusal=True)


def _open(click: Click, dialog: Json) -> _Outcome:
    try:
        api.call("views.open", trigger_id=click.trigger_id, view=dialog)
    except Trouble as trouble:
        logger.warning("%s", trouble)
        return _failed(click, "Slack did not open the dialog.")
    return _Outcome()


@snapshot()
def _review(person: Person, click: Click) -> _Outcome:
    approval, now = _find(person, click), clock.now()
    voter = eligibility.as_voter(person, approval, now)
    if not approval.is_pending:
        raise already_ended(approval)
    return _Outcome(dialog=dialogs.review(approval, voter, click, now))


def _vote(person: Person, click: Click, action: Action) -> _Outcome:
    with snapshot():
        _check_offered(_find(person, click), click, action)
    # A reason that was chosen before a change of mind must not stand in the way.
    reason = click.reason if action is Action.REJECT else None
    ballot = {"draft_hash": click.draft_hash, "comment": click.comment, "reason": reason}
    voting.vote(person, click.approval_id, {"action": action, **ballot}, via=_VIA)
    clicked = SlackMessage.objects.filter(conversation=click.conversation, ts=click.ts)
    is_known = slack_messages.outdate(clicked, clock.now())
    return _Outcome("" if is_known and updates.are_prompt() else _DONE[action])


def _find(person: Person, click: Click) -> Approval:
    return visibility.find(visibility.readable_by(person).defer("decision_text"), click.approval_id)


def _check_offered(approval: Approval, click: Click, action: Action) -> None:
    """Nothing is decided here that Slack did not show. `vote` refuses any other draft."""
    offer = drafts.offer(approval)
    is_shown = approval.draft_hash == click.draft_hash and action in offer.actions
    if approval.is_pending and not is_shown:
        if approval.draft_hash != click.draft_hash:
            raise StaleDraft("The draft has changed.")
        raise NotEligible(offer.needs_the_page or "It can only be approved or rejected.")
    if action is Action.REQUEST_CHANGES and not click.comment.strip():
        raise Invalid.at(f"/{COMMENT}", "Say what should change.")


def _refusal(problem: Problem) -> _Outcome:
    text, input = problem.detail, ACTION
    match problem:
        case NotFound():
            text = "You have not been asked to review this."
        case StaleDraft():
            text = (
                "This has changed since you read it, so your vote was not counted. Read it again."
            )
        case AlreadyEnded():
            # The API's times are for programs, and a reply cannot show one in its reader's zone.
            text = _AT_A_TIME.sub("", text)
        case Claimed():
            text += " You can do that in Waypost."
        case Invalid() if problem.faults:
            fault = problem.faults[0]
            text = fault.detail
            input = name if (name := fault.pointer[1:]) in (REASON, COMMENT) else ACTION
    return _Outcome(text, is_refusal=True, input=input)
