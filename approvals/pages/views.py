"""The inbox, an approval's page, decisions in bulk, and what an open page asks for."""

from collections.abc import Callable
from functools import wraps
from http import HTTPStatus
from typing import Any
from uuid import UUID

from django.contrib.auth.views import redirect_to_login
from django.http import (
    HttpRequest,
    HttpResponse,
    HttpResponseBase,
    HttpResponseRedirect,
    JsonResponse,
)
from django.shortcuts import get_object_or_404
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_safe

from approvals.access import visibility
from approvals.lifecycle import watching
from approvals.models import Person
from approvals.pages import bulk, claims, conferring, deciding, errors, proofs, spot_checks
from approvals.pages.attachments import responses
from approvals.pages.places import Place
from approvals.pages.screen import Screen
from approvals.pages.standing import readable, without_drafts
from approvals.snapshots import snapshot
from approvals.work import long_polls

View = Callable[..., HttpResponseBase]

# Shorter than a proxy's patience.
NEWS_SECONDS = 25


def _for_a_person(view: View) -> View:
    @never_cache
    @wraps(view)
    def signed_in(request: HttpRequest, **route: Any) -> HttpResponseBase:
        if isinstance(person := request.user, Person):
            return view(request, person, Place.read(request.GET), **route)
        if request.method == "POST" or deciding.is_htmx(request):
            # A redirect would lose the comment, or hand a script the sign-in page.
            return errors.signed_out(request)
        return redirect_to_login(request.get_full_path())

    return signed_in


@require_safe
@_for_a_person
@snapshot()
def inbox(request: HttpRequest, person: Person, place: Place) -> HttpResponse:
    return Screen(person, place, None).page(request)


@require_http_methods(["GET", "HEAD", "POST"])
@_for_a_person
def approval(request: HttpRequest, person: Person, place: Place, id: UUID) -> HttpResponse:
    if claims.is_wanted(request):
        return claims.press(request, person, place, id, by_script=deciding.is_htmx(request))
    if conferring.is_wanted(request):
        return conferring.confer(request, person, place, id, by_script=deciding.is_htmx(request))
    if spot_checks.is_wanted(request):
        return spot_checks.answer(request, person, place, id)
    if request.method == "POST":
        return deciding.decide(request, person, place, id)
    with snapshot():
        return Screen(person, place, get_object_or_404(readable(person), pk=id)).page(request)


@require_http_methods(["GET", "HEAD", "POST"])
@_for_a_person
def take(request: HttpRequest, person: Person, place: Place) -> HttpResponse:
    if request.method == "POST":
        return claims.take_next(request, person, place)
    return HttpResponseRedirect(f"/{place.onward}")


@require_http_methods(["GET", "HEAD", "POST"])
@_for_a_person
def in_bulk(request: HttpRequest, person: Person, place: Place) -> HttpResponse:
    if request.method == "POST":
        return bulk.decide(request, person, place)
    return bulk.show(request, person, place)


@require_safe
@_for_a_person
def attachment(
    request: HttpRequest,
    person: Person,
    place: Place,
    id: UUID,
    file_id: UUID,
    page: int | None = None,
) -> HttpResponseBase:
    return responses.send(person, id, file_id, page)


@require_safe
@_for_a_person
def evidence(request: HttpRequest, person: Person, place: Place, id: UUID) -> HttpResponse:
    return proofs.send_evidence(person, id)


@require_safe
@_for_a_person
def receipt(request: HttpRequest, person: Person, place: Place, id: UUID) -> HttpResponse:
    return proofs.send_receipt(person, id)


@require_safe
@_for_a_person
def news(request: HttpRequest, person: Person, place: Place, id: UUID) -> HttpResponse:
    """How many events the approval has, as soon as that is not the number that the page has."""
    events = get_object_or_404(visibility.readable_by(person).only("pk"), pk=id).events
    count = events.count()
    if request.GET.get("events") == str(count):
        if long_polls.hold(request, watching.news, (id, count), NEWS_SECONDS):
            return HttpResponse(status=HTTPStatus.NO_CONTENT)
        count = events.count()
    return JsonResponse({"events": count})


@require_safe
@_for_a_person
@snapshot()
def live(
    request: HttpRequest, person: Person, place: Place, id: UUID | None = None
) -> HttpResponse:
    opened = get_object_or_404(without_drafts(readable(person)), pk=id) if id else None
    changes = Screen(person, place, opened).changes(request.GET.getlist("seen"), request.GET)
    return HttpResponse(changes, status=HTTPStatus.OK if changes else HTTPStatus.NO_CONTENT)
