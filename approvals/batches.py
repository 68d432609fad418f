"""Reading many rows a few at a time: by their number, and by their size, which may be megabytes."""

from collections.abc import Iterator, Mapping
from typing import Any, TypeVar

from django.db.models import BigIntegerField, Func, Max, Min, Q, QuerySet

from approvals.models import Approval

Key = TypeVar("Key")

# Of stored text that is loaded at once. Parsed JSON can take forty times the room of its text.
_LARGEST_BATCH = 1024 * 1024
# How many decisions, of any policy, one query looks at.
_WINDOW = 1000


class Bytes(Func):
    """The length of a text column, measured in the database."""

    template = "COALESCE(octet_length(%(expressions)s), 0)"
    output_field = BigIntegerField()

    def as_sqlite(self, compiler: Any, connection: Any, **more: Any) -> Any:
        template = "COALESCE(length(CAST(%(expressions)s AS BLOB)), 0)"
        return self.as_sql(compiler, connection, template=template, **more)


def batches(sizes: Mapping[Key, int]) -> Iterator[list[Key]]:
    """The keys, in their order."""
    batch, room = list[Key](), _LARGEST_BATCH
    for key, size in sizes.items():
        if batch and size > room:
            yield batch
            batch, room = [], _LARGEST_BATCH
        batch.append(key)
        room -= size
    if batch:
        yield batch


def windows(period: Q) -> Iterator[QuerySet[Approval]]:
    """Each holds the period's next decisions. Those of the same moment are never parted."""
    ends = Approval.objects.filter(period).aggregate(
        first=Min("decided_at"), last=Max("decided_at")
    )
    if (last := ends["last"]) is None:
        return
    # Each query has one bound at each end, because SQLite would use only one of two.
    start, end = Q(decided_at__gte=ends["first"]), None
    while end != last:
        following = Approval.objects.filter(start, decided_at__lte=last).order_by("decided_at")
        end = following.values_list("decided_at", flat=True)[_WINDOW - 1 :].first() or last
        yield Approval.objects.filter(start, decided_at__lte=end)
        start = Q(decided_at__gt=end)
