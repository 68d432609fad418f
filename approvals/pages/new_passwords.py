"""Setting a password, by a link or with the old one, and what the person must be told then."""

from typing import Any

from allauth.account import views
from allauth.core import ratelimit
from allauth.core.exceptions import ImmediateHttpResponse
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from approvals.models import Person

_SIGN_OUT = "sign_out"


class ChangePassword(views.PasswordChangeView):
    def form_valid(self, form: Any) -> HttpResponse:
        response: HttpResponse = super().form_valid(form)
        return _after_new_password(self.request, form.user) or response


class SetPassword(views.PasswordResetFromKeyView):
    def logout(self) -> None:
        """allauth calls this when someone who is signed in opens another person's link."""
        if _SIGN_OUT not in self.request.POST:
            context = {"owner": self.reset_user}
            raise ImmediateHttpResponse(render(self.request, "account/others_link.html", context))
        super().logout()

    def post(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        if _SIGN_OUT in request.POST:
            return redirect(request.get_full_path())
        response: HttpResponse = super().post(request, *args, **kwargs)
        return response

    def form_valid(self, form: Any) -> HttpResponse:
        response: HttpResponse = super().form_valid(form)
        return _after_new_password(self.request, form.user) or response


def _after_new_password(request: HttpRequest, person: Person) -> HttpResponse | None:
    """End a lockout. Then show their tokens, which whoever knew the old password may have made."""
    for name in (person.username, person.email):
        ratelimit.clear(request, action="login_failed", key=name)
    if not person.tokens.filter(revoked_at=None).exists():
        return None
    warning = (
        "Your password has changed, but these tokens still work, and can vote as you. "
        "Revoke any that you do not know, or that someone else may have."
    )
    messages.warning(request, warning, extra_tags="tokens")
    return redirect(f"{reverse('settings')}#tokens")
