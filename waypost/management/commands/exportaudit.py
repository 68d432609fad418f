"""`waypost exportaudit`"""

from typing import Any

from waypost.operations.audit import exporting
from waypost.operations.audit.searching import Search
from waypost.operations.exports import ExportCommand


class Command(ExportCommand):
    help = "Write the audit trail to standard output, oldest first."
    formats, noun = exporting.FORMATS, "events"

    def handle(self, *args: Any, **options: Any) -> None:
        self.validate(search := Search({name: options[name] for name in ("since", "until")}))
        events = search.events()
        self.export(options, exporting.batches(events), events.count)
