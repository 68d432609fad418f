"""`waypost migrate`: Django's command, made fit to run while Waypost serves."""

from typing import Any

from django.core.management.commands import migrate
from django.db import DatabaseError

from approvals.work.faults import is_conflict

ATTEMPTS = 20


class Command(migrate.Command):
    def handle(self, *args: Any, **options: Any) -> None:
        """A migration that changes two tables can deadlock with a request that uses both."""
        for attempt in range(1, ATTEMPTS + 1):
            try:
                super().handle(*args, **options)
                return
            except DatabaseError as error:
                if attempt == ATTEMPTS or not is_conflict(error):
                    raise
                self.stderr.write("\nThis gave way to a running server, and begins again.")
