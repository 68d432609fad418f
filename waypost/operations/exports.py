"""Records as CSV or JSON lines, written a batch at a time, by a command or as a download."""

import csv
import io
import re
import sys
from argparse import ArgumentParser
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

from django.core.management.base import BaseCommand, CommandError
from django.forms import Form
from django.http import StreamingHttpResponse
from django.utils.http import content_disposition_header

from approvals import jsontext
from approvals.documents import fold

Record = dict[str, Any]
Batches = Iterable[list[Record]]

# A spreadsheet skips blanks, and takes the full-width signs for the plain ones.
_FORMULA = re.compile(r"[\s\ufeff\u200b]*[-=+@\uff0d\uff1d\uff0b\uff20]|[\t\r\n]")


@dataclass(frozen=True)
class Format:
    name: str
    media_type: str
    heading: str
    write: Callable[[list[Record]], str]


def formats(columns: Sequence[str], flatten: Callable[[Record], Record]) -> dict[str, Format]:
    """By name. `flatten` gives a record's cell for each column of the CSV."""

    def as_csv(records: list[Record]) -> str:
        return _csv_rows([_inert(flat[each]) for each in columns] for flat in map(flatten, records))

    return {
        "csv": Format("csv", "text/csv", _csv_rows([columns]), as_csv),
        "jsonl": Format("jsonl", "application/jsonl", "", _json_lines),
    }


def _json_lines(records: list[Record]) -> str:
    return "".join(f"{jsontext.dumps(record)}\n" for record in records)


def _csv_rows(rows: Iterable[Sequence[Any]]) -> str:
    text = io.StringIO()
    # Every cell, or a spreadsheet that splits at semicolons would start a new one inside it.
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows(rows)
    return text.getvalue()


def _inert(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def download(format: Format, batches: Batches, name: str) -> StreamingHttpResponse:
    # Without the mark, Excel reads a CSV in the computer's own encoding.
    start = ["\ufeff", format.heading] if format.heading else []
    return StreamingHttpResponse(
        chain(start, map(format.write, batches)),
        content_type=f"{format.media_type}; charset=utf-8",
        headers={"Content-Disposition": content_disposition_header(True, f"{name}.{format.name}")},
    )


class ExportCommand(BaseCommand):
    requires_system_checks = []
    formats: dict[str, Format]
    # What the records are, as in "5 of 9 events".
    noun: str

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--format", required=True, type=fold, choices=self.formats)
        parser.add_argument(
            "--since", help="A day in UTC, a time such as 2030-01-31T17:00:00Z, or an age: 30d."
        )
        parser.add_argument("--until", help="The last day to include, or the first time not to.")

    def validate(self, options: Form) -> None:
        if not options.is_valid():
            lines = (f"--{name}: {errors[0]}" for name, errors in options.errors.items())
            raise CommandError("\n".join(lines))

    def export(self, options: dict[str, Any], batches: Batches, count: Callable[[], int]) -> None:
        """`count` is called only if someone is watching the progress."""
        if isinstance(sys.stdout, io.TextIOWrapper) and not options.get("stdout"):
            sys.stdout.reconfigure(encoding="utf-8", newline="")
        format = self.formats[options["format"]]
        shows_progress = self.stderr.isatty() and not self.stdout.isatty()
        done, total = 0, count() if shows_progress else 0
        self.stdout.write(format.heading, ending="")
        for batch in batches:
            self.stdout.write(format.write(batch), ending="")
            done += len(batch)
            if shows_progress:
                self.stderr.write(f"\r{done:,} of {max(done, total):,} {self.noun}", str, ending="")
        if shows_progress:
            self.stderr.write("" if done else f"No {self.noun}.", str)
