"""One suite for a real server and for the stand-in, through both clients."""

import asyncio

import pytest
from waypost_client.testing import FakeWaypost

from tests.sdk.server_and_stand_in.worlds import Blocking, RealWaypost


@pytest.fixture(params=["server", "stand-in"])
def world(request, site):
    return RealWaypost(site) if request.param == "server" else FakeWaypost()


@pytest.fixture(params=["sync", "async"])
def waypost(request, world):
    with world.client() as client, asyncio.Runner() as runner:
        awaited = Blocking(world.async_client(), runner)
        yield client if request.param == "sync" else awaited
        awaited.aclose()
