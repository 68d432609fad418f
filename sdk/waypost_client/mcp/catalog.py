"""What the server says about its tools. The reviewer reads the same description as the model."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

from waypost_client.mcp.jsonrpc import NoAnswer
from waypost_client.mcp.recent import Recent
from waypost_client.records import Json

_MOST_TOOLS = 10_000
_MOST_PAGES = 1000

# Sends `tools/list` with these params, and gives the result.
Lister = Callable[[Json], Awaitable[Json]]


class Catalog:
    def __init__(self) -> None:
        self._tools: Recent[str, Json] = Recent(_MOST_TOOLS)
        self._is_whole = False
        self._one_at_a_time = asyncio.Lock()

    def learn(self, page: Json) -> None:
        tools = page.get("tools")
        for tool in tools if isinstance(tools, list) else ():
            if isinstance(tool, dict) and isinstance(tool.get("name"), str):
                self._tools[tool["name"]] = tool

    def forget(self) -> None:
        self._tools.clear()
        self._is_whole = False

    async def find(self, name: str, lister: Lister, seconds: float) -> Json:
        """Empty if the server does not list it in time. The call can be approved all the same."""
        if name not in self._tools:
            with suppress(TimeoutError, NoAnswer):
                async with asyncio.timeout(seconds), self._one_at_a_time:
                    if name not in self._tools and not self._is_whole:
                        await self._list(lister)
        return self._tools.get(name, {})

    async def _list(self, lister: Lister) -> None:
        params: Json = {}
        for _ in range(_MOST_PAGES):
            self.learn(page := await lister(params))
            if (cursor := page.get("nextCursor")) is None or cursor == params.get("cursor"):
                self._is_whole = "tools" in page
                return
            params = {"cursor": cursor}
