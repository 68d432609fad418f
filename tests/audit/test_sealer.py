"""Sealing beside other work raises no false alarm, and costs that work nothing."""

import json
import logging
import threading
from concurrent.futures import ThreadPoolExecutor
from uuid import UUID

import pytest
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext
from waypost_client.proof.seals import seals_in

from approvals import audit, clock
from approvals.audit import removals, rows, sealer, transactions
from approvals.audit.sealer import Sealing
from approvals.models import Event, EventType, Leaf, Log
from approvals.work.drainer import Drainer
from tests.agents.desk import Desk
from tests.audit import history
from tests.audit.auditor import assert_agrees, keep_seal, seal
from tests.audit.tampering import execute, undone
from tests.support import cast
from tests.support.transactions import committing_late
from waypost.flow import Agent, Approval, Flow

FORM = {"type": "object", "properties": {name: {"type": "number"} for name in "ab"}}


def add_events(count=1, approval=None):
    id = approval and UUID(approval["id"])
    entry = audit.Entry(EventType.COMMENTED, history.OFFICER, clock.now(), {"comment": "Hi."}, id)
    for _ in range(count):
        audit.record(entry)


def sealed_ids():
    return list(Leaf.objects.order_by("position").values_list("event_id", flat=True))


def assert_all_is_sealed(*seals):
    assert sealed_ids() == list(Event.objects.values_list("id", flat=True))
    assert_agrees(*seals)


def together(workers, beside):
    """Runs the workers to their ends, and repeats each of the others for as long as they work."""
    have_ended = threading.Event()

    def run(work, repeats):
        try:
            work()
            while repeats and not have_ended.is_set():
                work()
        finally:
            connection.close()

    with ThreadPoolExecutor(len(workers) + len(beside)) as pool:
        others = [pool.submit(run, each, repeats=True) for each in beside]
        try:
            for each in [pool.submit(run, each, repeats=False) for each in workers]:
                each.result()
        finally:
            have_ended.set()
        for each in others:
            each.result()


def test_competing_sealers_miss_nothing_among_writers_that_roll_back(
    transactional_db, shop, tmp_path
):
    approval, seals = shop.register(), set()

    def write():
        for number in range(30):
            with undone() if number % 3 == 0 else transaction.atomic():
                add_events(2, approval)

    together([write] * 3, beside=[lambda: seals.add(seal())] * 2)

    (kept := tmp_path / "seals").write_text("".join([*seals, seal()]), encoding="utf-8")
    assert_all_is_sealed(kept)
    numbers = Leaf.objects.filter(trail=approval["id"]).order_by("position")
    assert [leaf.number for leaf in numbers] == list(range(1, 122))


@pytest.mark.parametrize("has_begun", [False, True])
def test_the_slower_of_two_sealers_stores_nothing(transactional_db, has_begun):
    if has_begun:
        seal()
    add_events(2)
    slow = sealer._batch_up_to(rows.AFTER_ALL)
    add_events()
    quick = seal()

    assert sealer._store(slow) is False

    assert Log.objects.get().seal == quick
    assert_all_is_sealed()


@pytest.mark.postgres
def test_an_event_that_commits_after_a_later_one_is_waited_for(transactional_db, monkeypatch):
    monkeypatch.setattr(sealer, "_PATIENCE_SECONDS", 0)
    with committing_late(add_events):
        add_events()

        assert sealer.catch_up(patience=0) is False
        Drainer(Sealing()).drain()

        assert sealed_ids() == []
        assert_agrees()

    assert sealer.catch_up() is True
    assert len(sealed_ids()) == 2
    assert_all_is_sealed()


@pytest.mark.postgres
def test_a_transaction_that_adds_no_event_is_not_waited_for(transactional_db):
    add_events()
    with committing_late(lambda: Event.objects.select_for_update().first()):
        assert (transactions.open_writers(), sealer.catch_up(patience=0)) == (set(), True)


@pytest.mark.postgres
def test_a_sealer_in_mid_batch_holds_up_no_registration_or_vote(transactional_db, shop, reviewer):
    approval = shop.register()
    with committing_late(sealer.catch_up):
        assert sealed_ids() == []

        assert reviewer.vote(approval).json()["status"] == "approved"
        shop.register()

        assert sealed_ids() == []


def test_registering_and_voting_do_not_touch_the_log(approve):
    approve()
    seal()

    with CaptureQueriesContext(connection) as queries:
        approve()

    text = " ".join(query["sql"] for query in queries)
    assert "approvals_event" in text
    assert not any(
        name in text for name in ("_leaf", "approvals_log", "_chore", "advisory", "LOCK TABLE")
    )


def test_verifying_beside_votes_prunings_and_erasures_raises_no_alarm(
    transactional_db, shop, reviewer, approve, tmp_path
):
    kept = keep_seal(tmp_path / "seal")

    def work():
        for _ in range(6):
            reviewer.vote(shop.register(draft="One", editable=True), draft="Two")
            history.erase(approve(draft="Three"))
            assert history.prune()["approvals"] == 2

    together([work], beside=[lambda: assert_agrees(kept), sealer.catch_up])

    assert assert_agrees(kept).value("Prunings") == "6"


def test_an_event_that_a_sealer_has_read_is_not_changed_by_an_erasure(db):
    run = UUID(int=7)
    late = audit.Entry(
        EventType.RUN_HANDLED, history.OFFICER, clock.now(), {"comment": "Hi."}, run_id=run
    )
    audit.record(late)
    batch = sealer._batch_up_to(rows.AFTER_ALL)

    removals.erase_run(run, history.OFFICER, "Asked.", clock.now())
    sealer._store(batch)

    assert_agrees()


def test_the_queue_works_through_a_backlog_in_batches(db, tmp_path):
    add_events(2 * rows.PAGE + 1)

    assert sealer.catch_up(most_batches=1) is False
    assert Leaf.objects.count() == rows.PAGE
    kept = tmp_path / "seal"
    kept.write_text(Log.objects.get().seal, encoding="utf-8")
    Drainer(Sealing()).drain()

    assert_all_is_sealed(kept)


@pytest.mark.parametrize("data", ["{", "[]", '{"stage":"\\ud800"}', "[" * 5000])
def test_an_event_that_does_not_parse_holds_up_no_other(db, data):
    add_events()
    execute("UPDATE approvals_event SET data = %s, actor = %s", data, data)
    add_events()

    seal()

    assert_all_is_sealed()


def test_a_new_seal_is_logged_once_a_minute_and_the_same_one_once_a_day(db, caplog, time_machine):
    time_machine.move_to("2030-01-07T09:00:00Z", tick=False)
    caplog.set_level(logging.INFO, "approvals")
    queue = Sealing()

    def logged(after_seconds, *, with_an_event):
        caplog.clear()
        time_machine.shift(after_seconds)
        add_events(with_an_event)
        latest = seal()
        queue.on_duty(clock.now())
        assert {str(each) for each in seals_in(caplog.text)} <= {latest}
        return bool(caplog.text)

    assert logged(0, with_an_event=True)
    assert not logged(59, with_an_event=True)
    assert logged(1, with_an_event=False)
    assert not logged(86_000, with_an_event=False)
    assert logged(400, with_an_event=False)


# A draft's hash must come out the same from what is stored as it did from what was given.


def test_values_of_any_spelling_from_the_api_verify(shop, reviewer):
    odd = rb'[1.50, 1e400, -0, -0.0, 1E+2, 5e-324, 1%s, "\u0000\u2028\ud83d\ude00"]' % (b"0" * 5000)
    body = b'{"key": "k", "title": " T\\r\\n", "draft": {"data": {"a": %s, "b": 1.0}}, ' % odd
    shop.post("/approvals", body + b'"editable": true, "form": %s}' % json.dumps(FORM).encode())
    registered = Event.objects.get(type="approval.registered")
    seen = registered.data["draft_hash"].encode()
    ballot = b'{"action": "approve", "draft_hash": "%s", "answers": {"a": 1.50, "b": 1E+2}, '
    ballot = ballot % seen + b'"draft": {"data": {"b": 2.50, "a": %s}}}' % odd

    assert (
        reviewer.post(f"/approvals/{registered.approval_id.hex}/votes", ballot).status_code == 200
    )

    seal()
    assert_agrees()


def test_an_edit_that_is_taken_back_verifies(shop, reviewer):
    others = [cast.api_of(cast.person(f"reviewer-{n}", "reviewers")) for n in (2, 3)]
    policy = {"stages": [cast.stage("group:reviewers", quorum=3)]}
    approval = shop.register(draft={"data": 1.0}, editable=True, form=FORM, policy=policy)
    ballots = [
        {"draft": {"data": 2}, "answers": {"a": 1}},
        {"draft": {"data": 1}, "answers": {"a": 1.0, "b": 2}},
        {"answers": {"a": None}},
    ]
    for voter, ballot in zip([reviewer, *others], ballots, strict=True):
        assert voter.vote(shop.read(approval), **ballot).status_code == 200
        seal()
        assert_agrees()


def test_floats_and_tuples_from_a_flow_and_its_agent_verify(flows, reviewer):
    data = {"amount": 0.1 + 0.2, "pair": (1.0, 1e22), 7: True}
    gate = Approval("check", title="Refund", draft=lambda ctx: {"data": data})
    constant = Approval("again", title="Refund", draft={"data": data}, metadata={"rate": 1.5})
    agent = Agent("help", Desk().support("support", 1.0))
    run = flows.run(Flow("floats", steps=[agent, gate, constant]), "Go")

    for _ in range(3):
        [approval] = flows.pending(run)
        reviewer.vote(approval)
        run = flows.settle(run)

    assert run["status"] == "completed"
    assert_agrees()
