"""The mechanism that every queue shares, shown on the outbox's rows."""

import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection, transaction

from approvals import clock
from approvals.delivery.outbox import Outbox
from approvals.models import Delivery, Event, Heartbeat
from approvals.work import leases
from approvals.work.drainer import Drainer
from tests.support.peers import Gate
from tests.support.waiting import until


class Narrow(Outbox):
    capacity = 5
    lane_capacity = 2


@pytest.fixture
def due(shop, reviewer, receiver):
    def add(count, lane=receiver.origin):
        approvals = [shop.register(target=receiver.target) for _ in range(count)]
        for approval in approvals:
            reviewer.vote(approval)
        Delivery.objects.filter(pk__in=[each["id"] for each in approvals]).update(origin=lane)

    return add


def lease_all(queue):
    leased = []
    while rows := leases.acquire(queue, clock.now(), leased).rows:
        leased += rows
    return leased


def test_a_long_lane_hides_no_other_and_the_whole_has_a_limit(due):
    for lane in "abc":
        due(6, lane)
    assert Counter(row.origin for row in lease_all(Narrow())) == {"a": 2, "b": 2, "c": 1}


def test_a_row_is_not_leased_again_until_its_lease_lapses(due, time_machine):
    time_machine.move_to("2030-01-01T00:00:00Z", tick=False)
    due(1)
    [row] = lease_all(Outbox())
    time_machine.shift(29)
    leases.renew(Outbox(), [row], clock.now())
    time_machine.shift(29)
    assert lease_all(Outbox()) == []

    time_machine.shift(1)
    [again] = lease_all(Outbox())
    assert (again.crashes, leases.held(row).exists(), leases.held(again).exists()) == (
        1,
        False,
        True,
    )


def test_a_worker_that_was_held_up_renews_its_own_row_and_does_not_begin_it_again(
    due, time_machine
):
    time_machine.move_to("2030-01-01T00:00:00Z", tick=False)
    due(2)
    ours, theirs = lease_all(Outbox())
    time_machine.shift(30)

    assert leases.acquire(Outbox(), clock.now(), [ours]).rows == [theirs]
    assert leases.held(ours).values_list("crashes", "attempts").get() == (0, 1)
    assert lease_all(Outbox()) == []


def test_rows_that_lapse_twice_go_one_at_a_time_and_hold_up_no_others(due, time_machine):
    time_machine.move_to("2030-01-01T00:00:00Z", tick=False)
    due(3)
    for _ in range(2):
        assert len(lease_all(Outbox())) == 3
        time_machine.shift(30)
    due(2)

    assert sorted(row.crashes for row in lease_all(Outbox())) == [0, 0, 2]


@pytest.mark.parametrize("stage", ["load", "perform"])
def test_a_row_that_raises_fails_alone(due, monkeypatch, stage):
    due(6)
    bad, real = Delivery.objects.first(), getattr(Outbox, stage)

    def raise_on_bad(queue, row, *rest):
        return 1 / 0 if row.pk == bad.pk else real(queue, row, *rest)

    monkeypatch.setattr(Outbox, stage, raise_on_bad)
    Drainer(Outbox()).drain()

    assert list(Delivery.objects.exclude(status="delivered")) == [bad]


def test_a_row_that_cannot_be_settled_fails_alone(due, monkeypatch):
    due(6)
    bad, real = Delivery.objects.first(), Outbox.settle_batch

    def raise_after_bad(queue, finished):
        real(queue, finished)
        if bad in dict(finished):
            raise ZeroDivisionError

    monkeypatch.setattr(Outbox, "settle_batch", raise_after_bad)
    Drainer(Outbox()).drain()

    assert list(Delivery.objects.exclude(status="delivered")) == [bad]
    delivered = Event.objects.filter(type="delivery.delivered")
    assert [each.data for each in delivered] == [{"attempt": 1}] * 5


def test_workers_that_lease_at_once_share_no_row(transactional_db, due):
    due(40)
    start = threading.Barrier(4)

    def work(_):
        start.wait()
        try:
            return [row.pk for row in lease_all(Outbox())]
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as pool:
        leased = [pk for share in pool.map(work, range(4)) for pk in share]
    assert len(leased) == len(set(leased)) == 40


def test_work_that_outlasts_its_lease_renews_it(transactional_db, due, receiver, time_machine):
    time_machine.move_to("2030-01-01T00:00:00Z", tick=False)
    receiver.faults.append((gate := Gate()).before)
    due(1)
    (drainer := Drainer(Outbox())).start()
    try:
        assert gate.reached.wait(30)
        for _ in range(3):
            time_machine.shift(20)
            until(lambda: Delivery.objects.get().due_at == clock.now() + leases.length())
    finally:
        gate.opened.set()
        drainer.stop()
        drainer.join(30)

    assert Delivery.objects.values_list("status", "attempts").get() == ("delivered", 1)


@pytest.mark.postgres
def test_a_process_frozen_in_its_heartbeat_holds_up_no_other(transactional_db, due):
    Drainer(Outbox()).drain()
    due(1)
    with ThreadPoolExecutor() as pool, transaction.atomic():
        Heartbeat.objects.select_for_update().get()
        pool.submit(lambda: (Drainer(Outbox()).drain(), connection.close())).result(30)
    assert Delivery.objects.get().status == "delivered"
