"""Signing in and passwords: the few routes of allauth that Waypost offers.

There is no sign-up, and no way to change one's own email, because policies ask for people by it.
"""

from collections.abc import Callable
from http import HTTPStatus
from typing import Any

from allauth.account import views
from allauth.account.utils import get_next_redirect_url
from django.conf import settings
from django.contrib import auth
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path, re_path
from django.views.decorators.cache import never_cache
from django.views.generic import RedirectView

from approvals.access import iap
from approvals.models import Person
from approvals.pages import company, stale_forms
from approvals.pages.new_passwords import ChangePassword, SetPassword

View = Callable[..., HttpResponse]

_KEPT = "accounts/kept/"


class SignIn(views.LoginView):
    def get_context_data(self, **given: Any) -> dict[str, Any]:
        return {
            **super().get_context_data(**given),
            "has_people": Person.objects.exists(),
            "has_kept_form": (self.get_next_url() or "").startswith(f"/{_KEPT}"),
            "has_provider": bool(settings.WAYPOST_OIDC_ISSUER),
            "starts_at_password": self.request.method == "POST" or not settings.WAYPOST_OIDC_ISSUER,
            "provider_name": settings.WAYPOST_OIDC_NAME,
        }

    def post(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        return _with_passwords(super().post)(request, *args, **kwargs)


def sign_out(request: HttpRequest) -> HttpResponse:
    if settings.WAYPOST_IAP_AUDIENCE and request.method == "POST":
        # While the proxy keeps its own cookie, the next page would sign them in again.
        auth.logout(request)
        return company.send_on(request, "Signing out", iap.SIGN_OUT_URL)
    response: HttpResponse = views.logout(request)
    return response


def _with_passwords(view: View) -> View:
    @never_cache
    def unless_turned_off(request: HttpRequest, /, *args: Any, **route: Any) -> HttpResponse:
        if not settings.WAYPOST_PASSWORD_SIGN_IN:
            return _no_password(request)
        return view(request, *args, **route)

    return unless_turned_off


def _no_password(request: HttpRequest) -> HttpResponse:
    return render(request, "account/no_password.html", status=HTTPStatus.FORBIDDEN)


def change_password(request: HttpRequest) -> HttpResponse:
    if isinstance(request.user, Person) and not request.user.has_usable_password():
        return _no_password(request)
    response: HttpResponse = ChangePassword.as_view()(request)
    return response


def reset_password(request: HttpRequest) -> HttpResponse:
    if not settings.WAYPOST_SENDS_MAIL:
        return render(request, "account/password_reset_by_admin.html")
    response: HttpResponse = views.password_reset(request)
    return response


def enter_admin(request: HttpRequest) -> HttpResponse:
    """In place of the admin's own sign-in form, which has no rate limit."""
    destination = get_next_redirect_url(request) or "/admin/"
    if not isinstance(request.user, Person):
        return redirect_to_login(destination)
    if not request.user.is_staff:
        raise PermissionDenied(
            "The admin is for admins, operators and auditors. Your account has none of these roles."
        )
    return redirect(destination)


urlpatterns = [
    path("accounts/login/", SignIn.as_view(), name="account_login"),
    path("accounts/logout/", never_cache(sign_out), name="account_logout"),
    path("accounts/company/", company.leave, name="company_sign_in"),
    path("accounts/company/callback/", company.come_back, name="company_return"),
    path(f"{_KEPT}<slug:key>/", stale_forms.kept_form, name="kept_form"),
    path("accounts/inactive/", never_cache(views.account_inactive), name="account_inactive"),
    path(
        "accounts/password/change/",
        _with_passwords(change_password),
        name="account_change_password",
    ),
    path(
        "accounts/password/reset/", _with_passwords(reset_password), name="account_reset_password"
    ),
    path(
        "accounts/password/reset/done/",
        _with_passwords(views.password_reset_done),
        name="account_reset_password_done",
    ),
    re_path(
        r"^accounts/password/reset/key/(?P<uidb36>[0-9A-Za-z]+)-(?P<key>.+)/$",
        _with_passwords(SetPassword.as_view()),
        name="account_reset_password_from_key",
    ),
    path("admin/login/", never_cache(enter_admin)),
    path("admin/logout/", never_cache(sign_out)),
    path("admin/password_change/", RedirectView.as_view(pattern_name="account_change_password")),
]
