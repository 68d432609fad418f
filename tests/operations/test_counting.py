"""Each thing is counted once, and stays counted."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from approvals import clock
from approvals.models import Event
from approvals.work import leases
from approvals.work.drainer import Drainer
from runs.engine.queues import Steps
from runs.models import Bookmark, Tally
from tests.support.transactions import committing_late
from waypost.flow import Flow, Step
from waypost.operations import pruning
from waypost.operations.metrics import counting, present
from waypost.operations.metrics.counting import Counting

REGISTERED = "approvals_registered_total default"
COMPLETED = "run_duration_seconds_count order completed"
ORDER = Flow("order", [Step("ship", lambda ctx: None)])


@pytest.mark.postgres
def test_a_transaction_that_commits_after_a_later_one(transactional_db, operator, work, shop):
    with committing_late(shop.register):
        shop.register()
        work(5)
        before = operator.measures()[REGISTERED]
    work(5)

    assert (before, operator.measures()[REGISTERED]) == (1, 2)


def test_an_id_that_was_rolled_back_is_given_up(transactional_db, work, shop):
    shop.register()
    Event.objects.all().delete()
    shop.register()

    work(5)

    assert Bookmark.objects.get().gaps == []


def test_a_worker_that_lost_its_lease_counts_nothing(operator, work, shop, time_machine):
    shop.register()
    frozen = Counting()
    [bookmark] = leases.acquire(frozen, clock.now(), []).rows
    frozen.load(bookmark)
    work(leases.length().total_seconds())

    frozen.settle(bookmark, frozen.perform(bookmark))

    assert operator.measures()[REGISTERED] == 1


@pytest.mark.parametrize(("approvals", "runs"), [(5, 0), (0, 5)])
def test_a_backlog_is_counted_batch_after_batch(flows, operator, monkeypatch, approvals, runs):
    monkeypatch.setattr(counting, "BATCH", 2)
    flows.deploy(ORDER)
    for _ in range(approvals):
        flows.api.register()
    for _ in range(runs):
        flows.start(ORDER)
    Drainer(Steps()).drain()

    Drainer(Counting()).drain()

    measured = operator.measures()
    assert (measured[REGISTERED], measured[COMPLETED]) == (approvals, runs)


def test_totals_outlive_their_records_and_the_charts(flows, operator, work, shop, reviewer):
    reviewer.vote(shop.register())
    flows.run(ORDER)
    work(5)
    before = operator.measures()
    assert pruning.prune(clock.now()) == {"runs": 1, "approvals": 1}
    work(31 * 86_400)
    assert operator.measures() == before

    shop.register()
    work(5)

    assert operator.measures()[REGISTERED] == 2
    assert Tally.objects.exclude(span="ever").count() == 2


def test_pruning_waits_for_the_count(flows, work, shop, reviewer, time_machine):
    approval = shop.register()
    work(5)
    reviewer.vote(approval)
    flows.deploy(ORDER)
    flows.start(ORDER)
    Drainer(Steps()).drain()
    time_machine.shift(86_400)
    assert pruning.prune(clock.now()).total() == 0

    work()

    assert pruning.prune(clock.now()).total() == 2


def test_nothing_is_written_while_nothing_happens(work, shop, time_machine):
    shop.register()
    work(5)
    time_machine.shift(5)

    with CaptureQueriesContext(connection) as queries:
        leases.acquire(Counting(), clock.now(), [])

    assert {query["sql"].split()[0] for query in queries} == {"SELECT"}


def test_the_longest_wait_is_read_off_an_index(db):
    with CaptureQueriesContext(connection) as queries:
        present.longest_wait(clock.now())

    with connection.cursor() as cursor:
        explain = "EXPLAIN QUERY PLAN"
        if connection.vendor == "postgresql":
            # On empty tables it would rather sort.
            explain = "EXPLAIN"
            cursor.execute("SET LOCAL enable_sort = off")
        for query, index in zip(queries[:2], ["run_waiting", "approval_waiting"], strict=True):
            cursor.execute(f"{explain} {query['sql']}")
            assert index in str(cursor.fetchall())
