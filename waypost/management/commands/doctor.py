"""`waypost doctor`"""

import json
import sys
from argparse import ArgumentParser
from datetime import datetime
from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand, CommandError
from django.db import Error
from django.urls import reverse

from approvals import clock, outages
from approvals.characters import spell_out
from waypost.operations.diagnosis import CAUSES
from waypost.operations.diagnosis.causes import MOST, Cause, Finding
from waypost.operations.stuck.fixes import FIXES, obstacles_to
from waypost.operations.wording import roughly


class Command(BaseCommand):
    help = "List what is stuck, and why. Exits with 1 if anything is."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--json", action="store_true", help="Print it for a program to read.")

    def handle(self, *args: Any, **options: Any) -> None:
        now = clock.now()
        try:
            found = {cause: rows for cause in CAUSES.values() if (rows := cause.examine(now))}
        except Error as error:
            if outages.is_outage(error):
                raise CommandError(outages.describe(error)) from None
            raise
        stuck = {cause: rows for cause, rows in found.items() if cause.is_stuck}
        noted = {cause: rows for cause, rows in found.items() if not cause.is_stuck}
        if options["json"]:
            report = {"stuck": _as_json(stuck), "noted": _as_json(noted)}
            self.stdout.write(json.dumps(report, indent=2))
        else:
            self._describe(stuck, now)
            panel = f"{settings.WAYPOST_URL}{reverse('stuck')}"
            self.stdout.write(f"The fixes are at {panel}" if stuck else "Nothing is stuck.")
            if noted:
                self.stdout.write("\nNot stuck, but worth knowing:\n\n")
                self._describe(noted, now)
        if stuck:
            sys.exit(1)

    def _describe(self, found: dict[Cause, list[Finding]], now: datetime) -> None:
        for cause, rows in found.items():
            count = f"{MOST:,} or more" if len(rows) == MOST else len(rows)
            self.stdout.write(f"{cause.heading} ({count})\n{cause.advice}")
            for row in rows:
                age = roughly(now - row.since) if row.since else "never heard from"
                facts = ", ".join(filter(None, [age, row.scope]))
                self.stdout.write(_printable(f"  {row.kind} {row.id}  {row.title} ({facts})"))
                self.stdout.write(_printable(f"    {row.detail}"))
            self.stdout.write("")


def _printable(line: str) -> str:
    """A service's text must not start a line of its own, or command the terminal."""
    return spell_out(line.replace("\n", " ").replace("\r", " "))


def _as_json(found: dict[Cause, list[Finding]]) -> list[dict[str, Any]]:
    obstacles = {cause: obstacles_to(cause.remedies, rows) for cause, rows in found.items()}
    return [
        {
            "cause": cause.code,
            "heading": cause.heading,
            **{name: getattr(row, name) for name in ("kind", "id", "title", "scope", "detail")},
            "since": clock.stamp(row.since) if row.since else None,
            "fixes": [FIXES[fix].label for fix, why in obstacles[cause].items() if row not in why],
            "runbook": f"{settings.WAYPOST_URL}{reverse('runbook')}#{cause.anchor}",
        }
        for cause, rows in found.items()
        for row in rows
    ]
