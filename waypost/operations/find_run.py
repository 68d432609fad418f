"""The page that finds a run, and lists the recent ones."""

from django.core.exceptions import BadRequest
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_safe

from waypost.operations import frame, recent, searching
from waypost.operations.hits import MOST
from waypost.operations.recent import Position

LONGEST_SEARCH = 2000


@require_safe
def find_run(request: HttpRequest) -> HttpResponse:
    typed = request.GET.get("q", "").strip()
    is_too_long = len(typed) > LONGEST_SEARCH
    before = _position_in(request)
    if typed:
        hits, older = [] if is_too_long else searching.search(typed), None
    else:
        hits, older = recent.page(before)
    if typed and len(hits) == 1:
        return redirect("run", hits[0].id)
    return frame.page(
        request,
        "find_run",
        "Runs",
        typed=typed,
        hits=hits,
        pruned=None if hits or is_too_long or not typed else searching.pruned(typed),
        is_too_long=is_too_long,
        longest=LONGEST_SEARCH,
        may_be_more=len(hits) == MOST,
        before=before,
        older=older and str(older),
    )


def _position_in(request: HttpRequest) -> Position | None:
    try:
        return Position.read(request.GET["before"]) if request.GET.get("before") else None
    except ValueError:
        raise BadRequest("The address names no place in the list of runs.") from None
