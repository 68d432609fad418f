"""`waypost loadpolicies`"""

from argparse import ArgumentParser, FileType
from collections.abc import Iterable, Iterator
from typing import Any

from django.core.management.base import CommandError
from django.db import transaction

from approvals.access.members import active_people
from approvals.lifecycle import policy_history
from approvals.management.base import SetupCommand
from approvals.models import NamedPolicy
from approvals.policy.cautions import said_once
from approvals.policy.definition import Policy
from approvals.policy.files import read_policies
from approvals.policy.names import Reviewer
from approvals.policy.slips import Miswritten
from approvals.policy.summary import summarise
from approvals.problems import quoted


class Command(SetupCommand):
    help = "Create or update named policies from YAML or JSON: all of them, or none."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "file", metavar="FILE", type=FileType("rb"), help="- is standard input."
        )

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            with options["file"] as file:
                policies = read_policies(file)
        except Miswritten as problem:
            slips = "\n  ".join(_with_their_lines(problem))
            raise CommandError(f"Nothing was loaded from {file.name}:\n  {slips}") from None
        report = []
        with transaction.atomic():
            locked = NamedPolicy.objects.select_for_update().filter(name__in=policies)
            known = {stored.name: stored for stored in locked}
            for name, filed in policies.items():
                stored = known.get(name) or NamedPolicy(name=name)
                policy_history.save(stored, filed.policy, filed.text, self.actor)
                done = "Updated" if name in known else "Created"
                report.append(f"{done} {name}: {summarise(filed.policy)}")
        self.stdout.write("\n".join(report))
        for caution in said_once(each for filed in policies.values() for each in filed.cautions):
            self.stderr.write(f"Warning: {caution}")
        # Not an error, since people may be added later. But it may be a misspelt name.
        if vacant := ", ".join(map(str, _vacant(each.policy for each in policies.values()))):
            self.stderr.write(f"No active person yet in {vacant}. `waypost adduser` adds one.")


def _with_their_lines(problem: Miswritten) -> Iterator[str]:
    for slip in problem.slips:
        yield str(slip)
        if line := problem.line(slip.line):
            yield f"{slip.line:>4}: {quoted(line)}"


def _vacant(policies: Iterable[Policy]) -> list[Reviewer]:
    asked = [reviewer for policy in policies for reviewer in policy.everyone_asked]
    people = active_people(asked)
    return [reviewer for reviewer in dict.fromkeys(asked) if not people[reviewer]]
