"""The page on which an admin previews an erasure, confirms it, and learns what it did.

A subject is personal data. So it travels only in the bodies of forms, and the result, which is
stored for a repeat of its form, holds neither the subject nor any title.
"""

from contextlib import suppress
from http import HTTPStatus
from typing import Any

from django import forms
from django.core.exceptions import BadRequest, PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_http_methods

from approvals import jsontext
from approvals.access.eligibility import confirm_access
from approvals.admin.base import signed_in
from approvals.admin.reasons import ReasonForm
from approvals.models import Approval, Tombstone
from approvals.problems import Invalid, NotEligible, Problem
from approvals.search import id_in
from runs.models import Run
from waypost.operations import erasure, frame
from waypost.operations.erasure import Report, Selection
from waypost.operations.erasure.selections import pasted_id

ERASE = "approvals.erase_content"
# Few enough for one request, and for a person to read.
MOST_AT_ONCE = 100


class Search(forms.Form):
    what = forms.CharField(
        label="Subject, id or link",
        max_length=2000,
        help_text="A subject as its service sent it, such as customer:4711. Or the id of an "
        "approval or a run, or a link to its page.",
        error_messages={"required": "Type a subject, or paste an id or a link."},
        widget=forms.TextInput(
            {"autocomplete": "off", "autocapitalize": "none", "spellcheck": "false"}
        ),
    )


class Confirmation(ReasonForm):
    reason = forms.CharField(
        label="Why",
        max_length=erasure.LONGEST_REASON,
        widget=forms.Textarea({"rows": 2, "autocomplete": "off"}),
        help_text="Stays in the audit trail under your name, and can never be erased. Give a "
        "ticket's number, and no personal data.",
        error_messages=ReasonForm.base_fields["reason"].error_messages,
    )


@sensitive_post_parameters()
@require_http_methods(["GET", "HEAD", "POST"])
def erase(request: HttpRequest) -> HttpResponse:
    if not request.user.has_perm(ERASE):
        raise PermissionDenied("Only admins can erase.")
    search = Search(request.POST if request.method == "POST" else _linked(request), label_suffix="")
    if not search.is_valid():
        return _show(request, search)
    try:
        selection, preview = _find(search.cleaned_data["what"])
    except Problem as problem:
        search.add_error("what", problem.detail)
        return _show(request, search)

    form, more = Confirmation(label_suffix=""), dict[str, Any]()
    if "previewed" in request.POST:
        form = Confirmation(request.POST, label_suffix="")
        if request.POST["previewed"] != fingerprint_of(preview):
            more = _changes(preview, request.POST.get("listed", "").split())
        elif form.is_valid():
            return _erase(request, selection, preview, form.cleaned_data["reason"])
    return _show(
        request,
        search,
        preview=preview,
        selection=selection,
        form=form if preview.erased else None,
        fingerprint=fingerprint_of(preview),
        **more,
    )


def _linked(request: HttpRequest) -> dict[str, str] | None:
    """From the page of an approval or a run. An address can give an id, and never a subject."""
    for kind in ("approval", "run"):
        if kind in request.GET:
            if not (id := id_in(request.GET[kind])):
                raise BadRequest(f"The address names no {kind}.")
            return {"what": f"/{kind}s/{id.hex}"}
    return None


def _find(typed: str) -> tuple[Selection, Report]:
    """A subject may look like an id, so it is an id only if something has it."""
    readings = [{"subject": typed}, {"run": typed}]
    if id := pasted_id(typed):
        is_an_approval = Approval.objects.filter(pk=id).exists()
        if is_an_approval and "/runs/" not in typed.lower():
            readings = [{"approval": typed}]
        elif is_an_approval or any(
            kind.objects.filter(pk=id).exists() for kind in (Run, Tombstone)
        ):
            readings = [{"run": typed}]
    selections = []
    for reading in readings:
        # A link, or a service's name for a run, may be longer than any subject.
        with suppress(Invalid):
            selections.append(Selection(**reading))
    if not selections:
        raise Invalid("That is not a subject, an id or a link.")
    for selection in selections:
        if not (preview := erasure.preview(selection, most=MOST_AT_ONCE)).is_empty:
            break
    return selection, preview


def fingerprint_of(preview: Report) -> str:
    ids = sorted(id.hex for group in preview.groups for id in group.ids)
    return jsontext.digest([ids, preview.erased.count, preview.files_deleted.count])


def _changes(preview: Report, listed_before: list[str]) -> dict[str, Any]:
    before, now = set(listed_before), {item.id.hex for item in preview.erased.items}
    return {"has_changed": True, "added": now - before, "dropped": len(before - now)}


def _erase(
    request: HttpRequest, selection: Selection, preview: Report, reason: str
) -> HttpResponse:
    admin = signed_in(request)
    try:
        confirm_access(admin)
    except NotEligible as refusal:
        raise PermissionDenied(refusal.detail) from None
    result = erasure.erase(selection, admin.actor, reason, previewed=preview)
    return frame.page(request, "erased", "Erase content", result=result)


def _show(request: HttpRequest, search: Search, **context: Any) -> HttpResponse:
    page = frame.page(request, "erase", "Erase content", search=search, **context)
    if context.get("has_changed"):
        page.status_code = HTTPStatus.CONFLICT
    elif search.errors or ((form := context.get("form")) and form.errors):
        page.status_code = HTTPStatus.BAD_REQUEST
    return page
