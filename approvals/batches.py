"""Loading rows a few at a time, by their size. One row may hold megabytes."""

from collections.abc import Iterator, Mapping
from typing import Any, TypeVar

from django.db.models import BigIntegerField, Func

Key = TypeVar("Key")

# Of stored text that is loaded at once. Parsed JSON can take forty times the room of its text.
_LARGEST_BATCH = 1024 * 1024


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
