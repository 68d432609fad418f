"""`waypost addservice`"""

import json
from argparse import ArgumentParser
from typing import Any

from django.db import transaction

from approvals.access import grants, tokens
from approvals.management import grant_options
from approvals.management.base import SetupCommand


class Command(SetupCommand):
    help = 'Create a service, and print {"token", "webhook_secret"}. Each grant may be repeated.'

    def add_arguments(self, parser: ArgumentParser) -> None:
        grant_options.add_to(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        wanted, settings = grant_options.grants_in(options), grant_options.settings_in(options)
        with transaction.atomic():
            service = grants.add_service(options["name"], wanted, by=self.actor, **settings)
            token = tokens.issue(service, by=self.actor)
        for warning in grants.warnings(service):
            self.stderr.write(warning)
        secrets = {"token": token.secret, "webhook_secret": service.webhook_secret}
        self.stdout.write(json.dumps(secrets))
