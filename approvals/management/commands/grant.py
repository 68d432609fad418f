"""`waypost grant`"""

from argparse import ArgumentParser
from typing import Any

from django.core.management.base import CommandError

from approvals.access import grants
from approvals.documents import fold
from approvals.lifecycle.policy_choice import default_policy_name
from approvals.management import grant_options
from approvals.management.base import SetupCommand
from approvals.models import Service
from approvals.problems import quoted


class Command(SetupCommand):
    help = "Add grants to a service that exists, or set its limits. The admin takes grants away."

    def add_arguments(self, parser: ArgumentParser) -> None:
        grant_options.add_to(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        name = fold(options["name"])
        if not (service := Service.objects.filter(name=name).first()):
            raise CommandError(
                f"There is no service {quoted(name)}. `waypost addservice` adds one."
            )
        wanted, settings = grant_options.grants_in(options), grant_options.settings_in(options)
        if not (wanted or settings):
            raise CommandError("Give a grant or a limit, such as --policy refunds or --rate 600.")
        default_before = default_policy_name(service)

        service = grants.grant(service, wanted, by=self.actor, **settings)

        for warning in grants.warnings(service):
            self.stderr.write(warning)
        if (default := default_policy_name(service)) != default_before:
            self.stderr.write(
                f"A registration that names no policy now gets {default!r}, not {default_before!r}."
            )
        if service.is_paused:
            self.stderr.write(
                "It is paused, and can begin nothing until it is resumed in the admin."
            )
        self.stdout.write(f"{service.name} now has: {' '.join(_as_options(service)) or 'nothing'}")


def _as_options(service: Service) -> list[str]:
    limits = {"--rate": service.rate, "--max-pending": service.max_pending}
    return [
        *map(str, service.grants.all()),
        *(["--inline-policies"] if service.inline_policies else []),
        *(["--scim"] if service.scim else []),
        *(f"{option} {limit}" for option, limit in limits.items() if limit),
    ]
