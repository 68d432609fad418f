"""Node, for the tests of the TypeScript client and those with real MCP servers and clients."""

import subprocess
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from shutil import which
from uuid import uuid4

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


@dataclass
class Project:
    """A folder of a user's TypeScript."""

    folder: Path

    def run(self, *command):
        finished = subprocess.run(command, cwd=self.folder, capture_output=True, text=True)
        assert finished.returncode == 0, finished.stdout + finished.stderr
        return finished.stdout

    def npm(self, *arguments):
        offline = ["--offline", "--no-audit", "--no-fund", "--no-update-notifier"]
        return self.run("npm", *arguments, *offline, "--cache", self.folder / ".cache")

    def write(self, code):
        (file := self.folder / f"{uuid4().hex}.ts").write_text(code)
        return file

    def check_types(self, *files, options=()):
        strict = ["--strict", "--noEmit", "--module", "nodenext", "--target", "es2022"]
        node_types = ["--types", "node", "--typeRoots", TYPESCRIPT / "node_modules/@types"]
        self.run(TYPESCRIPT / "node_modules/.bin/tsc", *strict, *node_types, *options, *files)
