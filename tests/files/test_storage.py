"""One suite for a folder, S3 and Google Cloud Storage, each named as an operator would name it."""

import os
import socket
import tracemalloc
from contextlib import ExitStack
from datetime import timedelta
from functools import cache
from io import BytesIO
from tempfile import TemporaryFile

import pytest
from PIL import Image

from approvals import clock
from approvals.file_limits import LARGEST_FILE, MB
from approvals.files import downloads, storage, uploads
from approvals.models import File
from approvals.problems import Unavailable
from approvals.work.drainer import Drainer
from tests.operations.operating import doctor
from tests.support import buckets
from tests.support.api import refusal
from tests.support.files import photo
from tests.support.installation import free_port
from tests.support.peers import Receiver, status
from tests.support.storage import drain_files
from waypost import file_settings
from waypost.operations import pruning
from waypost.operations.metrics.counting import Counting

pytestmark = [pytest.mark.sqlite, pytest.mark.django_db(transaction=True)]
in_buckets = pytest.mark.parametrize("place", ["s3", "gs"], indirect=True)


@pytest.fixture(scope="module")
def origin_of(tmp_path_factory):
    with ExitStack() as running:
        folder = tmp_path_factory.mktemp("buckets")
        yield cache(lambda scheme: running.enter_context(buckets.stand_in(scheme, folder)))


@pytest.fixture
def use(settings, monkeypatch):
    def use(url, environment):
        for name, value in environment.items():
            monkeypatch.setenv(name, value)
        settings.STORAGES = {**settings.STORAGES, "files": file_settings.storage(url)}

    return use


@pytest.fixture(params=["folder", "s3", "gs"])
def place(request, origin_of, use, tmp_path):
    if request.param == "folder":
        place = buckets.Folder(tmp_path)
    else:
        place = {"s3": buckets.S3, "gs": buckets.Google}[request.param](origin_of(request.param))
    use(place.url, place.environment)
    return place


def name_of(file, part="original"):
    return f"kept/here/{file['id'][:2]}/{file['id']}/{part}"


def test_a_file_is_stored_once_shown_and_pruned_without_a_trace(
    place, shop, reviewer, time_machine
):
    approval = shop.register_with({"receipt.svg.gz": photo()})
    [file] = approval["attachments"]
    assert shop.try_upload("receipt.svg.gz", photo()).status_code == 200
    forgotten = shop.upload()
    drain_files()

    assert place.names() == {name_of(file), name_of(file, "1.webp"), name_of(forgotten)}
    download = reviewer.download(file)
    assert (download.getvalue(), download["Content-Length"]) == (photo(), str(file["size"]))
    page = downloads.page(File.objects.get(pk=file["id"]), 1).getvalue()
    assert Image.open(BytesIO(page)).size == (120, 80)
    assert reviewer.vote(approval).json()["status"] == "approved"

    time_machine.move_to(clock.now() + timedelta(days=2))
    drain_files()
    assert place.names() == {name_of(file), name_of(file, "1.webp")}
    Drainer(Counting()).drain()
    pruning.prune(clock.now() - timedelta(days=1))
    drain_files()
    assert "storage" not in doctor()[0]
    assert (place.names(), File.objects.count()) == (set(), 0)


def test_a_lost_or_altered_file_is_missing_until_it_is_put_back(place, shop, reviewer):
    approval = shop.register_with({"a.txt": b"Pay 10"})
    [file] = approval["attachments"]

    place.remove(name_of(file))
    assert refusal(reviewer.vote(approval)) == refusal(shop.download(file)) == (409, "file_missing")
    assert shop.try_upload("a.txt", b"Pay 10").status_code == 200
    assert shop.download(file).getvalue() == b"Pay 10"

    place.put(name_of(file), b"Pay 99")
    assert refusal(shop.download(file)) == refusal(reviewer.vote(approval)) == (409, "file_missing")
    place.put(name_of(file), b"Pay 10")
    assert reviewer.vote(approval).json()["status"] == "approved"


@pytest.mark.parametrize("size", [7 * MB + 1, LARGEST_FILE])
def test_a_large_file_passes_through_little_memory(place, service, size):
    storage.probe()
    with TemporaryFile() as content:
        content.write(os.urandom(size))
        tracemalloc.start()
        try:
            file, _ = uploads.upload(service, "large.bin", content)
            with storage.open_part(file, storage.ORIGINAL) as stored:
                assert stored.seek(0, os.SEEK_END) == size
            _, peak = tracemalloc.get_traced_memory()
        finally:
            tracemalloc.stop()

    assert peak < 6 * MB


@in_buckets
def test_an_object_is_private_and_of_a_type_that_no_browser_shows(place, shop):
    file = shop.upload()
    storage.save(File.objects.get(), "1.webp", BytesIO(b"An image"))

    for part in ("original", "1.webp"):
        assert place.type_and_readers(name_of(file, part)) == ("application/octet-stream", [])


@pytest.fixture(params=["missing", "refusing", "down", "silent"])
def break_bucket(request, place, use, monkeypatch):
    # The system completes connections to a socket that listens, though nothing answers them.
    with Receiver() as refusing, socket.create_server(("127.0.0.1", 0)) as silent:
        refusing.faults += [status(403)] * 20
        origins = {
            "refusing": refusing.origin,
            "down": f"http://127.0.0.1:{free_port()}",
            "silent": f"http://127.0.0.1:{silent.getsockname()[1]}",
        }

        def break_bucket():
            if request.param == "missing":
                return use(place.url.replace(place.name, "no-such-bucket"), {})
            if request.param != "refusing":
                monkeypatch.setattr(storage, "SILENCE_SECONDS", 0.05)
            use(place.url, buckets.environment(origins[request.param]))

        yield break_bucket


@in_buckets
def test_an_outage_approves_nothing_and_calls_no_file_missing(place, break_bucket, shop, reviewer):
    approval = shop.register_with({"a.txt": b"A"})
    [file] = approval["attachments"]
    break_bucket()

    for answer in (reviewer.vote(approval), shop.download(file), shop.try_upload("b.txt")):
        assert refusal(answer) == (503, "unavailable")
    assert "The storage for files is failing (1)" in doctor()[0]
    with pytest.raises(Unavailable):
        storage.delete(File.objects.get(pk=file["id"]))

    assert not File.objects.filter(missing_since__isnull=False).exists()
    assert reviewer.vote(approval, "reject").json()["status"] == "rejected"


def test_a_folder_that_cannot_be_entered_is_an_outage(use, tmp_path, shop, reviewer):
    use(str(folder := tmp_path / "files"), {})
    approval = shop.register_with({"a.txt": b"A"})
    assert folder.stat().st_mode & 0o777 == 0o700
    # Permissions would not stop root.
    folder.rename(tmp_path / "aside")
    folder.symlink_to(folder)

    for answer in (reviewer.vote(approval), shop.download(approval["attachments"][0])):
        assert refusal(answer) == (503, "unavailable")
    assert File.objects.get().missing_since is None
