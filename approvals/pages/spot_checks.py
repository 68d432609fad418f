"""An answer to a spot check. It opens the next check, or says why not and keeps the comment."""

from typing import Any
from uuid import UUID

from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404
from django.template.loader import render_to_string

from approvals import clock
from approvals.access.visibility import Reach
from approvals.documents import fold
from approvals.lifecycle import spot_checks
from approvals.models import Person
from approvals.pages import conferring
from approvals.pages.deciding import fault_in, go_on_to, is_htmx
from approvals.pages.listing import next_to_check
from approvals.pages.places import Place
from approvals.pages.screen import Screen, replacements
from approvals.pages.standing import readable
from approvals.problems import Invalid, Problem
from approvals.snapshots import snapshot

_AGREES = {"agree": True, "disagree": False}


def is_wanted(request: HttpRequest) -> bool:
    return "check" in request.POST


def answer(request: HttpRequest, person: Person, place: Place, id: UUID) -> HttpResponse:
    try:
        checked = spot_checks.answer(person, id, _verdict(request.POST))
    except Problem as problem:
        return _refuse(request, person, place, id, problem)
    return go_on_to(request, *next_to_check(Reach.of(person, clock.now()), checked, place))


def _verdict(posted: QueryDict) -> dict[str, Any]:
    if (button := fold(posted.get("check", ""))) not in _AGREES:
        raise Invalid("The form was incomplete. Choose Agree or Disagree again.")
    if unsent := conferring.unsent(posted):
        raise Invalid(unsent)
    return {"agree": _AGREES[button], "comment": posted.get("comment", "")}


@snapshot()
def _refuse(
    request: HttpRequest, person: Person, place: Place, id: UUID, problem: Problem
) -> HttpResponse:
    approval = get_object_or_404(readable(person), pk=id)
    # Nobody should be asked to correct an answer that could not count anyway.
    problem = spot_checks.why_not(person, approval, clock.now()) or problem
    comment = request.POST.get("comment", "")
    is_in_comment = any(fault.pointer == "/comment" for fault in problem.faults)
    context = {
        "reason": fault_in(comment) if is_in_comment else problem.detail,
        "is_check": True,
        "is_unfinished": isinstance(problem, Invalid),
    }
    refusal = render_to_string("inbox/refusal.html", context)
    screen = Screen(person, place, approval)
    if is_htmx(request):
        return HttpResponse(replacements({"refusal": refusal}) + screen.changes((), request.POST))
    return screen.page(request, problem.status, refusal=refusal, comment=comment)
