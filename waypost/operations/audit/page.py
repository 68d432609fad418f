"""The audit trail's page, and its downloads."""

from dataclasses import dataclass
from datetime import timedelta
from http import HTTPStatus
from typing import Any

from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_safe

from approvals import clock
from approvals.audit import sealer
from approvals.audit.tree import BrokenLog
from approvals.models import Event
from runs.models import Run
from waypost.operations import exports, frame
from waypost.operations.audit import exporting, log
from waypost.operations.audit.searching import Search
from waypost.operations.audit.sentences import details, names_in, sentence
from waypost.operations.wording import roughly

PAGE_SIZE = 50
MOST_COUNTED = 10_000
# A shorter wait is not worth telling.
_USUAL_LAG = timedelta(minutes=1)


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
        page = frame.page(request, "audit", "Audit trail", search=search, **_of_the_log())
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
        **_of_the_log(),
    )


def _of_the_log() -> dict[str, Any]:
    try:
        sealed = log.sealed()
    except BrokenLog:
        return {"is_damaged": True}
    waiting, lag = log.count_unsealed(MOST_COUNTED), log.lag(clock.now())
    return {
        "sealed": sealed,
        "waiting": waiting,
        "may_be_more": waiting == MOST_COUNTED,
        "lag": roughly(lag) if lag > _USUAL_LAG else None,
    }


@require_safe
def download_seal(request: HttpRequest) -> HttpResponse:
    try:
        seal = sealer.current_seal()
    except BrokenLog:
        # That page says what is wrong.
        return redirect("audit")
    name = f"seal-{clock.now():%Y-%m-%d}-{seal.size}.txt"
    headers = {"Content-Disposition": content_disposition_header(True, name)}
    return HttpResponse(str(seal), content_type="text/plain; charset=utf-8", headers=headers)
