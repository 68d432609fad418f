import pytest

from tests.audit import history


@pytest.fixture
def made(flows, refunds, receiver, time_machine):
    time_machine.move_to("2030-01-07T09:00:00Z", tick=False)
    return history.make(flows, refunds, receiver, time_machine)


@pytest.fixture
def approve(shop, reviewer):
    """Gives a new approval, which has been approved."""
    return lambda **fields: reviewer.vote(shop.register(**fields), comment="Fine.").json()
