"""What the page loads only on demand: a step's attempts, result and transcript, and the input."""

from typing import Any
from uuid import UUID

from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_safe

from approvals import clock
from approvals.models import Person
from runs.definition.outline import Kind
from runs.engine.attempt_log import attempts_of
from runs.models import Run, StoredCheckpoint
from runs.pages import rows, transcripts, values
from runs.pages.readers import for_a_person


@require_safe
@for_a_person
def step(request: HttpRequest, person: Person, id: UUID, number: int) -> HttpResponse:
    run = _run_for_a_role(person, id)
    shown = run.checkpoints.exclude(kind__in=[Kind.BRANCH, Kind.MARKER])
    step = get_object_or_404(shown.defer(*rows.BULKY), pk=number)
    row, bodies = StoredCheckpoint.objects.filter(pk=step.pk), transcripts.bodies_of(step)
    if request.GET.get("download") == "result":
        return values.download(row, "result")
    if request.GET.get("download") == "transcript":
        headers = {"Content-Disposition": 'attachment; filename="transcript.jsonl"'}
        lines = (f"{body}\n" for body in bodies.iterator())
        return HttpResponse(lines, content_type="application/jsonl", headers=headers)

    attempts = attempts_of(step, clock.now())
    page = Paginator(bodies, transcripts.EVENTS_ON_A_PAGE).get_page(request.GET.get("page"))
    branch = run.checkpoints.filter(path=step.scope)
    return _show(
        request,
        run,
        title=rows.title_of_call(run) if run.endpoint else rows.title_of(step),
        step=step,
        attempts=attempts,
        attempts_left_out=step.attempts - len(attempts),
        error_is_news=step.error and all(each.error != step.error for each in attempts[-1:]),
        input=values.excerpt_of(Run.objects.filter(pk=id), "input") if run.endpoint else None,
        item=values.excerpt_of(branch, "item") if step.scope else None,
        result=values.excerpt_of(row, "result"),
        page=page,
        transcript=[line for body in page for line in transcripts.lines_of(body)],
    )


@require_safe
@for_a_person
def run_input(request: HttpRequest, person: Person, id: UUID) -> HttpResponse:
    run, row = _run_for_a_role(person, id), Run.objects.filter(pk=id)
    if "download" in request.GET:
        return values.download(row, "input")
    return _show(request, run, title="Input", input=values.excerpt_of(row, "input"))


def _run_for_a_role(person: Person, id: UUID) -> Run:
    if not person.role:
        raise Http404
    return get_object_or_404(Run.objects.defer("input"), pk=id)


def _show(request: HttpRequest, run: Run, **context: Any) -> HttpResponse:
    """Within the run's page, or without JavaScript as a page of its own."""
    name = "details" if "HX-Request" in request.headers else "details_page"
    return render(request, f"runs/{name}.html", {"run": run, **context})
