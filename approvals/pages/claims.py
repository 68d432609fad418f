"""Claiming from the pages: taking the next approval, and the buttons of one that is open.

Those buttons belong to the vote's form, so that without JavaScript all the typing comes back.
"""

import logging
from http import HTTPStatus
from uuid import UUID

from django.contrib import messages
from django.db import Error
from django.db.models import Q
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect, JsonResponse
from django.shortcuts import get_object_or_404
from django.template.loader import render_to_string

from approvals import clock
from approvals.access.claims import held_by
from approvals.access.visibility import Reach
from approvals.lifecycle import claims
from approvals.models import Approval, Person
from approvals.pages import conferring
from approvals.pages.listing import next_to_decide
from approvals.pages.places import Place, Tab
from approvals.pages.standing import readable
from approvals.problems import Claimed, Invalid, Problem
from approvals.snapshots import snapshot

logger = logging.getLogger(__name__)

_RENEW = "renew"
# The session keeps the ids of this many that the person released last.
_RELEASED, _MOST_RELEASED = "released_claims", 50
_ALREADY_HELD = "You have already claimed this one. Decide or release it, then take the next."
_NONE_FREE = "Nothing{} is free to take. It has all been claimed, handed to others or decided."


def is_wanted(request: HttpRequest) -> bool:
    """Even beside an action, so that claiming can never turn into voting."""
    return "claim" in request.POST


def is_renewal(request: HttpRequest) -> bool:
    return request.POST.get("claim") == _RENEW


def take_next(request: HttpRequest, person: Person, place: Place) -> HttpResponse:
    reach, place = Reach.of(person, clock.now()), place.on(Tab.WAITING)
    if approval := _first_held(reach):
        # By this tag, the page's script removes the message when the claim ends.
        messages.info(request, _ALREADY_HELD, extra_tags="while-claimed")
    elif not (approval := _take(request, reach, place)):
        messages.warning(request, _NONE_FREE.format(" that matches" if place.filters else ""))
    url = (approval.get_absolute_url() if approval else "/") + place.query
    return HttpResponseRedirect(url, status=HTTPStatus.SEE_OTHER)


def next_after(
    request: HttpRequest, person: Person, decided: Approval, place: Place
) -> tuple[Approval | None, Place]:
    """What opens after a vote. If the next in the list has claims, it is taken as by Take next."""
    reach = Reach.of(person, clock.now())
    following, there = next_to_decide(reach, decided, place)
    if not (following and following.claim_for):
        return following, there
    try:
        taken = _first_held(reach) or _take(request, reach, there)
    except Error:
        # The vote has counted, and an error here would be recorded as a failed one.
        logger.exception("The next approval could not be claimed.")
        return following, there
    if taken:
        return taken, there.start.after_voting_on(decided.id)
    # Those with claims were handed to others, or others were quicker.
    return next_to_decide(reach, decided, place, Q(claim_for=None))


def _first_held(reach: Reach) -> Approval | None:
    return Approval.objects.only("pk").filter(pk__in=held_by(reach.person, reach.now)[:1]).first()


def _take(request: HttpRequest, reach: Reach, place: Place) -> Approval | None:
    """For a person who holds none. What they have released comes last, so that they can skip it."""
    listed = place.on(Tab.WAITING).filters.narrow(Approval.objects.all(), reach)
    if place.tab is Tab.ESCALATED:
        listed = listed.filter(level__gt=0)
    released, policy = request.session.get(_RELEASED, []), place.filters.policy or None
    taken = claims.take_from(reach, listed.exclude(pk__in=released), policy=policy)
    if not taken and released:
        taken = claims.take_from(reach, listed.filter(pk__in=released), policy=policy)
    if not taken:
        return None
    # The other half of a double click, or a second tab, may have taken one at the same moment.
    for surplus in held_by(reach.person, reach.now)[1:]:
        claims.release(reach.person, surplus)
    return _first_held(reach) or taken


def press(
    request: HttpRequest, person: Person, place: Place, id: UUID, *, by_script: bool
) -> HttpResponse:
    problem, is_held = None, False
    try:
        is_held = _act(request, person, id)
    except Problem as refused:
        problem = refused
    if by_script and not problem:
        return JsonResponse({"is_held": is_held, "refusal": ""})
    with snapshot():
        approval = get_object_or_404(readable(person), pk=id)
        status, refusal = int(HTTPStatus.OK), ""
        if problem:
            said = {"reason": _reason(problem, person, approval), "is_claim": True}
            status, refusal = problem.status, render_to_string("inbox/refusal.html", said)
        if by_script:
            return JsonResponse({"is_held": False, "refusal": refusal}, status=status)
        shown = {"refusal": refusal}
        return conferring.stay(request, person, place, approval, request.POST, status, shown)


def _act(request: HttpRequest, person: Person, id: UUID) -> bool:
    """Whether the person has a claim afterwards."""
    button = request.POST["claim"]
    if button == _RENEW:
        return claims.renew(person, id)
    if button == "release":
        claims.release(person, id)
        earlier = [each for each in request.session.get(_RELEASED, []) if each != id.hex]
        request.session[_RELEASED] = [*earlier, id.hex][-_MOST_RELEASED:]
        return False
    if button not in ("claim", "take-over"):
        raise Invalid("The form was incomplete. Press the button again.")
    claims.claim(person, id, {"take_over": button == "take-over"})
    return True


def _reason(problem: Problem, person: Person, approval: Approval) -> str:
    if isinstance(problem, Claimed):
        return f"{problem.holders[-1]['name']} claimed it first."
    return conferring.in_words(problem, person, approval)
