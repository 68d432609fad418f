"""A comment or a hand-over from the page. Neither is a vote.

Their inputs belong to the vote's form, so that a browser without JavaScript sends all that was
typed on the page, whichever button is pressed, and gets it back.
"""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any
from uuid import UUID

from django.http import HttpRequest, HttpResponse, HttpResponseRedirect, JsonResponse, QueryDict
from django.shortcuts import get_object_or_404

from approvals import clock
from approvals.lifecycle import commenting, reassigning
from approvals.models import Approval, Person
from approvals.pages import previewing
from approvals.pages.places import Place
from approvals.pages.screen import Screen, Shown
from approvals.pages.standing import readable, standing
from approvals.problems import AlreadyEnded, Invalid, Problem
from approvals.snapshots import snapshot

_HAND_OVER = "hand-over"


def is_wanted(request: HttpRequest) -> bool:
    """Even beside an action, so that talking can never turn into voting."""
    return "send" in request.POST


def unsent(posted: QueryDict) -> str:
    """Why a vote should wait. It leaves the page, and would leave these words behind."""
    if posted.get("remark", "").strip():
        return "You have typed a comment under Activity. Add it or clear it, then decide."
    if posted.get("hand_note", "").strip():
        return "You have typed a message for a hand-over. Send it or clear it, then decide."
    return ""


def confer(
    request: HttpRequest, person: Person, place: Place, id: UUID, *, by_script: bool
) -> HttpResponse:
    posted, status, reason = request.POST.copy(), int(HTTPStatus.OK), ""
    is_hand_over = posted["send"] == _HAND_OVER
    problem = _send(person, id, posted, is_hand_over)
    with snapshot():
        approval = get_object_or_404(readable(person), pk=id)
        if problem:
            heading = "It was not handed over." if is_hand_over else "Your comment was not added."
            status, reason = problem.status, f"{heading} {in_words(problem, person, approval)}"
        if by_script:
            return JsonResponse({"reason": reason}, status=status)
        if not problem:
            for name in ("hand_to", "hand_note") if is_hand_over else ("remark",):
                posted.pop(name, None)
        said = {"hand_refusal" if is_hand_over else "remark_refusal": reason}
        return stay(request, person, place, approval, posted, status, said)


def stay(
    request: HttpRequest,
    person: Person,
    place: Place,
    approval: Approval,
    posted: QueryDict,
    status: int,
    said: Mapping[str, Any],
) -> HttpResponse:
    """The approval's page again, with the typing that was `posted` beside a button."""
    if status == HTTPStatus.OK and not _holds_typing(approval, posted):
        return HttpResponseRedirect(approval.get_absolute_url() + place.onward, status=303)
    screen = Screen(person, place, approval)
    typed = {**_typing(screen, approval, posted), **said}
    return screen.page(request, status, posted=posted, comment=posted.get("comment", ""), **typed)


def _send(person: Person, id: UUID, posted: QueryDict, is_hand_over: bool) -> Problem | None:
    try:
        if not is_hand_over:
            commenting.comment(person, id, {"comment": _given(posted, "remark", "Write it first.")})
        else:
            to = _given(posted, "hand_to", "Choose who should get it.")
            reassigning.reassign(person, id, {"to": to, "comment": posted.get("hand_note", "")})
    except Problem as problem:
        return problem
    return None


def _given(posted: QueryDict, name: str, otherwise: str) -> str:
    if text := posted.get(name, "").strip():
        return text
    raise Invalid(otherwise)


def in_words(problem: Problem, person: Person, approval: Approval) -> str:
    if isinstance(problem, AlreadyEnded):
        return f"It had already ended. {standing(person, approval, clock.now()).obstacle}"
    return " ".join(fault.detail for fault in problem.faults) or problem.detail


def _holds_typing(approval: Approval, posted: QueryDict) -> bool:
    """Whether a redirect could lose anything, or show another draft without saying so."""
    shown = Shown.read(posted)
    has_inputs = not shown.is_read_only and (approval.editable or approval.form is not None)
    has_words = any(map(posted.get, ("comment", "reason", "remark", "hand_to", "hand_note")))
    return bool(has_inputs or has_words or shown.is_behind(approval))


def _typing(screen: Screen, approval: Approval, posted: QueryDict) -> dict[str, Any]:
    shown = Shown.read(posted)
    typed: dict[str, Any] = {"has_moved_on": shown.is_behind(approval)}
    if shown.is_read_only:
        return typed
    filling = previewing.read(approval, posted)
    # Typing that was meant for one draft must never be laid over another.
    if screen.standing and screen.standing.voter and not shown.is_behind(approval):
        return typed | {"filling": filling}
    return typed | {"kept": filling.typing}
