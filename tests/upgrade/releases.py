"""Earlier releases of Waypost, taken from git's history and run with today's libraries."""

import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

# Each version and its commit. A release that is added here is tested like the others.
RELEASES = {"0.1.0": "e35c569a064b5189d63bda1cdb830ebbb30d182d"}

CHECKOUT = Path(__file__).parents[2]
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
        commit = RELEASES[version]
        if not shutil.which("git") or _git("cat-file", "-e", commit).returncode:
            pytest.skip(f"Release {version} is not in git's history here: git fetch --unshallow")
        archive = _git("archive", commit, ":!tests", check=True).stdout
        folder.mkdir()
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        return cls(folder)

    @property
    def environment(self):
        """Puts the release before the checkout, and keeps the guard that is on the path."""
        paths = [str(self.folder), str(self.folder / "sdk"), os.environ["PYTHONPATH"]]
        return {"PYTHONPATH": os.pathsep.join(paths)}


def _git(*arguments, check=False):
    return subprocess.run(["git", *arguments], cwd=CHECKOUT, capture_output=True, check=check)
