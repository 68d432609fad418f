"""`waypost slackmanifest`."""

import json
from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand, CommandError, CommandParser

from approvals.slack.manifest import manifest


class Command(BaseCommand):
    help = (
        "Print the manifest from which Slack makes the app. Clicks come by HTTP if WAYPOST_URL "
        "begins with https://, and otherwise over Socket Mode. Once the app has its settings, "
        "the manifest follows those."
    )
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        way = parser.add_mutually_exclusive_group()
        way.add_argument("--socket-mode", action="store_true", help="Slack need not reach Waypost.")
        way.add_argument("--http", action="store_true", help="Slack sends clicks to WAYPOST_URL.")

    def handle(self, *args: Any, socket_mode: bool, http: bool, **options: Any) -> None:
        is_public = settings.WAYPOST_URL.startswith("https://")
        if http and not is_public:
            raise CommandError(
                f"Slack sends clicks only to https://, and WAYPOST_URL is {settings.WAYPOST_URL}. "
                "Set it to the public address, or use --socket-mode."
            )
        suits_http = is_public or settings.WAYPOST_SLACK_SIGNING_SECRET
        by_http = http or (suits_http and not (socket_mode or settings.WAYPOST_SLACK_APP_TOKEN))
        self.stdout.write(json.dumps(manifest(uses_socket_mode=not by_http), indent=2))
