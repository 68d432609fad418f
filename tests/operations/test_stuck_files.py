"""Lost attachments and failing storage, as an operator meets them."""

import json

import pytest
from django.db import connection

from approvals.files import storage
from approvals.models import Approval, File
from tests.admin.staff import url_of
from tests.operations.operating import counting_queries, doctor
from tests.pages.reading import words
from tests.support.storage import original_of

# The queues' threads must see what a test has stored.
pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def outage(monkeypatch):
    def refuse(*_):
        raise PermissionError(13, "Permission denied")

    def outage(*methods):
        for method in methods:
            monkeypatch.setattr(storage.Folder, method, refuse)

    return outage


def test_a_missing_file_is_listed_under_each_pending_approval_until_it_is_found(
    operator, work, shop, reviewer
):
    files = {"<b>invoice.txt": b"Pay 10", "note.txt": b"A note."}
    first, second, ended = (shop.register_with(files, deadline="9d") for _ in range(3))
    shop.register_with({"note.txt": b"A note."}, deadline="9d")
    reviewer.vote(ended)
    original = original_of(first["attachments"][0])
    original.unlink()
    work(60)
    work(3600)

    assert sorted(operator.sees()["file_missing"]) == sorted([first["id"], second["id"]])
    place = "/".join(original.parts[-3:])
    assert f"Storage has lost “<b>invoice.txt” ({place})." in operator.reads("file_missing")

    original.write_bytes(b"Pay 99")
    assert "“<b>invoice.txt” is not there." in operator.reads("file_missing")
    assert "Reload this page" in operator.presses("file_missing", "Check again").text
    assert "is being checked: reload" in operator.reads("file_missing")
    work(1)
    assert "is there, but with other bytes." in operator.reads("file_missing")
    assert "is being checked" not in operator.reads("file_missing")
    assert list(operator.sees()) == ["file_missing"]

    original.write_bytes(b"Pay 10")
    work(1)
    operator.presses("file_missing", "Check again", reason="Restored.")
    work()

    assert operator.sees() == {}
    event = shop.events(first)[-1]
    assert (event["type"], event["data"]) == ("approval.files_checked", {"comment": "Restored."})
    assert "operator-1 had storage checked" in words(operator.get("/admin/audit/"))
    assert reviewer.vote(first).json()["status"] == "approved"


def test_an_approval_whose_file_is_gone_for_good_can_be_cancelled(operator, work, shop):
    approval = shop.register_with({"a.txt": b"A"})
    original_of(approval["attachments"][0]).unlink()
    work(60)

    operator.presses("file_missing", "Cancel the approval")

    assert (operator.sees(), shop.read(approval)["status"]) == ({}, "cancelled")


def test_the_panel_s_queries_do_not_grow_with_the_missing_files(operator, work, shop):
    counts = set()
    for name in "abc":
        original_of(shop.register_with({name: b"A"})["attachments"][0]).unlink()
        work(60)
        with counting_queries() as queries:
            operator.get("/admin/stuck/")
        counts.add(len(queries))

    assert len(counts) == 1


def test_work_that_storage_keeps_failing_is_listed_and_goes_on_by_itself(
    operator, work, shop, outage, monkeypatch, time_machine
):
    shop.upload("forgotten.bin", b"\0")
    time_machine.shift(86_400)
    shop.register_with({"a.txt": b"A"}, deadline="9d")
    outage("_open", "size", "delete")

    def listed():
        return operator.measures()["stuck storage_failing"]

    work(60)
    work(300)
    assert listed() == 0
    for _ in range(12):
        work(300)
    assert listed() == 3
    for said in ("Making previews", "Deleting old files", "Checking attachments", "for 1 file."):
        assert said in operator.reads("storage_failing")

    monkeypatch.undo()
    work(300)
    assert operator.sees() == {}
    assert File.objects.get().preview.result


@pytest.mark.parametrize("method", ["_save", "_open", "listdir", "delete"])
def test_doctor_tries_all_that_waypost_needs_of_storage(db, outage, method):
    outage(method)

    printed, status = doctor()

    assert status == 1
    assert printed.startswith("The storage for files is failing (1)")
    assert "PermissionError: [Errno 13] Permission denied" in printed


def test_doctor_needs_no_storage_until_it_is_set_or_used(shop, settings, outage):
    settings.WAYPOST_FILES_URL_IS_SET = False
    outage("_save")
    assert doctor()[1] == 0

    shop.try_upload()
    assert doctor()[1] == 1


def test_doctor_warns_of_the_default_folder_where_machines_can_share_the_database(db, settings):
    assert doctor() == ("Nothing is stuck.\n", 0)
    settings.WAYPOST_FILES_URL_IS_SET = False

    printed, status = doctor("--json")

    noted = [row["cause"] for row in json.loads(printed)["noted"]]
    assert (noted, status) == (["files_unshared"] * (connection.vendor == "postgresql"), 0)


def test_the_backlogs_of_previews_and_files_are_measured(operator, work, shop, time_machine):
    def backlogs():
        measures = operator.measures()
        names = ("queue_depth", "queue_lag_seconds")
        return [measures[f"{name} {queue}"] for queue in ("previews", "files") for name in names]

    shop.register_with({"a.txt": b"A", "b.bin": b"\0"})
    time_machine.shift(100)
    assert backlogs() == [1, 100, 2, 40]

    work()
    assert backlogs() == [0, 0, 0, 0]


def test_an_approval_s_record_lists_its_attachments(operator, work, shop):
    approval = shop.register_with({"<b>a\u202e.txt": b"A", "b.txt": b"B"})
    there, lost = approval["attachments"]
    original_of(lost).unlink()
    work(60)

    page = operator.get(url_of(Approval.objects.get()))

    assert f'href="/approvals/{approval["id"]}/files/{there["id"]}">&lt;b&gt;a' in page.text
    assert "\u202e" not in page.text
    assert f"text/plain, 1 byte, SHA-256 {there['sha256']}." in words(page)
    assert f"{lost['sha256']}. Missing since" in words(page)
