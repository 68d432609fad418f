"""Company sign-in: the pages of the round trip, and keeping a session true to its account."""

import logging
from collections.abc import Callable
from datetime import timedelta
from http import HTTPStatus
from typing import Any

from allauth.account.utils import get_next_redirect_url
from allauth.decorators import rate_limit
from allauth.socialaccount.models import SocialAccount
from django.conf import settings
from django.contrib import auth
from django.contrib.sessions.models import Session
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import render
from django.utils.cache import add_never_cache_headers
from django.utils.deprecation import MiddlewareMixin
from django.utils.encoding import iri_to_uri
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET, require_POST

from approvals import clock
from approvals.access import company_accounts, iap, openid
from approvals.access.company_accounts import Refused
from approvals.directory import sign_ins
from approvals.models import Person
from approvals.pages import errors
from approvals.problems import Unauthenticated, Unavailable, quoted

logger = logging.getLogger(__name__)

# Without SCIM, Waypost is not told when the provider closes an account. So it asks each day.
_SESSION_LASTS = timedelta(hours=12)
_LINK = "company_account"
_BATCH = 500
# These take bearer tokens or signatures, and never look at a session.
_FOR_PROGRAMS = ("/api/", "/steps/", "/metrics", "/slack/")


@require_POST
@never_cache
@rate_limit(action="login")  # type: ignore[untyped-decorator]
def leave(request: HttpRequest) -> HttpResponse:
    if not settings.WAYPOST_OIDC_ISSUER:
        raise Http404
    next_url = get_next_redirect_url(request)
    try:
        url = openid.depart(request, next_url, ask_again="another" in request.POST)
    except Unavailable as error:
        return _unavailable(request, error, next_url)
    return send_on(request, "Signing in", url)


@require_GET
@never_cache
def come_back(request: HttpRequest) -> HttpResponse:
    if not settings.WAYPOST_OIDC_ISSUER:
        raise Http404
    if not (departure := openid.departure_of(request)):
        reason = "It was already used, took over ten minutes, or began in another browser."
        return _stop(request, HTTPStatus.BAD_REQUEST, "That sign-in has lapsed", reason)
    if "error" in request.GET or not request.GET.get("code"):
        said = request.GET.get("error_description") or request.GET.get("error") or "nothing"
        reason = f"It was cancelled or turned down. Your provider said {quoted(said)}."
        return _stop(request, HTTPStatus.FORBIDDEN, "You are not signed in", reason, departure.next)
    try:
        link = sign_ins.admit(openid.arrival_of(request, departure))
    except Unavailable as error:
        return _unavailable(request, error, departure.next)
    except Refused as refusal:
        return _refused(request, refusal, departure.next)
    _sign_in(request, link)
    return HttpResponseRedirect(departure.next or settings.LOGIN_REDIRECT_URL)


def send_on(request: HttpRequest, heading: str, url: str) -> HttpResponse:
    """In place of a redirect, which the CSP's `form-action` would stop at the first other site.

    Listing the provider there would not do, because it may pass the browser on to any other.
    """
    response = render(request, "account/send_on.html", {"heading": heading, "url": url})
    response["Refresh"] = f"0; url={iri_to_uri(url)}"
    return response


class SessionGuard(MiddlewareMixin):
    """Ends a session whose way in no longer holds. Behind IAP, it follows the header."""

    def process_view(
        self, request: HttpRequest, view: Callable[..., Any], *route: Any
    ) -> HttpResponse | None:
        if request.path_info.startswith(_FOR_PROGRAMS):
            return None
        if settings.WAYPOST_IAP_AUDIENCE:
            return _follow_header(request)
        if isinstance(person := request.user, Person) and not _may_stay(request, person):
            auth.logout(request)
        return None


def end_password_sign_ins() -> None:
    """The guard ends only those that are used. Idle ones would work when passwords came back."""
    sessions, last = Session.objects.filter(expire_date__gt=clock.now()).order_by("pk"), ""
    while batch := list(sessions.filter(pk__gt=last)[:_BATCH]):
        held = {session.pk: session.get_decoded() for session in batch}
        ended = [
            key for key, data in held.items() if auth.SESSION_KEY in data and _LINK not in data
        ]
        Session.objects.filter(pk__in=ended).delete()
        last = batch[-1].pk


def _may_stay(request: HttpRequest, person: Person) -> bool:
    if link_id := request.session.get(_LINK):
        return company_accounts.is_linked(person, settings.WAYPOST_OIDC_ISSUER, link_id)
    return bool(settings.WAYPOST_PASSWORD_SIGN_IN)


def _follow_header(request: HttpRequest) -> HttpResponse | None:
    try:
        link = company_accounts.link_of(iap.identity_of(request))
    except Unavailable as error:
        return errors.not_let_in(request, HTTPStatus.SERVICE_UNAVAILABLE, str(error))
    except Unauthenticated as error:
        return errors.not_let_in(request, HTTPStatus.UNAUTHORIZED, str(error))
    except Refused as refusal:
        auth.logout(request)
        return _refused(request, refusal)
    if request.user != link.user or request.session.get(_LINK) != link.pk:
        auth.logout(request)
        # Only on opening a page. A form that one person filled in must not go in another's name.
        if request.method in ("GET", "HEAD") and "HX-Request" not in request.headers:
            _sign_in(request, link)
    return None


def _sign_in(request: HttpRequest, link: SocialAccount) -> None:
    auth.login(request, link.user)
    request.session[_LINK] = link.pk
    request.session.set_expiry(_SESSION_LASTS)


def _refused(request: HttpRequest, refusal: Refused, next_url: str | None = None) -> HttpResponse:
    logger.warning("Company sign-in refused %s: %s", quoted(refusal.email), refusal)
    more = {"email": refusal.email, "offers_another": True}
    return _stop(request, HTTPStatus.FORBIDDEN, refusal.heading, refusal.reason, next_url, **more)


def _unavailable(request: HttpRequest, error: Unavailable, next_url: str | None) -> HttpResponse:
    status = HTTPStatus.SERVICE_UNAVAILABLE
    return _stop(request, status, "Company sign-in is not working", str(error), next_url)


def _stop(
    request: HttpRequest,
    status: HTTPStatus,
    heading: str,
    reason: str,
    next_url: str | None = None,
    **more: object,
) -> HttpResponse:
    context = {
        "heading": heading,
        "reason": reason,
        "next": next_url,
        "contact": settings.WAYPOST_ADMIN_CONTACT,
        "iap_sign_out_url": settings.WAYPOST_IAP_AUDIENCE and iap.SIGN_OUT_URL,
    }
    response = render(request, "account/not_signed_in.html", context | more, status=status)
    add_never_cache_headers(response)
    return response
