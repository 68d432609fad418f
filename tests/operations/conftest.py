import pytest

from approvals.audit.sealer import Sealing
from approvals.work.drainer import Drainer
from tests.operations.operating import Operator
from waypost.drivers.drainers import QUEUES


@pytest.fixture
def operator(work):
    return Operator("operator-1", "operator")


@pytest.fixture
def work(db, time_machine, monkeypatch):
    """Let some time pass, and then have every queue do what is due."""
    time_machine.move_to("2030-01-07T09:00:00Z", tick=False)
    # New ones, which remember no earlier test's rate.
    queues = [type(queue)() for queue in QUEUES.values()]
    # `flows` drains the process's own, which would still rest after an earlier test at this time.
    monkeypatch.setitem(QUEUES, Sealing.name, Sealing())

    def work(seconds=0):
        time_machine.shift(seconds)
        # A list, so that every queue has its turn.
        while any([Drainer(queue).drain() for queue in queues]):  # noqa: C419
            pass

    return work
