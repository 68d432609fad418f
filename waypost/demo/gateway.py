"""A line for an MCP client's settings, which puts a folder of the demo's behind approval."""

import json
import sysconfig
from pathlib import Path

from django.conf import settings

from approvals.access import grants, tokens
from approvals.models import GrantKind

POLICY = "files"


def set_up(folder: Path) -> str:
    folder.mkdir()
    (folder / "notes.txt").write_text("Order more coffee.\n")
    service = grants.add_service("desktop-agent", [(GrantKind.POLICY, POLICY)])
    server = ["npx", "-y", "@modelcontextprotocol/server-filesystem", str(folder)]
    entry = {
        # A client seldom has the virtual environment on its PATH.
        "command": str(Path(sysconfig.get_path("scripts"), "waypost-mcp")),
        "args": ["--name", "files", "--editable", "--", *server],
        "env": {"WAYPOST_URL": settings.WAYPOST_URL, "WAYPOST_TOKEN": tokens.issue(service).secret},
    }
    return f'"files": {json.dumps(entry)}'
