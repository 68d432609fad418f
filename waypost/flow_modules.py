"""Loading the flows that WAYPOST_FLOWS names, once in each process that serves or works."""

import logging
import time
from collections.abc import Callable
from functools import cache

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db import connection

from approvals import outages
from waypost import database

logger = logging.getLogger(__name__)


@cache
def load() -> None:
    if not settings.WAYPOST_FLOWS:
        return
    # These import models, which Django allows only after its set-up.
    from runs.definition.compiling import FlowError
    from runs.engine import loading

    database.prepare()
    try:
        loading.load(settings.WAYPOST_FLOWS)
    except FlowError as error:
        raise ImproperlyConfigured(f"WAYPOST_FLOWS: {error}") from None
    finally:
        # A worker is about to fork, and its children must not share this.
        connection.close()


def load_when_possible(is_stopping: Callable[[], bool]) -> None:
    """For one of a server's processes. If it failed to start, uvicorn would end all the others."""
    while True:
        try:
            return load()
        except Exception as error:
            if is_stopping() or not (outage := outages.behind(error)):
                raise
            logger.error("This process waits to start. %s", outages.describe(outage))
        time.sleep(1)
