"""Heartbeats that were made while the clock was a day ahead."""

from datetime import timedelta

import pytest

from approvals import clock
from approvals.work import heartbeats
from tests.operations.operating import doctor

DAY = 24 * 3600


@pytest.fixture(autouse=True)
def jump(db, time_machine):
    time_machine.move_to("2030-01-07T09:00:00Z", tick=False)
    for seconds in (DAY, 8 - DAY):
        heartbeats.beat("timers", clock.now())
        time_machine.shift(seconds)


def test_the_next_beat_ends_the_outage_and_a_later_death_is_seen(time_machine):
    heartbeats.beat("timers", clock.now())
    assert doctor() == ("Nothing is stuck.\n", 0)

    time_machine.shift(120)

    assert not heartbeats.down_at("timers", [clock.now() - timedelta(seconds=1)], clock.now())
    assert "The timers queue (2 minutes)" in doctor()[0]


def test_a_server_that_died_meanwhile_does_not_pass_for_alive():
    assert "dated in the future" in doctor()[0]
    assert heartbeats.down_at("timers", [clock.now()], clock.now())
