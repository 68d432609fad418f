"""A run's page. People with a role see all of it, and its reviewers only how far it has got.

The id of a step call or of an approval opens the execution that it is part of.
"""

from http import HTTPStatus
from typing import Any
from uuid import UUID

from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_http_methods, require_safe

from approvals import clock
from approvals.access import visibility
from approvals.delivery.kinds import is_own
from approvals.models import Approval, Event, Person, Tombstone
from runs.engine import catalog
from runs.models import Run
from runs.pages import executions, fixes, local
from runs.pages.executions import Execution
from runs.pages.fixes import FixForm
from runs.pages.readers import for_a_person
from runs.pages.shape import Shape
from runs.pages.timelines import Timeline
from runs.pages.waterfall import Waterfall

_RUNS = Run.objects.select_related("flow", "service").defer("input", "call", "flow__outline")


@require_safe
@for_a_person
def run(request: HttpRequest, person: Person, id: UUID) -> HttpResponse:
    run = _RUNS.filter(pk=id).first()
    if run and not run.endpoint and (person.role or _reviews(person, run)):
        return _show_run(request, person, run)
    if not person.role:
        raise Http404
    if run:
        return _show_execution(request, id, Execution.of_call(run), run.erasure)
    if Tombstone.objects.filter(pk=id).exists():
        return redirect(reverse("find_run", query={"q": id.hex}))
    lean = Approval.objects.only("service", "run", "key", "target", "erased_at")
    approval = get_object_or_404(lean, pk=id)
    if is_own(approval):
        return redirect("run", approval.run)
    return _show_execution(request, id, Execution.around(approval), approval.erasure)


@require_http_methods(["GET", "HEAD", "POST"])
@for_a_person
def fix(request: HttpRequest, person: Person, id: UUID, kind: type[FixForm]) -> HttpResponse:
    if not person.has_perm(kind.permission):
        raise PermissionDenied("Only operators and admins can retry or cancel a run.")
    run, form = get_object_or_404(_RUNS, pk=id, endpoint=""), kind(request.POST)
    if request.method != "POST" or form.apply(person, run):
        return redirect(run)
    page = _show_run(request, person, run, form)
    page.status_code = HTTPStatus.BAD_REQUEST
    return page


def _reviews(person: Person, run: Run) -> bool:
    """Any service may put any text in an approval's `run`, but only a step can set its target."""
    named = visibility.asked_of(person).filter(service=run.service, run=run.id.hex)
    return any(map(is_own, named.only("target").iterator()))


def _show_run(
    request: HttpRequest, person: Person, run: Run, form: FixForm | None = None
) -> HttpResponse:
    outline, query = catalog.outline(run.flow_id), request.GET.dict()
    timeline = local.timeline_of(run, outline, person, query, clock.now())
    if query.get("seen") == timeline.version:
        return HttpResponse(status=HTTPStatus.NO_CONTENT)
    form = form or fixes.form_for(person, run)
    return _show(
        request,
        run.id,
        timeline,
        run=run,
        erasure=run.erasure if person.role else None,
        shape=Shape(run, outline),
        tokens=local.tokens_of(run.checkpoints.all()) if person.role else None,
        filters={name: label for name, (label, _) in local.FILTERS.items()},
        only_step=query["step"] if query.get("step") in outline.nodes else None,
        form=form,
        obstacle=form.obstacle(run) if form else None,
    )


def _show_execution(
    request: HttpRequest, id: UUID, execution: Execution, erasure: Event | None
) -> HttpResponse:
    timeline = executions.timeline_of(execution, request.GET.get("page"), clock.now())
    if request.GET.get("seen") == timeline.version:
        return HttpResponse(status=HTTPStatus.NO_CONTENT)
    tokens = local.tokens_of(execution.steps)
    return _show(request, id, timeline, execution=execution, tokens=tokens, erasure=erasure)


def _show(request: HttpRequest, id: UUID, timeline: Timeline, **context: Any) -> HttpResponse:
    context |= {"id": id, "timeline": timeline, "waterfall": Waterfall(timeline.rows)}
    return render(request, "runs/run.html", context)
