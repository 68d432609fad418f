"""`waypost sealaudit`"""

import io
import sys
from argparse import ArgumentParser
from typing import Any

from django.core.management.base import CommandError

from approvals.audit import sealer
from approvals.audit.tree import BrokenLog
from approvals.management.base import SetupCommand


class Command(SetupCommand):
    help = "Seal the events that wait, and print the seal. Keep it outside the database."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--restart",
            metavar="REASON",
            help="Give up a damaged log, and begin another of the events as they are now. "
            "No earlier seal agrees with that one. Take a backup first.",
        )

    def handle(self, *args: Any, **options: Any) -> None:
        if (reason := options["restart"]) is not None:
            if not reason.strip():
                raise CommandError("--restart needs a reason, which the audit trail keeps.")
            sealer.restart(self.actor, reason.strip())
        try:
            has_caught_up = sealer.catch_up()
            seal = sealer.current_seal()
        except BrokenLog as error:
            raise CommandError(f"{error} Nothing was sealed. Run `waypost verifyaudit`.") from None
        if isinstance(sys.stdout, io.TextIOWrapper) and not options.get("stdout"):
            sys.stdout.reconfigure(encoding="utf-8", newline="")
        self.stdout.write(str(seal), ending="")
        if not has_caught_up:
            self.stderr.write(
                "This seal leaves the latest events out: a transaction that adds an event has been "
                "open for some time. Try again when it has ended."
            )
