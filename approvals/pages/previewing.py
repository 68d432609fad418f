"""Showing what the typing on a page would send. Nothing here decides or stores anything."""

from typing import Any

from django.http import HttpRequest, QueryDict
from django.template.loader import render_to_string
from django.utils.safestring import SafeString

from approvals import clock
from approvals.lifecycle.amending import Amendment, Effect
from approvals.lifecycle.prospects import prospect
from approvals.models import Approval, Person
from approvals.pages.attachments.cards import Attachments
from approvals.pages.controls.filling import Filling
from approvals.pages.progress import consequence
from approvals.pages.standing import standing


def is_wanted(request: HttpRequest) -> bool:
    """Even beside an action, so that looking can never turn into voting."""
    return "show" in request.POST


def read(approval: Approval, posted: QueryDict) -> Filling:
    if posted.get("show") == "original":
        posted = posted.copy()
        for name in [name for name in posted if name.startswith("edit")]:
            del posted[name]
    filling = Filling(approval, posted)
    filling.read()
    if "tried" not in posted:
        filling.overlook_unanswered()
    return filling


def effect_of(filling: Filling) -> Effect:
    approval = filling.approval
    return Amendment.leading_to(approval, filling.draft, filling.answers).effect_on(approval)


def effect_shown(approval: Approval, sent: QueryDict) -> Effect:
    """The one that "Who decides" followed, on the page from which a poll or a vote comes."""
    named, numbers = sent.getlist("stages"), range(1, len(approval.policy.stages) + 1)
    stages = [number for number in numbers if str(number) in named]
    return Effect(stages or approval.stages_applying, "voids" in sent)


def surprise(person: Person, filling: Filling, posted: QueryDict) -> str:
    """What a voter must be told first, if their edit leaves other stages than their page showed.

    Without scripts, or just after typing, the page has not followed the edit.
    """
    approval, effect, now = filling.approval, effect_of(filling), clock.now()
    if effect.stages == effect_shown(approval, posted).stages:
        return ""
    theirs = standing(person, approval, now)
    if not theirs.voter:
        return ""
    sequel = consequence(theirs, prospect(approval, theirs.voter, now, effect))
    return f"Your edit changes who decides. {sequel} Press Approve again to confirm."


def parts(filling: Filling, **more: Any) -> dict[str, SafeString]:
    """What follows from the typing, by element id. The inputs themselves are never replaced."""
    context = {"approval": filling.approval, "filling": filling, "draft": filling.draft, **more}
    templates = {"changes": "changes", "unsent": "unsent", "doubts": "doubts"}
    if any(control.path == ("draft", "text") for control in filling.offer.edits):
        templates["draft-text"] = "draft_text"
        context["files"] = Attachments(filling.approval)
    drawn = {id: render_to_string(f"inbox/{name}.html", context) for id, name in templates.items()}
    return drawn | {
        f"{name}-faults": render_to_string("inbox/control_faults.html", {"filled": filled})
        for name, filled in filling.filled.items()
    }
