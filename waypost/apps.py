"""Django's entry for the wiring."""

from datetime import datetime
from typing import Any
from uuid import UUID

from django.apps import AppConfig
from django.conf import settings
from django.db.models import QuerySet

from waypost.telemetry import logs


class WaypostConfig(AppConfig):
    name = "waypost"

    def ready(self) -> None:
        from runs.engine import troubles

        logs.gather_other_sources(has_flows=bool(settings.WAYPOST_FLOWS))
        troubles.diagnose_approvals_with(_diagnose)
        if settings.CELERY_BROKER_URL:
            from approvals.work.wakeups import wake_through
            from waypost.drivers.broker import Broker
            from waypost.drivers.scaled import Publisher

            wake_through(Publisher(Broker(settings.CELERY_BROKER_URL)).wake)


def _diagnose(approvals: QuerySet[Any], now: datetime) -> dict[UUID, str]:
    """Imported at first use, so that commands do not load the pages' code."""
    from waypost.operations import diagnosis

    return diagnosis.of_approvals(approvals, now)
