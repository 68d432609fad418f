"""What `verifyaudit` tells an auditor, and how it reads the files that they kept."""

import io
import json
import tracemalloc
from contextlib import contextmanager
from itertools import count

import pytest
from django.core.management import call_command

from approvals.audit import keys, rows, sealer, tree, verifier
from approvals.management.commands import verifyaudit
from approvals.models import Leaf, Log
from tests.audit import history, tampering
from tests.audit.auditor import assert_agrees, keep_seal, seal, verify
from tests.audit.tampering import execute, undone

UNLISTED = "signed by a key that is no longer listed in WAYPOST_SIGNING_KEYS"


@pytest.fixture
def kept(approve, tmp_path):
    """The file of a seal, made after one approval."""
    approve()
    return keep_seal(tmp_path / "seal.txt")


@pytest.fixture
def old_key(settings):
    settings.WAYPOST_SIGNING_KEYS = ["the old secret"]


def test_an_empty_installation_agrees_before_and_after_its_first_seal(transactional_db, tmp_path):
    assert assert_agrees().value("Log begun") == "no seal is stored"
    assert assert_agrees(keep_seal(tmp_path / "seal")).value("Seals that agree") == "1 of 1"


def test_evidence_serves_as_a_seal_and_is_not_said_to_be_checked(approve, shop, tmp_path):
    (file := tmp_path / "evidence.json").write_bytes(
        shop.get(f"/approvals/{approve()['id']}/evidence").content
    )

    report = assert_agrees(file)

    assert report.value("Seals that agree") == "1 of 1"
    assert report.lines("Note")[0].startswith(f"Only the seal in {file} is checked")


def test_events_that_wait_are_counted_and_are_no_fault(kept, approve):
    size = Leaf.objects.count()
    approve()

    report = assert_agrees(kept)

    assert report.text.splitlines()[1:] == [
        f"Events sealed:         {size}",
        "Events not yet sealed: 3",
        "Approvals:             2",
        "Erasures:              0",
        "Prunings:              0",
        "Seals that agree:      1 of 1",
        "The record agrees.",
    ]
    assert Leaf.objects.count() == size


def test_erasures_and_prunings_are_listed_since_the_earliest_seal(approve, tmp_path, time_machine):
    time_machine.move_to("2030-01-07T09:00:00Z", tick=False)
    approve()
    history.prune()
    earlier = keep_seal(tmp_path / "earlier")
    approve()
    history.prune()
    pruning, approval = rows.last_event_id(), approve()
    later = keep_seal(tmp_path / "later")
    history.erase(approval)

    report = assert_agrees(later, earlier)

    assert report.lines("Note") == [
        f"Event {pruning}: what had ended before 2030-01-07T09:00:00.001Z was pruned at "
        "2030-01-07T09:00:00.000Z. Approvals: 1. Runs: 0.",
        f"Event {rows.last_event_id()}: approval {approval['id']} was erased by 'admin-1' at "
        "2030-01-07T09:00:00.000Z. The reason: 'The customer asked.'",
    ]
    assert (report.value("Erasures"), report.value("Prunings")) == ("1", "2")
    assert assert_agrees(later).lines("Note") == report.lines("Note")[1:]
    assert assert_agrees().lines("Note") == []


# A log that is not the one that was sealed


def test_a_truncated_log_is_called_that_and_no_restore(kept):
    size = Leaf.objects.count()
    Leaf.objects.filter(position=size - 1).delete()

    own, held = verify(kept).faults

    assert own.startswith(f"The log was truncated: it has {size - 1} events")
    assert held.endswith(f"is longer than the log, which has only {size - 1}.")


def test_a_truncation_under_an_earlier_own_seal_is_no_restore_if_it_leaves_rows(kept, approve):
    size, last, earlier = Leaf.objects.count(), rows.last_event_id(), Log.objects.get().seal
    approve()
    keep_seal(kept)
    execute("DELETE FROM approvals_event WHERE id > %s", last)
    Leaf.objects.filter(position__gte=size).delete()
    Log.objects.update(seal=earlier)

    report = verify(kept)

    assert (len(report.faults), "backup" in report.text) == (2, False)


def test_a_restored_backup_is_told_apart_before_and_after_new_events(kept, approve, tmp_path):
    size = Leaf.objects.count()
    with undone():
        approve()
        lost = keep_seal(tmp_path / "lost")

    [before] = verify(lost).faults
    approve()
    approve()
    seal()
    [after] = verify(kept, lost).faults

    assert f"is longer than the log, which has only {size}." in before
    assert f"does not agree with the log. An earlier seal vouches for the first {size}." in after
    assert all("as it is after a backup has been restored" in each for each in (before, after))
    assert_agrees(kept)


def test_a_rebuilt_log_shows_when_it_was_begun(approve, tmp_path, time_machine):
    time_machine.move_to("2030-01-07T09:00:00Z", tick=False)
    approve()
    kept = keep_seal(tmp_path / "seal")
    time_machine.move_to("2030-03-01T17:30:00Z", tick=False)
    tampering.wipe_log()
    seal()

    [fault] = verify(kept).faults

    assert "is of another log, begun on 2030-01-07 at 09:00:00 UTC." in fault
    assert "This database's log was begun on 2030-03-01 at 17:30:00 UTC." in fault
    assert "backup" not in fault


def test_the_seal_of_another_installation_is_no_fault_of_this_one(old_key, kept, settings):
    tampering.wipe_log()
    settings.WAYPOST_SIGNING_KEYS = ["this installation's secret"]
    seal()

    report = verify(kept)

    assert (report.status, report.faults) == (1, [])
    assert "the seal is of another installation" in report.value("Cannot be checked")


def test_a_kept_seal_that_was_itself_changed_is_blamed(kept):
    origin, size, rest = kept.read_text(encoding="utf-8").split("\n", 2)
    kept.write_text(f"{origin}\n{int(size) - 1}\n{rest}", encoding="utf-8")

    [fault] = verify(kept).faults

    assert fault.endswith("was itself changed or damaged: its signature is wrong.")


def test_many_seals_that_fail_alike_take_one_line(kept, approve):
    with undone():
        kept.write_text("".join(seal() for _ in range(3) if approve()), encoding="utf-8")

    [fault] = verify(kept).faults

    assert fault.endswith("Later seals there of which this is true: 2.")


# Keys


def test_a_retired_key_that_is_still_listed_needs_no_word(old_key, kept, approve, settings):
    history.erase(approve())
    settings.WAYPOST_SIGNING_KEYS = ["the new secret", "the old secret"]

    assert "key" not in assert_agrees(kept).text.replace(str(kept), "")


def test_a_seal_by_a_key_that_is_not_listed_is_reported_as_that(old_key, kept, approve, settings):
    settings.WAYPOST_SIGNING_KEYS = ["the new secret"]

    report, alone = assert_agrees(kept), verify()
    approve()
    seal()

    assert [UNLISTED in note for note in report.lines("Note")] == [True, True]
    assert (alone.status, alone.faults) == (1, [])
    assert alone.value("Cannot be checked") == f"The log's own seal is {UNLISTED}."
    assert not any(word in report.text + alone.text for word in ("tamper", "changed", "forged"))
    assert len(assert_agrees(kept).lines("Note")) == 1


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_removals_by_a_key_that_is_not_listed_need_its_public_key(
    old_key, kept, approve, settings, tmp_path, encoding
):
    history.prune()
    history.erase(approve())
    (jwks := tmp_path / "jwks.json").write_text(json.dumps(keys.jwks()), encoding=encoding)
    settings.WAYPOST_SIGNING_KEYS = ["the new secret"]

    report = verify()

    assert (report.status, report.faults, "tamper" in report.text) == (1, [], False)
    assert [UNLISTED in line for line in report.lines("Cannot be checked")] == [True] * 3
    assert "--keys" in report.text
    assert (verify(keys=jwks).status, verify(keys=jwks).lines("Note")) == (0, [])


@pytest.mark.parametrize("content", ["", "[]", '{"keys": [1]}', "<html>", "[" * 100_000])
def test_a_file_that_has_no_keys_is_refused(db, tmp_path, content):
    (path := tmp_path / "jwks.json").write_text(content)

    assert verify(keys=path).text == f"{path} is not a set of keys, as /.well-known/jwks.json is.\n"


# Files


def test_a_seal_is_read_however_it_was_saved(kept):
    text = kept.read_text(encoding="utf-8")
    quoted = "".join(f"> > {line}\n" for line in text.splitlines())
    spellings = [
        *(text.replace("\n", end) for end in ("\r\n", "\r", "\n\n", " \n    ", " ")),
        *(text.replace("—", dash) for dash in ("-", "--", "?", "â€”", "ΓÇö", "&mdash;")),
        *(text.strip(), text.replace(" ", "\xa0"), text.replace(" ", "\n"), json.dumps(text)),
        f"Grüße,\n\nOn Monday, finance-1 wrote:\n{quoted}\n-- \nwaypost/ops",
        # One that was cut off must not take the next one's signature.
        f"{text.split()[0]}\n1\n{text.split()[2]}\n\n— way{text}",
        text + text,
    ]
    encodings = ["utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252", "mac-roman"]
    for content in [*map(str.encode, spellings), *map(text.encode, encodings)]:
        kept.write_bytes(content)

        assert assert_agrees(kept).value("Seals that agree") == "1 of 1", content


def test_a_file_without_a_whole_seal_is_refused_by_name(kept):
    whole = kept.read_bytes()
    no_date = whole.replace(whole[:16], b"waypost/20309999")
    for content in (b"", b"\n", whole[:-20], whole.partition(b"\n\n")[0], no_date, b"\x89PNG\xff"):
        kept.write_bytes(content)

        report = verify(kept)

        assert report.status == 1
        assert report.text == f"{kept} has no whole seal in it. `waypost sealaudit` prints one.\n"


def test_a_file_that_is_missing_or_huge_is_refused_by_name(db, tmp_path):
    with (huge := tmp_path / "huge").open("wb") as file:
        file.truncate(2**32)

    assert verify(tmp_path / "none").text.endswith("none: No such file or directory.\n")
    assert verify(tmp_path).text == f"Cannot read {tmp_path}: Is a directory.\n"
    assert verify(huge).text.startswith(f"{huge} is over 16 MB.")


# Long runs


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture
def progress(kept, monkeypatch):
    """What a run writes to this stream as its stderr, if a minute passes at each look."""
    monkeypatch.setattr(verifyaudit, "monotonic", count(step=60).__next__)

    def progress(stream):
        call_command("verifyaudit", "--no-color", stdout=(out := io.StringIO()), stderr=stream)
        assert "Checked" not in out.getvalue()
        return stream.getvalue()

    return progress


def test_progress_goes_to_stderr_in_lines(progress):
    size = sealer.stored_seal().size

    assert progress(io.StringIO()).splitlines() == [
        f"Checked events: {size}",
        "Checked approvals: 1",
    ]


def test_on_a_terminal_progress_is_one_line_that_is_cleared_at_the_end(progress):
    shown = progress(Terminal())

    assert "\n" not in shown
    assert shown.endswith(f"\rChecked approvals: 1\r{' ' * 20}\r")


def test_a_log_of_several_pages_verifies_and_a_change_on_any_is_found(made, monkeypatch, tmp_path):
    kept = keep_seal(tmp_path / "seal")
    read_all, size = tree.page_of_leaves, Leaf.objects.count()
    for page, approvals in [(7, 3), (size // 2, 5), (size, 10)]:
        monkeypatch.setattr(rows, "PAGE", page)
        monkeypatch.setattr(verifier, "_APPROVALS_AT_ONCE", approvals)
        monkeypatch.setattr(tree, "page_of_leaves", lambda after, n=page: read_all(after)[:n])

        report = assert_agrees(kept)
        assert (report.value("Events sealed"), report.value("Approvals")) == (str(size), "10")
        with undone():
            execute("UPDATE approvals_event SET at = '2031-01-01'")
            changed = [fault for fault in verify().faults if "after it was sealed" in fault]
            assert len(changed) == execute("SELECT COUNT(*) FROM approvals_event")[0][0]


@contextmanager
def memory_within(least, most):
    tracemalloc.start()
    try:
        yield
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert least < peak < most


def test_large_drafts_are_not_held_together(shop, reviewer):
    """Each is stored four times: as registered, as edited, in its vote and in its decision."""
    for _ in range(12):
        approval = shop.register(draft="a" * 400_000, editable=True)
        assert reviewer.vote(approval, draft="b" * 400_000).status_code == 200

    with memory_within(1e6, 8e6):
        seal()
        assert_agrees()
