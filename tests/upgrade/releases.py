"""Earlier releases of Waypost, taken from git's history and run with today's libraries."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from chaos import release

# A release runs two hours ago, so that its sleeps, backoffs and leases are over for today's code.
_TWO_HOURS_AGO = (
    "import time, time_machine; time_machine.travel(time.time() - 7200).start(); "
    "from waypost.cli import main; main()"
)


@dataclass(frozen=True)
class Release:
    folder: Path
    command = (sys.executable, "-c", _TWO_HOURS_AGO)

    @classmethod
    def install(cls, version, folder):
        if reason := release.obstacle(version):
            pytest.skip(reason)
        release.unpack(folder, version)
        return cls(folder)

    @property
    def environment(self):
        """Puts the release before the checkout, and keeps the guard that is on the path."""
        paths = [str(self.folder), str(self.folder / "sdk"), os.environ["PYTHONPATH"]]
        return {"PYTHONPATH": os.pathsep.join(paths)}
