"""A form whose sign-in has ended, or has been replaced by one in another tab.

It does nothing. What it holds is kept, and its author is offered a button that sends it again.
"""

import secrets
from collections.abc import Callable
from http import HTTPStatus
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.contrib.auth.decorators import login_required
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.deprecation import MiddlewareMixin
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from approvals import search
from approvals.access import visibility
from approvals.access.kept_forms import KEPT_FOR, KeptForm, KeptForms
from approvals.models import Person
from approvals.pages import errors, kept_fields
from approvals.pages.authors import AUTHOR, TOKEN, Author, author_of

_COOKIE = "kept_forms"
# Names the kept form of which a post is the second sending.
_KEY = "kept_form"
_SIGN_IN = ("account_login", "company_sign_in")


class StaleFormGuard(MiddlewareMixin):
    """For a form whose CSRF token is still good. It comes after all that can end a sign-in."""

    def process_view(
        self, request: HttpRequest, view: Callable[..., Any], *route: Any
    ) -> HttpResponse | None:
        if request.method != "POST" or getattr(view, "csrf_exempt", False):
            return None
        author = author_of(request)
        if not author or author.person_id == request.user.pk:
            return None
        if _can_be_kept(request):
            return _keep(request, author)
        return errors.out_of_date(request) if request.user.is_authenticated else None

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        """Once it has been sent again, Back or a second tab must not offer it a third time."""
        browser = request.COOKIES.get(_COOKIE)
        is_taken = (
            response.status_code < HTTPStatus.UNAUTHORIZED and _COOKIE not in response.cookies
        )
        if browser and is_taken and _KEY in request.POST and isinstance(request.user, Person):
            KeptForms(request.user.pk, browser).drop(request.POST.get(_KEY, ""))
        return response


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    if request.method != "POST" or reason.startswith(("Origin", "Referer")):
        return errors.csrf_failure(request, reason)
    if (author := author_of(request)) and _can_be_kept(request):
        return _keep(request, author)
    if settings.CSRF_COOKIE_NAME not in request.COOKIES:
        return errors.csrf_failure(request, reason)
    if request.resolver_match and request.resolver_match.url_name in _SIGN_IN:
        # That page checks the address, and sends on whoever has signed in meanwhile.
        return redirect_to_login(request.POST.get("next") or settings.LOGIN_REDIRECT_URL)
    return errors.out_of_date(request)


@never_cache
@require_safe
@login_required
def kept_form(request: HttpRequest, key: str) -> HttpResponse:
    assert isinstance(request.user, Person)
    form = KeptForms(request.user.pk, request.COOKIES.get(_COOKIE, "")).find(key)
    if not form:
        return render(request, "account/no_kept_form.html", status=HTTPStatus.NOT_FOUND)
    typed = kept_fields.in_words(form.fields)
    context = {"form": form, "fields": [*form.fields, (_KEY, key)], "typed": typed}
    context["titles"] = _titles_in(form, request.user)
    return render(request, "account/kept_form.html", context)


def _titles_in(form: KeptForm, person: Person) -> list[str]:
    """Of the approvals that it would decide, which its address and its selection name by id."""
    named = [urlsplit(form.url).path, *(value for name, value in form.fields if name == "item")]
    ids = [search.id_in(text.partition(" ")[0]) for text in named]
    approvals = visibility.readable_by(person).filter(pk__in=[id for id in ids if id])
    return [each.shown_title for each in approvals.order_by("deadline_at").only("title")]


def _can_be_kept(request: HttpRequest) -> bool:
    """A script's request leaves its page as it is, and the account's forms hold nothing to keep.

    An erasure's form names someone who is to be forgotten, and so must not be stored.
    """
    if request.path_info.startswith("/admin/erase/"):
        return False
    is_of_the_account = request.path_info.startswith(("/accounts/", "/admin/logout/"))
    has_password = any("password" in name for name in request.POST)
    return not ("HX-Request" in request.headers or is_of_the_account or has_password)


def _keep(request: HttpRequest, author: Author) -> HttpResponse:
    fields = [
        (name, value)
        for name, values in request.POST.lists()
        for value in values
        if name not in (TOKEN, AUTHOR, _KEY)
    ]
    browser = request.COOKIES.get(_COOKIE) or secrets.token_urlsafe(24)
    form = KeptForm(author.page_title, request.get_full_path(), fields)
    response = redirect("kept_form", KeptForms(author.person_id, browser).keep(form))
    is_secure = settings.SESSION_COOKIE_SECURE
    response.set_cookie(_COOKIE, browser, KEPT_FOR, secure=is_secure, httponly=True, samesite="Lax")
    return response
