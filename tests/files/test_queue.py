"""Previews as background work: what happens when storage, the machine or the process fails."""

import os
import tempfile
import time
from datetime import timedelta
from unittest.mock import Mock

import pytest

from approvals import clock
from approvals.files import downloads, previews, scratch
from approvals.files.queues import Previews
from approvals.models import File, Preview
from approvals.problems import NotFound, Unavailable
from approvals.work import leases
from approvals.work.drainer import Drainer
from tests.support.files import pdf, photo
from tests.support.storage import drain_files, folder_of, original_of

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture(autouse=True)
def _still_clock(time_machine):
    time_machine.move_to("2030-01-07T09:00:00Z")


def preview_of(file):
    result = Preview.objects.get(pk=file["id"]).result
    return result and previews.Preview.stored(result)


def test_each_file_that_can_be_shown_gets_a_preview_and_a_damaged_one_a_reason(shop):
    files = {"a.pdf": pdf(pages=2), "b.csv": b"a,b\n1,2\n", "c.jpg": photo()[:300], "d": b"\0\1"}
    invoice, table, damaged, other = shop.register_with(files)["attachments"]
    assert preview_of(invoice) is None

    drain_files()

    assert {each.name for each in folder_of(invoice).iterdir()} == {"original", "1.webp", "2.webp"}
    assert preview_of(table).rows == [["a", "b"], ["1", "2"]]
    assert "damaged" in preview_of(damaged).problem
    assert shop.download(damaged).getvalue() == files["c.jpg"]
    assert not Preview.objects.filter(pk=other["id"]).exists()


def test_an_idle_queue_removes_the_folders_of_killed_previews_now_and_then(
    tmp_path, monkeypatch, time_machine
):
    def left(name, minutes_ago):
        (folder := tmp_path / name).mkdir()
        (folder / "original").write_text("A customer's receipt.")
        os.utime(folder, (time.time() - 60 * minutes_ago,) * 2)
        return folder

    def remaining_after(minutes):
        time_machine.shift(timedelta(minutes=minutes))
        Drainer(queue).drain()
        return {each.parent for each in tmp_path.glob("*/original")}

    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    queue = Previews()
    left(f"{scratch.PREFIX}old", 61)
    young, other = left(f"{scratch.PREFIX}young", 59), left("other", 600)

    assert remaining_after(0) == {young, other}
    assert remaining_after(5) == {young, other}
    with monkeypatch.context() as as_someone_else:
        as_someone_else.setattr(os, "geteuid", lambda: young.stat().st_uid + 1)
        assert remaining_after(15) == {young, other}
    assert remaining_after(15) == {other}


def test_a_failure_of_the_machine_is_tried_again(shop, monkeypatch, time_machine):
    file = shop.upload()
    with monkeypatch.context() as broken:
        broken.setattr(previews, "render", lambda *_: 1 / 0)
        drain_files()
    assert (preview_of(file), Preview.objects.get().failures) == (None, 1)

    time_machine.shift(timedelta(seconds=6))
    drain_files()

    assert preview_of(file).text == "A note."


def test_a_decoder_that_is_always_killed_is_given_up(shop, monkeypatch, time_machine):
    file = shop.upload()
    monkeypatch.setattr(previews, "render", Mock(side_effect=previews.DecoderFailed))
    for _ in range(11):
        assert preview_of(file) is None
        drain_files()
        time_machine.shift(timedelta(hours=1))

    assert "cut short" in preview_of(file).problem


def test_an_outage_of_storage_uses_up_none_of_the_decoders_tries(shop, monkeypatch, time_machine):
    file = shop.upload()
    faults = [*[Unavailable("Storage is down.")] * 12, previews.DecoderFailed]
    monkeypatch.setattr(previews, "render", Mock(side_effect=[*faults, previews.Preview(text="A")]))

    for _ in range(len(faults) + 1):
        drain_files()
        time_machine.shift(timedelta(minutes=6))

    assert preview_of(file).text == "A"


def test_a_file_that_keeps_killing_the_process_is_given_up(shop, time_machine):
    file = shop.upload()
    for _ in range(3):
        assert leases.acquire(Previews(), clock.now(), []).rows
        time_machine.shift(leases.length() * 2)

    drain_files()

    assert "cut short" in preview_of(file).problem


def test_a_file_that_was_lost_gets_its_preview_when_it_is_back(shop):
    file = shop.upload()
    original_of(file).unlink()
    drain_files()
    assert preview_of(file) is None
    assert File.objects.get().missing_since

    shop.upload()
    drain_files()

    assert preview_of(file).text == "A note."


def test_an_image_that_was_lost_is_made_again(shop):
    uploaded = shop.upload("a.jpg", photo())
    drain_files()
    (folder_of(uploaded) / "1.webp").unlink()

    with pytest.raises(NotFound):
        downloads.page(File.objects.get(), 1)
    drain_files()

    assert downloads.page(File.objects.get(), 1).getvalue()[8:12] == b"WEBP"


def test_images_that_arrive_after_their_file_was_deleted_are_deleted_too(shop, monkeypatch):
    def render_while_it_is_deleted(*given):
        File.objects.all().delete()
        return render(*given)

    file, render = shop.upload("a.jpg", photo()), previews.render
    monkeypatch.setattr(previews, "render", render_while_it_is_deleted)

    drain_files()

    assert not folder_of(file).exists()
