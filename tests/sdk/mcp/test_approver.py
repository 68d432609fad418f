"""A caller that leaves at the worst moment."""

import asyncio
import time
from uuid import uuid4

import httpx
import pytest
from waypost_client.mcp.approver import Approver
from waypost_client.tools.calls import ToolCall

from tests.sdk.mcp.gateways import approvals_of

pytestmark = pytest.mark.sqlite


def test_an_approval_that_is_redeemed_as_its_caller_leaves_is_reported_as_not_run(
    agents, monkeypatch
):
    call, send = ToolCall("echo", {"by": "rule", "tag": uuid4().hex}), httpx.AsyncClient.send

    async def leave_while_redeeming():
        async def sending(client, request, **options):
            if request.url.path.endswith("/redeem"):
                caller.cancel()
            return await send(client, request, **options)

        monkeypatch.setattr(httpx.AsyncClient, "send", sending)
        approver = Approver(50, agents.base_url, agents.token)
        caller = asyncio.create_task(approver.permit(call, "scope", {}, time.monotonic()))
        with pytest.raises(asyncio.CancelledError):
            await caller
        await approver.close()

    asyncio.run(leave_while_redeeming())

    [approval] = approvals_of(agents, call.arguments["tag"])
    assert approval["use"]["result"] == "failed"
    assert approval["use"]["detail"].startswith("It was not run.")
