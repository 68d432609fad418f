"""The settings page. Each of its forms posts back to it, and says in `do` what it is for."""

from collections.abc import Callable
from datetime import timedelta
from http import HTTPStatus
from typing import Any

from django import forms
from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.core.exceptions import BadRequest
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods

from approvals import clock
from approvals.access import delegating, tokens
from approvals.models import Person
from approvals.pages.settings import absence
from approvals.pages.settings.absence import AbsenceForm
from approvals.pages.settings.preferences import PreferencesForm
from approvals.problems import Invalid


class TokenForm(forms.Form):
    name = forms.CharField(
        max_length=60,
        widget=forms.TextInput({"autocomplete": "off", "placeholder": "Such as: laptop script"}),
        error_messages={"required": "Name it, so that you know later which one to revoke."},
    )


@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
@login_required
def settings(request: HttpRequest) -> HttpResponse:
    person = request.user
    assert isinstance(person, Person)
    if request.method != "POST":
        return _page(request, person)
    if not (act := _ACTS.get(request.POST.get("do", ""))):
        raise BadRequest
    return act(request, person)


def _save_preferences(request: HttpRequest, person: Person) -> HttpResponse:
    form = PreferencesForm(person, request.POST)
    if not form.is_valid():
        return _refused(request, person, "preferences", form)
    form.save()
    return _done(request, "preferences", "Saved.")


def _add_absence(request: HttpRequest, person: Person) -> HttpResponse:
    form = AbsenceForm(person, request.POST)
    if not (form.is_valid() and (delegation := form.save())):
        return _refused(request, person, "absence", form)
    return _done(request, "absence", f"{delegation.delegate} will stand in for you.")


def _end_absence(request: HttpRequest, person: Person) -> HttpResponse:
    delegating.end(absence.unfinished(person).filter(pk=_chosen(request)), by=person.actor)
    return _done(request, "absence", "Ended. Votes that were already cast still count.")


def _add_token(request: HttpRequest, person: Person) -> HttpResponse:
    form = TokenForm(request.POST)
    if form.is_valid():
        try:
            # In this answer itself, because a redirect would have to store the secret.
            return _page(request, person, issued=tokens.issue_own(person, **form.cleaned_data))
        except Invalid as problem:
            form.add_error("name", problem.detail)
    return _refused(request, person, "token", form)


def _revoke_token(request: HttpRequest, person: Person) -> HttpResponse:
    tokens.revoke(person.tokens.filter(pk=_chosen(request)), by=person.actor)
    return _done(request, "tokens", "Revoked. That token no longer works.")


def _revoke_all_tokens(request: HttpRequest, person: Person) -> HttpResponse:
    tokens.revoke(person.tokens.all(), by=person.actor)
    return _done(request, "tokens", "Revoked. None of your tokens works any longer.")


_ACTS: dict[str, Callable[[HttpRequest, Person], HttpResponse]] = {
    "save_preferences": _save_preferences,
    "add_absence": _add_absence,
    "end_absence": _end_absence,
    "add_token": _add_token,
    "revoke_token": _revoke_token,
    "revoke_all_tokens": _revoke_all_tokens,
}


def _chosen(request: HttpRequest) -> int:
    try:
        return int(request.POST.get("id", ""))
    except ValueError:
        raise BadRequest from None


def _done(request: HttpRequest, section: str, news: str) -> HttpResponse:
    messages.success(request, news, extra_tags=section)
    return redirect(f"{reverse('settings')}#{section}")


def _refused(request: HttpRequest, person: Person, name: str, form: forms.Form) -> HttpResponse:
    form.fields[next(iter(form.errors))].widget.attrs["autofocus"] = True
    response = _page(request, person, **{name: form})
    response.status_code = HTTPStatus.BAD_REQUEST
    return response


def _page(request: HttpRequest, person: Person, **shown: Any) -> HttpResponse:
    context = {
        "preferences": PreferencesForm(person),
        "absence": AbsenceForm(person),
        "token": TokenForm(),
        # An absence that ends at midnight reads as lasting until 23:59 on its last day.
        "delegations": [
            (each, each.ends_at - timedelta(seconds=1)) for each in absence.unfinished(person)
        ],
        "tokens": person.tokens.filter(revoked_at=None).order_by("-id"),
        "now": clock.now(),
    }
    return render(request, "settings/settings.html", {**context, **shown})
