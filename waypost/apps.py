"""Django's entry for the wiring."""

from typing import Any

from django.apps import AppConfig
from django.conf import settings

from waypost.telemetry import logs


class WaypostConfig(AppConfig):
    name = "waypost"

    def ready(self) -> None:
        from runs.engine import troubles

        logs.gather_other_sources()
        troubles.diagnose_approvals_with(_diagnose)
        if settings.CELERY_BROKER_URL:
            from approvals.work.wakeups import wake_through
            from waypost.drivers.broker import Broker
            from waypost.drivers.scaled import Publisher

            wake_through(Publisher(Broker(settings.CELERY_BROKER_URL)).wake)


def _diagnose(*arguments: Any) -> Any:
    """Imported at first use, so that commands do not load the pages' code."""
    from waypost.operations import diagnosis

    return diagnosis.of_approvals(*arguments)
