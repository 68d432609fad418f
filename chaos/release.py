"""The code of a release, taken from git's history, to be run with today's libraries."""

import shutil
import subprocess
from pathlib import Path

CHECKOUT = Path(__file__).parent.parent
# Each version and its commit. Tests upgrade from each, and a trial from the last.
RELEASES = {"0.1.0": "e35c569a064b5189d63bda1cdb830ebbb30d182d"}
_LATEST = list(RELEASES)[-1]


def obstacle(version: str = _LATEST) -> str | None:
    if shutil.which("git") and not _git("cat-file", "-e", RELEASES[version]).returncode:
        return None
    return f"release {version} is not in git's history here: git fetch --unshallow"


def unpack(folder: Path, version: str = _LATEST) -> list[Path]:
    """Gives what to put on PYTHONPATH. The release's own `chaos` would hide today's."""
    archive = _git("archive", RELEASES[version], ":!tests", ":!chaos", check=True).stdout
    folder.mkdir()
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    return [folder, folder / "sdk"]


def _git(*arguments: str, check: bool = False) -> subprocess.CompletedProcess[bytes]:
    return subprocess.run(["git", *arguments], cwd=CHECKOUT, capture_output=True, check=check)
