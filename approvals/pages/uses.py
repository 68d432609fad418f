"""What the service did after the decision, in a reviewer's words.

Waypost knows only what a service tells it, and many never redeem or report. So silence is no fault.
"""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from approvals.delivery.kinds import is_own
from approvals.models import Approval, Result, Status, Use
from approvals.models.uses import unapproved_act, use_of
from approvals.pages.rendering import changes
from approvals.pages.rendering.calls import names_a_call
from approvals.pages.rendering.changes import Changes


@dataclass(frozen=True)
class Usage:
    tone: Literal["good", "busy", "bad", "quiet"]
    headline: str
    # The time goes between these two.
    lead: str = ""
    at: datetime | None = None
    remark: str = ""


@dataclass(frozen=True)
class Breach:
    """An act that nobody approved."""

    headline: str
    handled_at: datetime | None
    # From the final draft's data to what was executed, if those differ.
    changes: Changes | None


def usage(approval: Approval, now: datetime) -> Usage | None:
    """For an approval that has ended. None if there is no more to say than its delivery does."""
    use = use_of(approval)
    return usage_of(use) if use else _unused(approval, now)


def usage_of(use: Use) -> Usage:
    if use.result == Result.FAILED:
        return Usage("bad", "Failed", "Reported", use.reported_at)
    if use.unapproved_at:
        headline = "Did something else" if use.matches is False else "Acted without approval"
        return Usage("bad", headline, "Reported", use.unapproved_at)
    if use.result == Result.DONE:
        headline = "Done, as approved" if use.matches else "Done"
        return Usage("good", headline, "Reported", use.reported_at)
    if use.redeemed_at or use.matches:
        lead, at = (
            ("Redeemed", use.redeemed_at) if use.redeemed_at else ("Reported", use.reported_at)
        )
        doubt = "The work may be under way, or have stopped."
        return Usage("busy", "Used, with no result reported", lead, at, doubt)
    return Usage("quiet", "No result reported", "A note came", use.reported_at)


def _unused(approval: Approval, now: datetime) -> Usage | None:
    if approval.status != Status.APPROVED or is_own(approval):
        return None
    if approval.erased_at:
        return Usage("quiet", "No use recorded", remark="It can no longer be redeemed.")
    delivery, until = getattr(approval, "delivery", None), approval.valid_until
    if until is None:
        remark = "Not every service says when it acts."
        return None if delivery else Usage("quiet", "Not yet used", remark=remark)
    remark = "That limits only a service that checks back before it acts."
    if until < now:
        return Usage("quiet", "No use recorded in time", "The limit was", until, remark)
    if names_a_call(approval.run):
        remark = "If the agent has stopped waiting, it must call again."
    # Most services that acknowledge without redeeming have acted by then.
    headline = "No use recorded" if delivery and delivery.acknowledged_at else "Not yet used"
    return Usage("quiet", headline, "It can be used until", until, remark)


def breach(approval: Approval) -> Breach | None:
    use = use_of(approval)
    if not (use and use.unapproved_at):
        return None
    headline = f"{approval.service.name} {unapproved_act(approval.status)}"
    return Breach(headline, use.handled_at, _differences(approval, use))


def _differences(approval: Approval, use: Use) -> Changes | None:
    if use.matches is not False or approval.erased_at:
        return None
    final = (approval.current_draft or {}).get("data")
    return changes.render(changes.between_drafts({"data": final}, {"data": use.executed}))
