"""What `waypost backup` does about attachments."""

import io
from contextlib import nullcontext

import pytest
from django.core.management import CommandError, call_command
from django.db import connection, transaction

from approvals.files import storage
from approvals.models import File
from tests.support.files import photo
from tests.support.storage import drain_files, original_of

pytestmark = [pytest.mark.sqlite, pytest.mark.django_db(transaction=True)]


@pytest.fixture
def back_up(tmp_path, monkeypatch):
    """Gives what it prints, and its warnings. `fails` is the error that it must end with."""
    monkeypatch.chdir(tmp_path)

    def back_up(*arguments, fails=None):
        out, err = io.StringIO(), io.StringIO()
        with pytest.raises(CommandError, match=fails) if fails else nullcontext():
            call_command("backup", "monday", *arguments, stdout=out, stderr=err)
        return out.getvalue(), err.getvalue()

    return back_up


def copies(folder):
    found = (folder / "monday.files").glob("*/*/*")
    return {(each.parent.name, each.name): each.read_bytes() for each in found}


def test_without_attachments_a_backup_is_one_file_and_one_line(back_up, tmp_path):
    assert back_up() == ("Backed up to monday.\n", "")
    assert [each.name for each in tmp_path.iterdir()] == ["monday"]


def test_a_database_from_before_attachments_is_backed_up(back_up):
    def rename(old, new):
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute(f"ALTER TABLE {old} RENAME TO {new}")

    rename("approvals_file", "not_yet")
    try:
        assert back_up() == ("Backed up to monday.\n", "")
    finally:
        rename("not_yet", "approvals_file")


def test_it_copies_what_the_copied_database_names_and_tells_of_what_is_lost(
    back_up, shop, tmp_path, monkeypatch
):
    kept, lost, expiring = shop.upload("a.jpg", photo()), shop.upload("b"), shop.upload("c")
    drain_files()
    original_of(lost).unlink()
    copy = storage.copy

    def after_the_database(*arguments):
        shop.upload("late.txt")
        File.objects.filter(pk=expiring["id"]).update(is_discarded=True)
        storage.delete(File.objects.get(pk=expiring["id"]))
        return copy(*arguments)

    monkeypatch.setattr(storage, "copy", after_the_database)
    printed, warned = back_up(fails="the backup lacks: 1")

    assert printed == "Backed up to monday.\nAttachments in monday.files: 1.\n"
    assert [lost["id"] in line for line in warned.splitlines()] == [True]
    assert copies(tmp_path).keys() == {(kept["id"], "original"), (kept["id"], "1.webp")}
    assert (tmp_path / "monday.files").stat().st_mode & 0o777 == 0o700


def test_a_name_that_is_used_again_adds_to_its_folder_and_keeps_its_good_copies(
    back_up, shop, tmp_path
):
    first = shop.upload("a", b"Pay 10")
    back_up()
    (tmp_path / "monday").unlink()
    original_of(first).write_bytes(b"Pay 99")
    second = shop.upload("b", b"B")

    _, warned = back_up()

    assert warned.startswith("Kept the earlier, good copy of 'a'")
    assert copies(tmp_path) == {
        (first["id"], "original"): b"Pay 10",
        (second["id"], "original"): b"B",
    }


@pytest.mark.parametrize("damaged", [b"Pay 99", b"Pay", b"Pay 100", b""])
def test_a_damaged_original_is_named_and_left_out_and_then_stops_votes(
    back_up, shop, reviewer, tmp_path, damaged
):
    approval = shop.register_with({"bad": b"Pay 10", "good": b"B"})
    bad, good = approval["attachments"]
    original_of(bad).write_bytes(damaged)

    printed, warned = back_up(fails="the backup lacks: 1")

    assert printed.endswith("Attachments in monday.files: 1.\n")
    place = f"{original_of(bad)} is there, but with other bytes"
    assert warned == f"Not backed up: 'bad', id {bad['id']}. {place}.\n"
    assert copies(tmp_path) == {(good["id"], "original"): b"B"}
    assert reviewer.vote(approval).status_code == 409

    (tmp_path / "monday").unlink()
    assert back_up("--skip", bad["id"]) == (printed, "")


def test_a_damaged_copy_is_replaced_or_else_removed(back_up, shop, tmp_path):
    sound, unreadable = shop.upload("a", b"A"), shop.upload("b", b"B")
    back_up()
    (tmp_path / "monday").unlink()
    for copy in (tmp_path / "monday.files").glob("*/*/original"):
        copy.write_bytes(b"X")
    original_of(unreadable).unlink()
    original_of(unreadable).mkdir()

    _, warned = back_up(fails="the backup lacks: 1")

    assert "cannot be read" in warned
    assert copies(tmp_path) == {(sound["id"], "original"): b"A"}


def test_a_backup_that_cannot_copy_the_files_fails(back_up, shop, tmp_path):
    shop.upload()
    (tmp_path / "monday.files").write_text("Not a folder")

    with pytest.raises(CommandError, match=r"Cannot copy the attachments to monday\.files"):
        back_up()


def test_a_backup_says_that_it_leaves_a_bucket_out(back_up, shop, settings, tmp_path):
    shop.upload()
    options = {"bucket_name": "receipts", "location": ""}
    bucket = {"BACKEND": "approvals.files.s3.S3Bucket", "OPTIONS": options}
    settings.STORAGES = {**settings.STORAGES, "files": bucket}

    assert "in a bucket, which this does not copy" in back_up()[0]
    assert not (tmp_path / "monday.files").exists()
