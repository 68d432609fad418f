import pytest

from tests.support.slack import DRAFT, policy


@pytest.fixture
def frozen(time_machine):
    time_machine.move_to("2030-01-07T09:00:00Z", tick=False)
    return time_machine


@pytest.fixture
def user(slack, reviewer_1):
    """`reviewer-1` in Slack."""
    return slack.account_of(reviewer_1)


@pytest.fixture
def ask(slack, shop):
    def register(**fields):
        return shop.register(**{"draft": DRAFT, "policy": policy(), **fields})

    return register
