"""`waypost loadpolicies`"""

from argparse import ArgumentParser
from collections.abc import Iterable
from typing import Any

from django.db import transaction

from approvals.access.members import active_people
from approvals.lifecycle import policy_history
from approvals.management import policy_files
from approvals.management.base import SetupCommand
from approvals.models import NamedPolicy
from approvals.policy.definition import Policy
from approvals.policy.names import Reviewer
from approvals.policy.summary import summarise


class Command(SetupCommand):
    help = "Create or update named policies from YAML or JSON: all of them, or none."

    def add_arguments(self, parser: ArgumentParser) -> None:
        policy_files.add_argument(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        policies = policy_files.read(options["file"], to_be="loaded")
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
        for warning in policy_files.warnings(policies):
            self.stderr.write(warning)
        # Not an error, since people may be added later. But it may be a misspelt name.
        if vacant := ", ".join(map(str, _vacant(each.policy for each in policies.values()))):
            self.stderr.write(f"No active person yet in {vacant}. `waypost adduser` adds one.")


def _vacant(policies: Iterable[Policy]) -> list[Reviewer]:
    named = [reviewer for policy in policies for reviewer in policy.everyone_named]
    people = active_people(named)
    return [reviewer for reviewer in dict.fromkeys(named) if not people[reviewer]]
