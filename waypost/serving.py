"""Starting the server, for `waypost serve` and `waypost demo`."""

import os
import resource
import socket
from argparse import ArgumentTypeError
from collections.abc import Callable
from typing import Any

import django
import uvicorn
from django.conf import settings
from django.core.management.base import CommandError

from approvals.work import cores
from approvals.work.threads import take_turns
from waypost import database, flow_modules
from waypost.protocol import IDLE_SECONDS, Protocol

_MOST_FILES = 65_536


def option(reader: Callable[[str], Any]) -> Callable[[str], Any]:
    """An argparse type that shows the reader's own message."""

    def read(text: str) -> Any:
        try:
            return reader(text)
        except ValueError as error:
            raise ArgumentTypeError(str(error)) from None

    return read


def prepare(host: str, port: int | None, advice: str = "See --host and --port.") -> None:
    """Load the settings, and make sure that the address and the database can be used.

    `advice` tells the user how to choose another address with the command that they ran.
    """
    if port:
        # The default WAYPOST_URL follows from it, here and in every worker process.
        os.environ["PORT"] = str(port)
    django.setup()
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        socket.create_server((host, settings.PORT), family=family).close()
    except OSError as error:
        raise CommandError(
            f"Cannot listen on {host}:{settings.PORT}: {error.strerror}. {advice}"
        ) from None
    database.prepare()
    flow_modules.load()


def allow_many_connections() -> None:
    """Each long-poll keeps a socket open, and many systems start a process with room for 1,024."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    most = _MOST_FILES if hard == resource.RLIM_INFINITY else min(hard, _MOST_FILES)
    if 0 < soft < most:
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, hard))


def run(host: str, workers: int = 1) -> None:
    allow_many_connections()
    take_turns()
    cores.share_among(workers)
    uvicorn.run(
        "waypost.asgi:application",
        host=host,
        port=settings.PORT,
        workers=workers,
        lifespan="on",
        http=Protocol,
        ws="none",
        log_config=None,
        # A password link is a secret, and would be in it.
        access_log=False,
        server_header=False,
        # Django decides which forwarded headers to trust, from WAYPOST_URL.
        proxy_headers=False,
        timeout_keep_alive=IDLE_SECONDS,
        timeout_graceful_shutdown=4,
    )
