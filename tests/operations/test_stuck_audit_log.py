from contextlib import closing

import pytest
from django.db import connection, connections

from approvals import clock
from approvals.audit import sealer
from approvals.audit.sealer import Sealing
from approvals.models import Event, Leaf, Log
from approvals.work import heartbeats
from tests.operations.operating import doctor
from waypost.operations.diagnosis import audit_log

WEEK = 7 * 24 * 3600


def test_events_from_before_the_first_start_are_no_trouble(operator, time_machine):
    time_machine.shift(3600)

    assert (operator.sees(), operator.sees("noted")) == ({}, {})
    assert not Log.objects.exists()


def test_catching_up_on_history_is_only_worth_knowing(operator, shop, time_machine):
    def serve(seconds):
        time_machine.shift(seconds)
        heartbeats.beat(Sealing.name, clock.now())
        return operator.sees(), operator.sees("noted")

    catching_up = ({}, {"sealing_catching_up": ["sealing"]})
    assert serve(WEEK) == catching_up
    for event in Event.objects.all()[:3]:
        sealer._seal_up_to(event.id)
        assert serve(45) == catching_up

    measures = operator.measures()
    assert measures["queue_depth sealing"] == Event.objects.count() - 3
    assert measures["queue_lag_seconds sealing"] == WEEK + 3 * 45

    sealer.catch_up()
    assert operator.measures()["queue_lag_seconds sealing"] == 0
    assert serve(45) == ({}, {})


def test_a_sealer_that_gets_nowhere_has_stalled(operator, work, shop, monkeypatch):
    work()
    work(3600)
    with monkeypatch.context() as patched:
        patched.setattr(sealer, "wait_for_writers", lambda seconds: False)
        shop.register()
        work(45)
        assert operator.sees() == {}

        work(45)
        assert (operator.sees(), operator.sees("noted")) == ({"sealing_stalled": ["sealing"]}, {})
        waiting = sealer.unsealed().count()
        assert f"Not sealed: {waiting}. The worker's log may say why." in doctor()[0]

    work(5)
    assert operator.sees() == {}


@pytest.mark.postgres
def test_a_long_transaction_is_named_by_its_process(operator, work, monkeypatch):
    monkeypatch.setattr(sealer, "_PATIENCE_SECONDS", 0)
    with closing(connections.create_connection(connection.alias)) as other:
        other.set_autocommit(False)
        with other.cursor() as cursor:
            # As every insert of an event does.
            cursor.execute("SELECT pg_backend_pid(), nextval('approvals_event_id_seq')")
            process, _ = cursor.fetchone()
        work()
        work(90)

        monkeypatch.setattr(audit_log, "LONG_TRANSACTION_SECONDS", WEEK)
        assert "process" not in operator.reads("sealing_stalled")
        monkeypatch.setattr(audit_log, "LONG_TRANSACTION_SECONDS", 0)
        assert f"PostgreSQL's process {process} has added" in operator.reads("sealing_stalled")
        other.rollback()

    work(5)
    assert operator.sees() == {}


@pytest.mark.parametrize(
    "damage",
    [
        lambda: Leaf.objects.latest("position").delete(),
        lambda: Log.objects.all().delete(),
        lambda: Log.objects.update(seal="No seal"),
    ],
    ids=["cut short", "without its seal", "with an unreadable seal"],
)
def test_a_damaged_log_is_one_cause_until_it_is_restarted(operator, work, shop, damage):
    work()
    damage()
    assert operator.sees() == {"log_damaged": ["sealing"]}

    shop.register()
    work(90)
    assert (operator.sees(), operator.sees("noted")) == ({"log_damaged": ["sealing"]}, {})

    sealer.restart(operator.person.actor, "No backup is sound.")
    work(90)
    assert (sealer.unsealed().count(), operator.sees()) == (0, {})


@pytest.mark.sqlite
@pytest.mark.parametrize("column", ["hashes", "event_id"])
def test_text_in_a_leaf_is_damage_and_breaks_no_page(operator, work, shop, column):
    work()
    with connection.cursor() as cursor:
        cursor.execute(f"UPDATE approvals_leaf SET {column} = 'text'")

    assert operator.sees() == {"log_damaged": ["sealing"]}
    assert "The audit log is damaged" in operator.get("/admin/audit/").text


def test_a_queue_that_nobody_serves_is_listed_once(operator, work, shop, time_machine):
    work()
    shop.register()
    time_machine.shift(90)

    assert (list(operator.sees()), operator.sees("noted")) == (["workers_silent"], {})
