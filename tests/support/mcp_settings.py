"""A printed line of an MCP client's settings, used as the official client would use it."""

import asyncio
import json
import os

from tests.support.node import MCP_PACKAGES, node_for

_FETCHED = ["npx", "-y", "@modelcontextprotocol/server-filesystem"]


def entry_in(line):
    """With the file server that is installed here, and a hold that does not wait."""
    entry = json.loads(f"{{{line}}}")["files"]
    *options, separator, npx, yes, package, folder = entry["args"]
    assert [npx, yes, package] == _FETCHED
    server = [node_for(MCP_PACKAGES), f"{MCP_PACKAGES}/node_modules/{package}/dist/index.js"]
    return {**entry, "args": [*options, "--hold", "0", separator, *server, folder]}


def call(entry, tool, **arguments):
    """Whether it ran, and the result's text. Each call has a new gateway."""
    # Loading it takes a second, which other tests need not wait for.
    import mcp

    async def connect():
        settings = mcp.StdioServerParameters(**{**entry, "env": {**os.environ, **entry["env"]}})
        async with mcp.Client(settings) as client:
            return await client.call_tool(tool, arguments)

    result = asyncio.run(connect())
    return not result.is_error, result.content[0].text
