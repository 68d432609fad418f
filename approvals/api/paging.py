"""Lists in pages. A cursor is the id of the last row seen, so new rows shift nothing."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar
from urllib.parse import urlencode

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db.models import Model, OuterRef, Q, QuerySet, Subquery, Sum
from django.db.models.functions import Coalesce
from rest_framework.request import Request
from rest_framework.response import Response

from approvals import jsontext
from approvals.api.queries import PageQuery
from approvals.batches import Bytes, batches
from approvals.models import Approval, Event, Vote
from approvals.problems import Invalid

Row = TypeVar("Row", bound=Model)
# Gives the body of each row, and may read what they need together.
Show = Callable[[list[Row]], Iterable[Any]]

# A page ends with the row that takes it past this many bytes.
LARGEST_PAGE = 10 * 1024 * 1024


def size_of(model: type[Model]) -> Any:
    texts = [each for each in model._meta.fields if each.get_internal_type() == "TextField"]
    first, *others = (Bytes(field.name) for field in texts)
    return sum(others, first)


def approval_size() -> Any:
    votes = Vote.objects.filter(approval=OuterRef("pk")).order_by().values("approval")
    comments = votes.annotate(size=Sum(Bytes("comment"))).values("size")
    return size_of(Approval) + Coalesce(Subquery(comments), 0)


def event_size() -> Any:
    return size_of(Event)


def newest_first(
    rows: QuerySet[Row], cursor: str | None, readable: Callable[[], QuerySet[Row]]
) -> QuerySet[Row]:
    """A cursor that the caller may not read is refused as an unknown one."""
    if cursor:
        last: Any = _row_at(readable().only("created_at"), cursor)
        rows = rows.filter(created_at__lte=last.created_at)
        rows = rows.exclude(Q(created_at=last.created_at, id__gte=last.id))
    return rows.order_by("-created_at", "-id")


def oldest_first(events: QuerySet[Event], cursor: str | None) -> QuerySet[Event]:
    return events.filter(id__gt=_row_at(events, cursor).id) if cursor else events


def page(
    request: Request,
    query: PageQuery,
    keys: Sequence[Any],
    rows: QuerySet[Row],
    size: Any,
    show: Show[Row],
) -> Response:
    """Call it in a snapshot. `keys` are those of the list, up to one more than the page's limit."""
    results, room, following = [], LARGEST_PAGE, None
    for body in _bodies(keys[: query.limit], rows, size, show):
        results.append(jsontext.Verbatim(body))
        if (room := room - len(body.encode())) < 0:
            break
    if len(keys) > len(results):
        parameters = urlencode({**request.GET.dict(), "cursor": keys[len(results) - 1]})
        following = f"{settings.WAYPOST_URL}{request.path_info}?{parameters}"
    return Response({"results": results, "next": following})


def _bodies(keys: Sequence[Any], rows: QuerySet[Row], size: Any, show: Show[Row]) -> Iterator[str]:
    """Rows are loaded only as their turn comes, and only their JSON is kept."""
    sizes = dict(rows.filter(pk__in=keys).prefetch_related(None).values_list("pk", size))
    for batch in batches({key: sizes[key] for key in keys}):
        bodies = _as_json(list(rows.filter(pk__in=batch)), show)
        yield from (bodies[key] for key in batch)


def _as_json(rows: list[Row], show: Show[Row]) -> dict[Any, str]:
    return {row.pk: jsontext.dumps(body) for row, body in zip(rows, show(rows), strict=True)}


def _row_at(rows: QuerySet[Row], cursor: str) -> Row:
    try:
        return rows.filter(pk=cursor)[0]
    except (ValidationError, ValueError, IndexError):
        raise Invalid.at("/cursor", "Not a cursor of this list. Follow `next` as it is.") from None
