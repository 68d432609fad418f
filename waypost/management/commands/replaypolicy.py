"""`waypost replaypolicy`"""

import json
from argparse import ArgumentParser
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from django.core.exceptions import ValidationError
from django.core.management.base import BaseCommand, CommandError

from approvals import clock
from approvals.management import policy_files
from approvals.models import Approval
from approvals.policy.files import Filed
from approvals.policy.rules import Then
from approvals.replay import history
from approvals.replay.replays import Replay, replay
from waypost.operations.moments import MomentField


class Command(BaseCommand):
    help = "Try each policy's rules on what people decided under its name. Nothing is stored."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        policy_files.add_argument(parser)
        parser.add_argument(
            "--since",
            help="Only decisions from then on: a day in UTC, a time, or a duration such as 30d.",
        )
        parser.add_argument("--json", action="store_true", help="Print one JSON object.")

    def handle(self, *args: Any, **options: Any) -> None:
        policies = policy_files.read(options["file"], to_be="replayed")
        try:
            since = MomentField().clean(options["since"])
        except ValidationError as error:
            raise CommandError(f"--since: {error.messages[0]}") from None
        for warning in policy_files.warnings(policies):
            self.stderr.write(warning)
        report = self._as_json if options["json"] else self._in_words
        for piece in report(policies, since):
            self.stdout.write(piece, ending="")

    def _in_words(self, policies: dict[str, Filed], since: datetime | None) -> Iterator[str]:
        for name, result in _replays(policies, since):
            if not result.tried:
                yield f"{_no_history(name, since)}\n"
                continue
            yield f"{name} {'has no rules, so it ' * (not result.tallies)}{result.summary}\n"
            for rule, tally in result.tallies.items():
                yield f"  Rule {rule!r} {tally}.\n"
            for each in result.disagreements():
                yield f"  {Approval(id=each.approval_id).url}  {each}.\n"

    def _as_json(self, policies: dict[str, Filed], since: datetime | None) -> Iterator[str]:
        """In pieces, because there may be any number of disagreements."""
        yield "{"
        for number, (name, result) in enumerate(_replays(policies, since)):
            if not result.tried:
                self.stderr.write(_no_history(name, since))
            yield (
                f'{", " * bool(number)}{json.dumps(name)}: {{"decided": {result.tried}, '
                f'"would_approve": {result.would(Then.APPROVE)}, '
                f'"would_reject": {result.would(Then.REJECT)}, "disagreements": ['
            )
            for count, each in enumerate(result.disagreements()):
                yield f'{", " * bool(count)}"{each.approval_id.hex}"'
            yield "]}"
        yield "}\n"


def _replays(policies: dict[str, Filed], since: datetime | None) -> Iterator[tuple[str, Replay]]:
    for name, filed in policies.items():
        with replay(filed.policy.rules, history.precedents(name, since)) as result:
            yield name, result


def _no_history(name: str, since: datetime | None) -> str:
    period = f" since {clock.stamp(since)}" if since else ""
    return f"{name} would have approved 0 of 0: people decided nothing under that name{period}."
