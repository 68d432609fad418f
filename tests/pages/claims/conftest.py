from datetime import timedelta

import pytest

from approvals import clock
from tests.pages.claims.forms import CLAIMS
from tests.support import cast


@pytest.fixture
def reviewer_2(db):
    return cast.person("reviewer-2", "reviewers", password=None)


@pytest.fixture
def queue(shop, reviewer_2):
    """Three approvals, the most urgent first."""
    return [
        shop.register(title=f"Refund {n}", policy=CLAIMS | {"deadline": f"{n}h"}, draft="Pay 120")
        for n in (1, 2, 3)
    ]


@pytest.fixture
def wait(time_machine):
    return lambda minutes: time_machine.move_to(clock.now() + timedelta(minutes=minutes))
