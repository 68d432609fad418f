"""Node, for the tests of the TypeScript client and those with real MCP servers and clients."""

import subprocess
from functools import cache
from pathlib import Path
from shutil import which

import pytest

ROOT = Path(__file__).parents[2]
MCP_PACKAGES = ROOT / "tests/node"
TYPESCRIPT = ROOT / "sdk/typescript"


def node_for(folder):
    """The program. It skips the test unless that folder's packages can be run."""
    if _version() < 22:
        pytest.skip("It needs Node 22 or later.")
    if not (folder / "node_modules").is_dir():
        pytest.skip(f"It needs the packages of {folder.relative_to(ROOT)}: run `make test`.")
    return which("node")


@cache
def _version():
    printed = subprocess.check_output(["node", "--version"], text=True) if which("node") else "v0"
    return int(printed.removeprefix("v").partition(".")[0])
