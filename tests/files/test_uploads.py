import hashlib
from datetime import timedelta
from unicodedata import normalize

import pytest

from approvals.access import grants
from approvals.files import storage, uploads
from approvals.models import File
from tests.support import cast
from tests.support.api import refusal
from tests.support.files import photo
from tests.support.storage import drain_files, folder_of, original_of


def test_an_upload_is_stored_and_typed_by_its_bytes(shop):
    content = photo()

    response = shop.try_upload("invoice.pdf", content)

    file = response.json()
    assert response.status_code == 201
    assert file == {
        "id": file["id"],
        "name": "invoice.pdf",
        "size": len(content),
        "sha256": hashlib.sha256(content).hexdigest(),
        "type": "image/jpeg",
    }
    assert [each.name for each in folder_of(file).iterdir()] == ["original"]
    assert original_of(file).read_bytes() == content


def test_only_the_same_name_and_bytes_from_the_same_service_are_a_repeat(shop):
    first = shop.upload("a.txt", b"one")
    other = cast.api_of(grants.add_service("other", []))

    repeat = shop.try_upload("a.txt", b"one")
    others = [
        shop.upload("b.txt", b"one"),
        shop.upload("a.txt", b"two"),
        other.upload("a.txt", b"one"),
    ]

    assert (repeat.status_code, repeat.json()) == (200, first)
    assert len({each["id"] for each in [first, *others]}) == 4


@pytest.mark.parametrize(
    "typed",
    [
        " Quittung für März.txt ",
        normalize("NFD", "Quittung für März.txt"),
        "../../Quittung für März.txt",
        r"C:\Scans\Quittung für März.txt",
    ],
)
def test_a_name_is_kept_without_its_folders_and_in_one_spelling(shop, typed):
    assert shop.upload(typed)["name"] == "Quittung für März.txt"


@pytest.mark.parametrize("name", ["", " ", "..", "scans/", "a\nb.txt", "a\0b", "x" * 256])
def test_what_is_no_name_is_refused(shop, name):
    assert refusal(shop.try_upload(name)) == (400, "invalid", "/name")


def test_mistakes_with_curl_are_named(shop):
    form = {"Content-Type": "multipart/form-data; boundary=x"}

    assert refusal(shop.post("/files", b"A note.")) == (400, "invalid", "/name")
    assert "UTF-8" in shop.post("/files?name=re%E7u.jpg", b"A note.").json()["detail"]
    assert "empty" in shop.try_upload(content=b"").json()["detail"]
    assert "not in a form" in shop.post("/files?name=a", b"--x", **form).json()["detail"]
    assert not File.objects.exists()


def test_a_file_may_be_25_mb_and_no_more(shop):
    largest = bytes(25 * 1024 * 1024)

    assert shop.upload(content=largest)["size"] == len(largest)
    assert refusal(shop.try_upload(content=largest + b"\0")) == (413, "too_large")


@pytest.mark.parametrize(("limit", "most"), [("LARGEST_UNATTACHED", 10), ("MOST_UNATTACHED", 2)])
def test_files_that_no_approval_names_are_limited_for_each_service(shop, monkeypatch, limit, most):
    monkeypatch.setattr(uploads, limit, most)
    first, _ = shop.upload("a", b"12345"), shop.upload("b", b"12345")

    assert refusal(shop.try_upload("c", b"1")) == (413, "too_large")
    # Of the same name and size as one that is stored, so only its bytes tell that it is new.
    assert refusal(shop.try_upload("a", b"54321")) == (413, "too_large")
    assert shop.try_upload("a", b"12345").status_code == 200
    assert cast.api_of(grants.add_service("other", [])).try_upload("c", b"1").status_code == 201
    shop.register(attachments=[first["id"]])
    assert shop.try_upload("c", b"1").status_code == 201


@pytest.mark.django_db(transaction=True)
def test_a_file_that_no_approval_names_is_deleted_a_day_after_its_last_upload(shop, time_machine):
    time_machine.move_to("2030-01-07T09:00:00Z")
    forgotten, repeated = shop.upload("a.jpg", photo()), shop.upload("b.txt")
    attached = shop.register_with({"c.txt": b"C"})["attachments"][0]
    time_machine.shift(timedelta(hours=23))
    drain_files()
    shop.upload("b.txt")
    assert (folder_of(forgotten) / "1.webp").exists()

    time_machine.shift(timedelta(hours=1, minutes=1))
    drain_files()

    assert not folder_of(forgotten).exists()
    assert {file.id.hex for file in File.objects.all()} == {repeated["id"], attached["id"]}
    late = shop.try_register(attachments=[forgotten["id"]])
    assert refusal(late) == (400, "invalid", "/attachments/0")
    assert shop.try_upload("a.jpg", photo()).status_code == 201


def test_an_upload_that_storage_fails_can_be_sent_again(shop, monkeypatch):
    with monkeypatch.context() as full_disk:
        full_disk.setattr(storage.os, "fsync", _no_space)
        failed = shop.try_upload()
    half_made = File.objects.get().as_json()

    assert refusal(failed) == (503, "unavailable")
    assert list(folder_of(half_made).iterdir()) == []
    assert refusal(shop.try_register(attachments=[half_made["id"]]))[0] == 400
    assert shop.try_upload().status_code == 201
    assert original_of(half_made).read_bytes() == b"A note."


@pytest.mark.django_db(transaction=True)
def test_a_deletion_that_storage_fails_is_tried_again(shop, time_machine, monkeypatch):
    time_machine.move_to("2030-01-07T09:00:00Z")
    file = shop.upload()
    time_machine.shift(timedelta(days=2))
    with monkeypatch.context() as outage:
        outage.setattr(storage.Folder, "delete", _no_space)
        drain_files()
    assert original_of(file).exists()
    uploaded_meanwhile = shop.upload()

    time_machine.shift(timedelta(minutes=6))
    drain_files()

    assert not folder_of(file).exists()
    assert original_of(uploaded_meanwhile).read_bytes() == b"A note."


def _no_space(*_):
    raise OSError(28, "No space left on device")
