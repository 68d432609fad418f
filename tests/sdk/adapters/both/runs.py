"""A run of each framework, and outages between it and Waypost."""

import agents
import httpx
import pydantic_ai
from waypost_client.openai_agents import ReviewedAgent as ReviewedOpenAI
from waypost_client.pydantic_ai import ReviewedAgent as ReviewedPydantic

from tests.support.frameworks import openai_model, pydantic_model

REFUND = ("refund", {"amount": 120})


def with_pydantic(script, gated, free, timeout):
    tools = [pydantic_ai.Tool(gated, requires_approval=True, timeout=timeout), *free]
    return ReviewedPydantic, pydantic_ai.Agent(pydantic_model(*script), tools=tools)


def with_openai(script, gated, free, timeout):
    tool = agents.function_tool(gated, needs_approval=True, strict_mode=False, timeout=timeout)
    tools = [tool, *map(agents.function_tool, free)]
    return ReviewedOpenAI, agents.Agent("shop", model=openai_model(*script), tools=tools)


class Outage(httpx.AsyncBaseTransport):
    """Fails each request of which `strikes` says so."""

    def __init__(self, strikes):
        self._strikes, self._real = strikes, httpx.AsyncHTTPTransport()

    async def handle_async_request(self, request):
        if await self._strikes(request):
            raise httpx.ConnectError("Refused.")
        return await self._real.handle_async_request(request)

    async def aclose(self):
        await self._real.aclose()


def failing(ending):
    async def strikes(request):
        return request.url.path.endswith(ending)

    return Outage(strikes)
