import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import timedelta
from uuid import uuid4

import pytest
from django.db import connections, transaction

from approvals import clock, jsontext
from approvals.access import grants
from approvals.files import storage
from approvals.files.queues import Files
from approvals.models import Approval, File
from approvals.work import leases
from tests.support import cast
from tests.support.api import refusal
from tests.support.files import photo
from tests.support.rules import small
from tests.support.storage import drain_files, original_of
from tests.support.transactions import committing_late, someone_waits_for_a_lock
from tests.support.waiting import until

SVG = b'<svg xmlns="http://www.w3.org/2000/svg"><script>alert(1)</script></svg>'


def test_the_approval_its_trail_and_its_decision_list_the_files(shop, reviewer, receiver, drain):
    files = [shop.upload("b.txt", b"B"), shop.upload("a.jpg", photo())]
    ids = [each["id"] for each in files]
    approval = shop.register(attachments=[*ids, ids[0].upper()], target=receiver.target)

    reviewer.vote(approval)
    drain()

    url = f"{approval['url'].replace('/approvals', '/api/v1/approvals')}/files"
    assert approval["attachments"] == [{**each, "url": f"{url}/{each['id']}"} for each in files]
    assert shop.events(approval)[0]["data"]["attachments"] == files
    assert json.loads(receiver.requests[0].body)["attachments"] == files


def test_a_rule_decides_an_approval_that_has_files(shop, refunds):
    refunds.save(small())
    file = shop.upload()

    approval = refunds.register(attachments=[file["id"]])

    assert approval["decision"]["attachments"] == [file]
    assert File.objects.get().is_attached


def test_the_hash_covers_names_and_digests_and_is_as_before_without_files(shop, reviewer):
    sets = [{}, {"a": b"1"}, {"b": b"1"}, {"a": b"2"}, {"a": b"1", "b": b"1"}]
    approvals = [shop.register_with(files) for files in sets]

    assert len({each["draft_hash"] for each in approvals}) == len(sets)
    assert approvals[0]["draft_hash"] == jsontext.digest(["Refund order 1042", None, None, {}])
    assert approvals[0]["attachments"] == []
    unseen = {**approvals[1], "draft_hash": approvals[0]["draft_hash"]}
    assert refusal(reviewer.vote(unseen)) == (409, "stale_draft", "/draft_hash")


def test_a_key_is_repeated_only_with_the_same_files(shop):
    ids = [shop.upload("a")["id"], shop.upload("b")["id"]]
    shop.register(key="k", attachments=ids)

    assert shop.try_register(key="k", attachments=ids).status_code == 200
    assert refusal(shop.try_register(key="k", attachments=ids[:1]))[:2] == (422, "key_reused")


def test_only_twenty_of_a_services_own_files_can_be_attached(shop):
    own = [shop.upload(f"{number}.txt")["id"] for number in range(21)]
    others = cast.api_of(grants.add_service("other", [])).upload()["id"]

    for wrong in (others, uuid4().hex, "receipt.jpg", 7):
        response = shop.try_register(attachments=[own[0], wrong])
        assert refusal(response) == (400, "invalid", "/attachments/1")
    assert refusal(shop.try_register(attachments=own)) == (400, "invalid", "/attachments")
    assert not Approval.objects.exists()
    assert not File.objects.filter(is_attached=True).exists()
    assert len(shop.register(attachments=own[:20])["attachments"]) == 20


@pytest.mark.parametrize(
    ("name", "content", "type", "saved_as"),
    [
        ("photo.html", photo(), "image/jpeg", 'filename="photo.html"'),
        ("logo.png", SVG, "application/octet-stream", 'filename="logo.png"'),
        ('a";b\u202etxt.exe', b"A note.", "text/plain", r'filename="a\";b_txt.exe"'),
        ("März.txt", b"A note.", "text/plain", "filename*=utf-8''M%C3%A4rz.txt"),
    ],
    ids=["photo", "svg", "disguised name", "accent"],
)
def test_an_original_is_a_download_that_no_browser_runs(
    shop, reviewer, name, content, type, saved_as
):
    [attachment] = shop.register_with({name: content})["attachments"]

    response = reviewer.download(attachment)

    assert response.getvalue() == content
    assert response["Content-Length"] == str(len(content))
    assert response["Content-Type"] == type
    assert response["Content-Disposition"] == f"attachment; {saved_as}"
    assert response["X-Content-Type-Options"] == "nosniff"
    assert response["Cache-Control"] == "private, no-store"
    assert response["Content-Security-Policy"].endswith("; sandbox")


def test_one_approval_gives_no_way_to_the_files_of_another(shop, reviewer):
    cast.person("legal-1", "legal")
    secret = shop.register_with({"secret.txt": b"Secret"}, policy=cast.policy("group:legal"))
    mine, [attachment] = shop.register_with({"a": b"A"}), secret["attachments"]

    by_way_of_mine = reviewer.get(f"/approvals/{mine['id']}/files/{attachment['id']}")

    assert refusal(by_way_of_mine) == refusal(reviewer.download(attachment)) == (404, "not_found")


def test_a_browser_is_sent_to_the_pages_own_route(shop, client):
    approval = shop.register_with({"a": b"A"})
    path = f"/approvals/{approval['id']}/files/{approval['attachments'][0]['id']}"

    assert client.get(f"/api/v1{path}", headers={"Accept": "text/html"})["Location"] == path
    assert client.get(f"/api/v1{path}").status_code == 401


def test_nobody_approves_a_lost_file_until_it_is_uploaded_again(shop, reviewer):
    approval, other = (shop.register_with({"a.txt": b"A", "b.txt": b"B"}) for _ in range(2))
    lost = approval["attachments"][1]
    original_of(lost).unlink()

    refused = reviewer.vote(approval)

    assert refusal(refused) == refusal(shop.download(lost)) == (409, "file_missing")
    assert "'b.txt'" in refused.json()["detail"]
    assert shop.read(approval)["votes"] == []
    assert refusal(shop.try_register(attachments=[lost["id"]]))[0] == 400
    assert reviewer.vote(other, "reject").json()["status"] == "rejected"
    assert shop.try_upload("b.txt", b"B").status_code == 200
    assert reviewer.vote(approval).json()["status"] == "approved"


def test_a_vote_that_counted_can_be_repeated_after_its_file_is_lost(shop, reviewer):
    approval = shop.register_with({"a.txt": b"A"})
    reviewer.vote(approval)
    original_of(approval["attachments"][0]).unlink()

    assert reviewer.vote(approval).status_code == 200


def test_a_file_that_was_altered_in_storage_counts_as_lost(shop, reviewer):
    approval = shop.register_with({"a.txt": b"Pay 10"})
    [file] = approval["attachments"]
    original_of(file).write_bytes(b"Pay 99")

    assert refusal(reviewer.download(file)) == (409, "file_missing")
    assert refusal(reviewer.vote(approval)) == (409, "file_missing")
    original_of(file).write_bytes(b"Pay 10")
    assert reviewer.vote(approval).status_code == 200


def test_an_outage_of_storage_approves_nothing_and_loses_no_file(shop, reviewer, monkeypatch):
    approval = shop.register_with({"a.txt": b"A"})
    monkeypatch.setattr(storage.Folder, "size", lambda *_: 1 / 0)

    assert refusal(reviewer.vote(approval)) == (503, "unavailable")
    assert File.objects.get().missing_since is None
    assert reviewer.vote(approval, "reject").status_code == 200


@pytest.mark.django_db(transaction=True)
def test_a_lost_file_is_noticed_for_as_long_as_its_approval_waits(shop, reviewer, time_machine):
    def after(**span):
        time_machine.shift(timedelta(**span))
        drain_files()
        return File.objects.get()

    time_machine.move_to("2030-01-07T09:00:00Z")
    approval = shop.register_with({"a.txt": b"A"})
    original = original_of(approval["attachments"][0])
    assert after(minutes=2).missing_since is None

    original.unlink()
    assert after(minutes=2).missing_since is not None
    original.write_bytes(b"A")
    assert after(minutes=2).missing_since is None
    reviewer.vote(approval)
    assert after(hours=7).due_at is None


@pytest.mark.django_db(transaction=True)
def test_a_lost_file_is_noticed_however_often_it_is_attached(shop, time_machine):
    time_machine.move_to("2030-01-07T09:00:00Z")
    [terms] = shop.register_with({"terms.txt": b"Terms"})["attachments"]
    original_of(terms).unlink()
    for _ in range(2):
        time_machine.shift(timedelta(seconds=40))
        shop.register(attachments=[terms["id"]])

    [leased] = leases.acquire(queue := Files(), clock.now(), []).rows
    outcome = queue.perform(leased)
    shop.register(attachments=[terms["id"]])
    with transaction.atomic():
        queue.settle(leased, outcome)

    assert File.objects.get().missing_since


@pytest.mark.postgres
@pytest.mark.django_db(transaction=True)
def test_the_looks_go_on_for_a_file_that_is_attached_during_its_last(shop, reviewer, time_machine):
    def settle():
        with closing(connections["default"]), transaction.atomic():
            queue.settle(leased, outcome)

    time_machine.move_to("2030-01-07T09:00:00Z")
    reviewer.vote(ended := shop.register_with({"terms.txt": b"Terms"}))
    time_machine.shift(timedelta(minutes=2))
    [leased] = leases.acquire(queue := Files(), clock.now(), []).rows
    outcome = queue.perform(leased)

    with ThreadPoolExecutor() as pool:
        with committing_late(lambda: shop.register(attachments=[ended["attachments"][0]["id"]])):
            settled = pool.submit(settle)
            until(someone_waits_for_a_lock)
        settled.result()

    assert File.objects.get().due_at


@pytest.mark.django_db(transaction=True)
def test_a_look_that_storage_failed_is_repeated_within_seconds(shop, monkeypatch, time_machine):
    time_machine.move_to("2030-01-07T09:00:00Z")
    shop.register_with({"a": b"\0"})
    time_machine.shift(timedelta(minutes=2))
    with monkeypatch.context() as outage:
        outage.setattr(storage.Folder, "size", lambda *_: 1 / 0)
        drain_files()
    assert File.objects.get().failing_since

    time_machine.shift(timedelta(seconds=6))
    drain_files()

    assert File.objects.get().failing_since is None
