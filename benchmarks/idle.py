"""The memory of an idle server with default settings, against that of the last release."""

import os
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks import contenders, pages, race, tables
from benchmarks.contenders import NAMES, Contender
from benchmarks.receiver import Receiver
from benchmarks.tables import Verdict
from chaos import release
from tests.support.installation import Installation, Stack

_ROUNDS = 3
_STACKS: tuple[Stack, ...] = ("sqlite", "postgres")
# For every queue to have swept, and for the cycles to be counted and sealed.
_SETTLE_SECONDS = 6


def run() -> list[Verdict]:
    if obstacle := release.obstacle():
        raise RuntimeError(f"The {obstacle}")
    version, rows, growths = [*release.RELEASES][-1], [], []
    with TemporaryDirectory() as folder:
        paths = release.unpack(Path(folder, "release"))
        released = {"PYTHONPATH": os.pathsep.join(map(str, paths))}
        for stack in _STACKS:
            with _stopped(stack, released) as old, _stopped(stack, {}) as new:
                measures = {version: partial(_megabytes, old), "Now": partial(_megabytes, new)}
                before, now = race.in_turns(measures, _ROUNDS, f"{NAMES[stack]}, MB").values()
            growths.append(growth := median(now) / median(before) - 1)
            sizes = [tables.spread(each, 1) for each in (before, now)]
            rows.append([NAMES[stack], *sizes, f"{growth:+.1%}"])
    tables.table(["Idle server, MB: median (range)", f"Release {version}", "Now", "Change"], rows)
    most, target = max(growths), "At most 10% more than the release"
    return [Verdict("An idle server's memory", target, f"{most:+.1%} at most", most <= 0.1)]


@contextmanager
def _stopped(stack: Stack, environment: dict[str, str]) -> Iterator[Contender]:
    environment = {"NO_GCE_CHECK": "true", **environment}
    with (
        TemporaryDirectory() as folder,
        Installation(Path(folder), stack, environment, migrated=False) as installation,
        Receiver() as receiver,
    ):
        installation.run("migrate")
        credentials = contenders.enrol(installation, receiver)
        yield Contender(NAMES[stack], installation, credentials, receiver)


def _megabytes(server: Contender) -> float:
    """Newly started, after three cycles, a sign-in and a look at the inbox."""
    server.installation.start()
    with closing(server.client()) as client:
        for _ in range(3):
            client.cycle()
    with pages.signed_in(server, "reviewer-1") as browser:
        browser.get(server.url).raise_for_status()
    time.sleep(_SETTLE_SECONDS)
    megabytes = server.megabytes()
    server.installation.kill()
    return megabytes
