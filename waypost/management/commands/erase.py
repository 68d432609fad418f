"""`waypost erase`"""

import sys
from argparse import Action, ArgumentError, ArgumentParser, Namespace
from typing import Any

from django.core.management.base import CommandError

from approvals.management.base import SetupCommand
from approvals.problems import Problem, Pruned, quoted
from waypost.operations import erasure
from waypost.operations.erasure import FileItem, Item, Listing, Report, Selection
from waypost.operations.erasure.selections import pasted_id


class _Once(Action):
    """Otherwise the last would win, and whoever gave two would take both for erased."""

    def __call__(self, parser: ArgumentParser, given: Namespace, value: Any, *_: Any) -> None:
        if getattr(given, self.dest) is not None:
            raise ArgumentError(self, "give it only once, and run the command for each")
        setattr(given, self.dest, value)


class Command(SetupCommand):
    help = (
        "Erase the content of finished approvals and runs, for good. Who decided what, and when, "
        "remains. It exits with 1 if anything is left, and with 2 if it could not begin."
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        what = parser.add_mutually_exclusive_group(required=True)
        what.add_argument(
            "--subject", action=_Once, help="All that names this subject, such as customer:4711."
        )
        what.add_argument(
            "--approval", action=_Once, metavar="ID", help="Its id, or a link to its page."
        )
        what.add_argument(
            "--run",
            action=_Once,
            metavar="ID",
            help="Its id, a link to its page, or a service's name for it.",
        )
        parser.add_argument("--service", help="With --run, if several services use that name.")
        parser.add_argument("--reason", help="The audit trail keeps it. Required unless --dry-run.")
        parser.add_argument("--dry-run", action="store_true", help="List, and change nothing.")
        parser.add_argument(
            "--vacuum",
            action="store_true",
            help="Afterwards, rebuild even a large SQLite database, which can hold old copies of "
            "rows. Nothing else can write meanwhile.",
        )

    def handle(self, *args: Any, **options: Any) -> None:
        is_dry = options["dry_run"]
        try:
            selection = Selection(
                *(options[each] for each in ("subject", "approval", "run", "service"))
            )
            if is_dry:
                report = erasure.preview(selection)
            else:
                report = erasure.erase(
                    selection, self.actor, options["reason"] or "", vacuum=options["vacuum"]
                )
        except Pruned as pruned:
            self.stdout.write(pruned.detail)
            return
        except Problem as problem:
            raise CommandError(problem.detail, returncode=2) from None
        if report.is_empty:
            what = "subject" if selection.subject else "run"
            self.stdout.write(
                f"Nothing names this {what}. Either it has been erased or pruned, or no service "
                "sent it: check the spelling."
            )
            if selection.subject and pasted_id(selection.subject):
                self.stdout.write("If that is an id or a link, give it as --approval or --run.")
        self._write(report, is_dry)
        if not report.is_complete:
            sys.exit(1)

    def _write(self, report: Report, is_dry: bool) -> None:
        listings: dict[str, Listing[Any]] = {
            "Would erase" if is_dry else "Erased": report.erased,
            "Already erased": report.already_erased,
            "Files that would be deleted" if is_dry else "Files deleted": report.files_deleted,
            "Files spared, which another approval names": report.files_spared,
            "Not finished, and so left": report.left,
        }
        for heading, listing in listings.items():
            if listing:
                self.stdout.write(f"{heading}: {listing.count:,}")
            for item in listing.items:
                self.stdout.write(f"  {_line(item, is_dry)}")
            if listing.unlisted:
                self.stdout.write(f"  and {listing.unlisted:,} more")
        for sentence in (*report.warnings, *report.notes):
            self.stdout.write(sentence)
        if is_dry:
            self.stdout.write("This was a dry run. Nothing was changed.")


def _line(item: Item | FileItem, with_content: bool) -> str:
    """What a real erasure prints may be filed as its record, so that holds no content."""
    if isinstance(item, FileItem):
        name, title, reason = f"file {item.id.hex}", item.name, ""
    else:
        name, title, reason = f"{item.kind} {item.id.hex}", item.title, item.reason
    shown = quoted(title) if title and with_content else ""
    return "  ".join(filter(None, [name, shown, reason]))
