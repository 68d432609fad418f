"""The page on which an operator confirms a fix, and then learns what it did to each row."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_http_methods

from approvals import clock
from approvals.admin.base import signed_in
from approvals.problems import Problem
from waypost.operations import frame
from waypost.operations.diagnosis import CAUSES
from waypost.operations.diagnosis.causes import Finding, Remedy
from waypost.operations.stuck.fixes import FIXES, Fix

MEND = "runs.mend_stuck"
_MOST_ROWS = 20


@require_http_methods(["GET", "HEAD", "POST"])
def mend(request: HttpRequest) -> HttpResponse:
    """The query string names the cause, the fix, and either rows or a whole scope."""
    if not request.user.has_perm(MEND):
        raise PermissionDenied("Only operators and admins can mend what is stuck.")
    cause, remedy = CAUSES.get(request.GET.get("cause", "")), request.GET.get("fix", "")
    if cause is None or remedy not in cause.remedies:
        raise Http404
    now, fix = clock.now(), FIXES[Remedy(remedy)]
    # Looked for again at each step, so that nothing is done to a row that has since been mended.
    listed = cause.find(now)
    findings = _selected(request, listed)
    if request.method == "POST":
        _tell_of_changed_rows(request, listed, findings)
    elif not findings:
        chose = {"row", "all"} & set(request.GET)
        news = "That is no longer listed there." if chose else "Select a row first."
        messages.warning(request, news)
    if not findings:
        return redirect("stuck")

    # A row that cannot take the fix is shown with the reason, and is never among those chosen.
    refused = {} if request.method == "POST" else fix.obstacles(findings, signed_in(request))
    chosen = " ".join(each.sighting for each in findings if each not in refused)
    form = fix.form(request.POST or None, initial={"chosen": chosen, "opened_at": clock.stamp(now)})
    if form.is_valid():
        refused = _apply(request, fix, findings, form.cleaned_data)
        if not refused:
            return redirect("stuck")
        findings = list(refused)
    rows = [(each, refused.get(each)) for each in sorted(findings, key=lambda x: x not in refused)]
    page = frame.page(
        request,
        "mend",
        fix.label,
        cause=cause,
        fix=fix,
        form=form,
        rows=rows[:_MOST_ROWS],
        count=len(rows),
        was_refused=form.is_valid(),
        left_out=0 if form.is_bound else len(refused),
    )
    page.status_code = HTTPStatus.BAD_REQUEST if form.is_bound else HTTPStatus.OK
    return page


def _selected(request: HttpRequest, findings: list[Finding]) -> list[Finding]:
    if request.method == "POST":
        seen = set(request.POST.get("chosen", "").split())
        return [each for each in findings if each.sighting in seen]
    ticked = set(request.GET.getlist("row"))
    if "all" in request.GET:
        unticked = set(request.GET.getlist("shown")) - ticked
        in_scope = (each for each in findings if each.scope == request.GET["all"])
        return [each for each in in_scope if each.key not in unticked]
    return [each for each in findings if each.key in ticked]


def _tell_of_changed_rows(request: HttpRequest, listed: list[Finding], kept: list[Finding]) -> None:
    """Those that the operator confirmed, and that are no longer as they were shown."""
    changed = set(request.POST.get("chosen", "").split()) - {each.sighting for each in kept}
    keys = {sighting.rpartition("@")[0] for sighting in changed}
    renewed = len(keys & {each.key for each in listed})
    for count, reason in (
        (renewed, "retried since you opened the page. Look again before you mend it"),
        (len(changed) - renewed, "no longer listed under that cause"),
    ):
        if count:
            messages.warning(request, f"Left {count} alone: {reason}.")


def _apply(
    request: HttpRequest, fix: Fix, findings: list[Finding], given: Mapping[str, Any]
) -> dict[Finding, str]:
    """Each row commits alone. Gives the reason for each that was refused."""
    refused = {}
    for finding in findings:
        try:
            fix.apply(signed_in(request), finding, given)
        except Problem as problem:
            refused[finding] = problem.faults[0].detail if problem.faults else problem.detail
    if done := len(findings) - len(refused):
        messages.success(request, f"{fix.label}: done for {done}. {fix.sequel}".strip())
    return refused
