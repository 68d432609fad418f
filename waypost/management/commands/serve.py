"""`waypost serve`"""

from argparse import ArgumentParser
from functools import partial
from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand
from django.db import connection

from waypost import environment, serving


class Command(BaseCommand):
    help = "Serve the API, the inbox and the admin. Without a broker, also do the background work."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--host", default="127.0.0.1", help="The default is 127.0.0.1.")
        parser.add_argument(
            "--port", type=serving.option(environment.port), help="The default is $PORT, or 8000."
        )
        parser.add_argument(
            "--workers",
            type=serving.option(partial(environment.whole_number, least=1, most=64)),
            default=1,
            help="How many processes serve. The default is 1.",
        )

    def handle(self, *args: Any, **options: Any) -> None:
        serving.prepare(options["host"], options["port"])
        if not settings.WAYPOST_PASSWORD_SIGN_IN:
            # It imports models, which are loaded only now.
            from approvals.pages import company

            company.end_password_sign_ins()
            connection.close()
        address = f"{options['host']}:{settings.PORT}"
        driver = "Celery workers" if settings.CELERY_BROKER_URL else "this server"
        self.stdout.write(
            f"Waypost is at {settings.WAYPOST_URL} (listening on {address}).\n"
            f"Data is in {connection.display_name}, {connection.settings_dict['NAME']}. "
            f"Deadlines and deliveries run in {driver}."
        )
        self.stdout.flush()
        serving.run(options["host"], options["workers"])
