"""The audit trail's page, and its downloads."""

from dataclasses import dataclass
from http import HTTPStatus

from django.http import HttpRequest, HttpResponseBase
from django.views.decorators.http import require_safe

from approvals.models import Event
from runs.models import Run
from waypost.operations import exports, frame
from waypost.operations.audit import exporting
from waypost.operations.audit.searching import Search
from waypost.operations.audit.sentences import details, names_in, sentence

PAGE_SIZE = 50


@dataclass(frozen=True)
class Row:
    event: Event
    sentence: str
    note: str
    run: Run | None


@require_safe
def audit(request: HttpRequest) -> HttpResponseBase:
    search = Search(request.GET, label_suffix="")
    if not search.is_valid():
        page = frame.page(request, "audit", "Audit trail", search=search)
        page.status_code = HTTPStatus.BAD_REQUEST
        return page
    events = search.events()
    if (name := request.GET.get("format")) in exporting.FORMATS:
        format = exporting.FORMATS[name]
        return exports.download(format, exporting.batches(events), f"audit-{search.period()}")
    if (before := request.GET.get("before", "")).isdecimal() and len(before) < 19:
        events = events.filter(id__lt=int(before))
    newest = events.select_related("approval").order_by("-id")
    of_approval = ("approval__title", "approval__rule", "approval__status")
    light = newest.only("type", "at", "actor", "data", "run_id", *of_approval)
    found = list(light[: PAGE_SIZE + 1])
    shown = found[:PAGE_SIZE]
    names = names_in(shown)
    runs = Run.objects.select_related("flow").only("key", "execution", "endpoint", "flow__name")
    by_id = runs.in_bulk({event.run_id for event in shown if event.run_id})
    return frame.page(
        request,
        "audit",
        "Audit trail",
        search=search,
        rows=[
            Row(each, sentence(each, names), details(each), by_id.get(each.run_id))
            for each in shown
        ],
        older=found[PAGE_SIZE - 1].id if len(found) > PAGE_SIZE else None,
    )
