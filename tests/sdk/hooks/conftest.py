import pytest

from tests.support.hooks import EVENTS, Session
from tests.support.peers import Relay


@pytest.fixture(params=EVENTS)
def each_agent(request, site):
    return Session(site, request.param)


@pytest.fixture
def claude(site):
    return Session(site, "claude-code")


@pytest.fixture
def relay(site, claude):
    """It stands between that session's hook and Waypost."""
    with Relay() as relay:
        relay.upstream, claude.variables["WAYPOST_URL"] = site.url, relay.origin
        yield relay
