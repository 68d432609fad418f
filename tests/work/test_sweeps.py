"""What an idle server asks of the database."""

from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from approvals import clock
from approvals.models import Approval, Channel, Group, Mailbox
from approvals.work import heartbeats, leases
from approvals.work.drainer import Drainer
from tests.support.waiting import until
from waypost.drivers import embedded
from waypost.drivers.drainers import QUEUES


@pytest.mark.parametrize("name", QUEUES)
def test_a_sweep_that_finds_nothing_is_one_statement(name, shop, reviewer_1, time_machine):
    shop.register()
    # These are always due, and are work only while a notice waits for them.
    Mailbox.objects.create(person=reviewer_1)
    Channel.objects.create(group=Group.objects.get(name="reviewers"))
    queue = type(QUEUES[name])()
    time_machine.move_to(clock.now(), tick=False)
    Drainer(queue).drain()
    time_machine.shift(60)

    with CaptureQueriesContext(connection) as statements:
        assert leases.acquire(queue, clock.now(), [], is_sweep=True).rows == []

    assert len(statements) == 1


def test_one_statement_sweeps_for_many_queues(shop, time_machine, django_assert_num_queries):
    shop.register(deadline=60)
    queues = tuple(QUEUES[name] for name in ("deliveries", "timers", "steps"))
    assert leases.sweep(queues, clock.now()) == []

    time_machine.move_to(clock.now() + timedelta(seconds=61))

    with django_assert_num_queries(1):
        assert leases.sweep(queues, clock.now()) == [QUEUES["timers"]]


def test_a_heartbeat_is_one_statement(db, django_assert_num_queries):
    heartbeats.beat("timers", clock.now())
    with django_assert_num_queries(1):
        heartbeats.beat("timers", clock.now())


def test_the_sweeper_wakes_a_queue_that_nothing_else_does(transactional_db, shop, monkeypatch):
    monkeypatch.setattr(embedded, "_own_sweep_seconds", lambda _: 3600)
    driver = embedded.Embedded()
    driver.start()
    try:
        # The second comes when the queue's first look, which starting it causes, is over.
        for _ in range(2):
            shop.register()
            Approval.objects.filter(status="pending").update(
                due_at=clock.now(), deadline_at=clock.now()
            )
            until(lambda: not Approval.objects.filter(status="pending").exists())
    finally:
        driver.stop()
