from contextlib import ExitStack

import pytest

from tests.sdk.mcp.gateways import TRANSPORTS, Gateway
from tests.support.rules import approving, ruled_service


@pytest.fixture(scope="session")
def agents(site):
    """A service whose policy approves a call with `by="rule"`, and asks about any other."""
    return ruled_service(site.installation, [approving("/data/arguments/by", one_of=["rule"])])


@pytest.fixture(scope="package")
def shared(agents, tmp_path_factory):
    """Each transport's gateway, for the tests that leave it running."""
    options, gateways = ("--name", "shop", "--editable", "--pass", "big"), {}

    def get(transport):
        if transport not in gateways:
            gateway = Gateway(transport, agents, tmp_path_factory.mktemp("gateway"), *options)
            gateways[transport] = stack.enter_context(gateway).initialize()
        return gateways[transport]

    with ExitStack() as stack:
        yield get


@pytest.fixture(params=TRANSPORTS)
def gateway(request, shared):
    return shared(request.param)


@pytest.fixture
def stdio(shared):
    return shared("stdio")


@pytest.fixture
def start(agents, tmp_path):
    """Starts a gateway of the test's own."""
    with ExitStack() as stack:
        yield lambda *options, transport="stdio", **more: stack.enter_context(
            Gateway(transport, agents, tmp_path, *options, **more)
        )
