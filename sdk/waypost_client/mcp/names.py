"""The default names of a server and of a scope. Both are part of what makes a call the same."""

import getpass
import json
import os
import re
import socket
from collections.abc import Mapping, Sequence
from hashlib import pbkdf2_hmac
from pathlib import Path, PurePath

import httpx

_LAUNCHER = re.compile(r"npx|bunx|uvx|node|python[\d.]*")
_LAUNCHERS_FLAGS = ("-y", "--yes", "-m", "-u")
_PACKAGE_OR_FILE = re.compile(r"[\w@./][\w@./-]*")


def of_command(command: Sequence[str]) -> str:
    """Such as `server-filesystem-3fa9c1d27b40`. The same command elsewhere acts on other files."""
    name = PurePath(command[0]).stem
    first = next((each for each in command[1:] if each not in _LAUNCHERS_FLAGS), "")
    if _LAUNCHER.fullmatch(name) and _PACKAGE_OR_FILE.fullmatch(first):
        name = PurePath(first).name.partition("@")[0] or name
    # A whole command line in one argument may have a secret anywhere after its first word.
    name = name if len(command[0].split()) == 1 else "server"
    return f"{name}-{_digest([*command, str(Path.cwd())])}"


def of_url(url: str, headers: Mapping[str, str]) -> str:
    """Other headers may mean another account."""
    return f"{httpx.URL(url).host}-{_digest([url, sorted(headers.items())])}"


def of_this_user() -> str:
    try:
        user = getpass.getuser()
    except (KeyError, OSError):
        # A container's user may have no name.
        user = str(os.getuid())
    return f"{user}@{socket.gethostname()}"


def _digest(parts: object) -> str:
    """A slow one, because the parts may have a password. Waiting calls depend on it: keep it."""
    return pbkdf2_hmac("sha256", json.dumps(parts).encode(), b"waypost-mcp", 20_000).hex()[:12]
