"""The audit trail's page, and its downloads."""

from dataclasses import dataclass
from http import HTTPStatus
from itertools import chain

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponseBase, StreamingHttpResponse
from django.views.decorators.http import require_safe

from approvals.models import Event
from runs.models import Run
from waypost.operations import frame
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
        return _download(events, search.period(), name)
    if (before := request.GET.get("before", "")).isdecimal() and len(before) < 19:
        events = events.filter(id__lt=int(before))
    newest = events.select_related("approval").order_by("-id")
    found = list(
        newest.only("type", "at", "actor", "data", "run_id", "approval__title")[: PAGE_SIZE + 1]
    )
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


def _download(events: QuerySet[Event], period: str, name: str) -> StreamingHttpResponse:
    format = exporting.FORMATS[name]
    # Without the mark, Excel reads a CSV in the computer's own encoding.
    start = ["\ufeff", format.heading] if format.heading else []
    return StreamingHttpResponse(
        chain(start, map(format.write, exporting.batches(events))),
        content_type=f"{format.media_type}; charset=utf-8",
        headers={"Content-Disposition": f'attachment; filename="audit-{period}.{name}"'},
    )
