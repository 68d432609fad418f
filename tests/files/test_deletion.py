"""A file goes with the last approval that names it, and never while one does."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connection, transaction

from approvals import clock
from approvals.audit import sealer
from approvals.files import attachments, uploads
from approvals.files.queues import Files
from approvals.models import File, Preview
from approvals.work import leases
from approvals.work.drainer import Drainer
from tests.pages.test_list_costs import work_of
from tests.support.api import refusal
from tests.support.files import photo
from tests.support.storage import drain_files, folder_of, original_of
from tests.support.transactions import committing_late, someone_waits_for_a_lock
from tests.support.waiting import until
from waypost.operations import pruning
from waypost.operations.metrics.counting import Counting

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def a_month_later(time_machine):
    def shift():
        time_machine.shift(timedelta(days=31))
        Drainer(Counting()).drain()
        sealer.catch_up()

    time_machine.move_to("2030-01-07T09:00:00Z")
    return shift


def prune():
    return pruning.prune(clock.now() - timedelta(days=30))["approvals"]


def in_threads(*calls):
    def run(call):
        try:
            return call()
        finally:
            connection.close()

    pool = ThreadPoolExecutor(len(calls))
    futures = [pool.submit(run, call) for call in calls]
    pool.shutdown(wait=False)
    return futures


def test_pruning_deletes_files_but_for_those_still_in_use(a_month_later, shop, reviewer):
    old = shop.register_with({"own.jpg": photo(), "shared.txt": b"A", "again.txt": b"B"})
    own, shared, again = old["attachments"]
    shop.register(attachments=[shared["id"]], deadline="365d")
    reviewer.vote(old)
    drain_files()
    a_month_later()
    assert shop.upload("again.txt", b"B")["id"] == again["id"]

    assert prune() == 1
    drain_files()

    assert not folder_of(own).exists()
    assert not Preview.objects.filter(pk=own["id"]).exists()
    assert refusal(shop.download(own)) == (410, "pruned")
    assert original_of(again).exists()
    a_month_later()
    drain_files()
    assert [file.name for file in File.objects.all()] == ["shared.txt"]
    assert original_of(shared).exists()


@pytest.mark.sqlite
def test_letting_go_of_a_file_costs_the_same_however_many_approvals_name_it(shop):
    def work_among(others):
        first, *_ = (shop.register(attachments=[terms["id"]]) for _ in range(1 + others))
        with transaction.atomic():
            return work_of(lambda: attachments.detach([first["id"]]))

    terms = shop.upload("terms.txt")

    assert work_among(1) * 2 > work_among(150)


@pytest.mark.parametrize("use", ["attach", "upload"])
def test_a_file_that_is_used_just_as_it_expires_is_kept(a_month_later, shop, use):
    file = shop.upload()
    a_month_later()
    [leased] = leases.acquire(queue := Files(), clock.now(), []).rows
    outcome = queue.perform(leased)

    shop.register(attachments=[file["id"]]) if use == "attach" else shop.upload()
    queue.settle(leased, outcome)
    drain_files()

    assert original_of(file).exists()


@pytest.mark.postgres
def test_pruning_waits_for_a_registration_that_names_the_file(a_month_later, shop, reviewer):
    old = shop.register_with({"a.txt": b"A"})
    [file] = old["attachments"]
    reviewer.vote(old)
    a_month_later()

    with committing_late(lambda: shop.register(attachments=[file["id"]])):
        [pruned] = in_threads(prune)
        until(someone_waits_for_a_lock)

    assert pruned.result() == 1
    drain_files()
    assert original_of(file).exists()
    assert File.objects.get().is_attached


def test_uploads_at_once_make_one_file_and_keep_to_the_limit(shop, monkeypatch):
    same = [each.result() for each in in_threads(*[shop.try_upload] * 6)]
    assert sorted(each.status_code for each in same) == [200] * 5 + [201]
    assert len({each.json()["id"] for each in same}) == 1

    monkeypatch.setattr(uploads, "MOST_UNATTACHED", 3)
    others = in_threads(*(lambda name=name: shop.try_upload(name) for name in "abcdef"))
    assert sorted(each.result().status_code for each in others) == [201] * 2 + [413] * 4
