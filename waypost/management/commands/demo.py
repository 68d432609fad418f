"""`waypost demo`"""

import logging
import os
import signal
import threading
from argparse import ArgumentParser
from contextlib import redirect_stdout
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from django.core.management.base import BaseCommand

from waypost import environment, serving
from waypost.demo.fake_notices import FakeNotices
from waypost.demo.fake_slack import FakeSlack
from waypost.demo.fake_workflows import FakeWorkflows

_HOST = "127.0.0.1"
_OTHER_PORT = "Choose another port with `make demo PORT=NUMBER` or `waypost demo --port NUMBER`."
# These are about a real installation or a real model, which the demo must never touch.
_REAL_SETTINGS = (
    "WAYPOST_",
    "DATABASE_URL",
    "CELERY_BROKER_URL",
    "EMAIL_URL",
    "GOOGLE_",
    "GEMINI_",
    "OTEL_",
)
# One sample's delivery fails on purpose, and the agent calls while the server starts and stops.
_EXPECTED_WARNINGS = ("waypost.events", "waypost_client")
_EXAMPLES = ("order", "research", "support")


class Command(BaseCommand):
    help = "Follow an agent's refund from request to proof, on loopback. Nothing is kept."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--port", type=serving.option(environment.port), help="The default is $PORT, or 8000."
        )

    def handle(self, *args: Any, **options: Any) -> None:
        # So that the data folder is removed after SIGTERM, as it is after Ctrl-C.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with (
            TemporaryDirectory(prefix="waypost-demo-", ignore_cleanup_errors=True) as folder,
            FakeWorkflows() as google,
            FakeNotices(Path(folder) / "mail") as notices,
            FakeSlack() as slack,
        ):
            for name in [name for name in os.environ if name.startswith(_REAL_SETTINGS)]:
                del os.environ[name]
            os.environ.update(google.environment(Path(folder)), WAYPOST_DATA_DIR=folder)
            # Lines for the samples would push the sign-in off the screen.
            os.environ.update(WAYPOST_LOG_FORMAT="text", WAYPOST_LOG_LEVEL="WARNING")
            os.environ["EMAIL_URL"] = notices.email_url
            os.environ.update(slack.environment)
            # The demo calls only its fakes, and slack-sdk would send even that through a proxy.
            os.environ["no_proxy"] = "*"
            # A wheel carries the examples inside this package; a checkout has them beside it.
            examples = "waypost.examples" if find_spec("waypost.examples") else "examples"
            os.environ["WAYPOST_FLOWS"] = ",".join(f"{examples}.{name}" for name in _EXAMPLES)
            serving.prepare(_HOST, options["port"], _OTHER_PORT)

            # Models can be imported only now that the settings are loaded.
            from waypost.demo import stage

            # The terminal is for the story.
            for name in _EXPECTED_WARNINGS:
                logging.getLogger(name).addFilter(lambda line: line.levelno > logging.WARNING)
            log = Path(folder) / "samples.log"
            with log.open("w", buffering=1, encoding="utf-8") as file, redirect_stdout(file):
                story = stage.set_up(google, notices, slack, log, self._say)
                threading.Thread(target=story.tell, daemon=True).start()
                serving.run(_HOST)

    def _say(self, text: str) -> None:
        self.stdout.write(text)
        self.stdout.flush()
