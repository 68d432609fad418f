"""`waypost exportdecisions`"""

from argparse import ArgumentParser
from typing import Any

from waypost.operations import decisions
from waypost.operations.exports import ExportCommand


class Command(ExportCommand):
    help = "Write a record for each ended approval to standard output, in order of decision."
    formats, noun = decisions.FORMATS, "decisions"

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--policy", help="Only the approvals of this named policy.")

    def handle(self, *args: Any, **options: Any) -> None:
        self.validate(selection := decisions.Selection(options))
        self.export(options, selection.batches(), selection.count)
