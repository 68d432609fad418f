"""Get started: the page that leads an admin from an empty installation to a first decision."""

from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods

from approvals import first_run
from approvals.admin.base import signed_in
from approvals.admin.next_steps import grant_query
from approvals.models import Group, Service
from approvals.problems import Problem


@require_http_methods(["GET", "HEAD", "POST"])
def get_started(request: HttpRequest) -> HttpResponse:
    if not signed_in(request).has_perm("approvals.add_service"):
        raise PermissionDenied("Only an admin can add people, policies and services.")
    guide = first_run.Guide()
    if request.method == "POST":
        return _send(request, guide)
    context = {
        **admin.site.each_context(request),
        "title": "Get started",
        "guide": guide,
        "command": first_run.sample_command(),
        "grant": grant_query(guide.to_grant.name) if guide.to_grant else "",
        "default_group": Group.objects.filter(name="reviewers").first(),
    }
    return render(request, "admin/get_started.html", context)


def _send(request: HttpRequest, guide: first_run.Guide) -> HttpResponse:
    """Only until the first vote: after that, a request in a service's name would mislead."""
    if first_run.is_over() or not (service := guide.sender):
        messages.warning(request, "No sample was sent. The steps below say what is next.")
        return redirect("get_started")
    try:
        approval = first_run.send_sample(service, signed_in(request))
    except Problem as problem:
        messages.error(request, f"The request was refused. {problem.detail}")
        return redirect("get_started")
    admin.site.get_model_admin(Service).log_change(request, service, "Sent a sample request.")
    return redirect(approval)
