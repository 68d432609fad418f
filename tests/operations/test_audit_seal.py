"""What the Audit page says of the log, and of the log's own events."""

import re
from uuid import uuid4

import pytest

from approvals import clock
from approvals.audit import removals, sealer
from approvals.models import Event, Leaf, Log
from tests.admin.staff import Staff
from tests.operations.operating import counting_queries
from tests.pages.reading import words


@pytest.fixture
def auditor(work):
    return Staff("auditor-1", "auditor")


def summary(auditor, **search):
    page = auditor.get("/admin/audit/", search)
    return words(re.search(r'<section class="seal.*?</section>', page.text, re.DOTALL)[0])


def test_looking_at_a_log_that_has_not_begun_does_not_begin_it(auditor):
    said = summary(auditor)

    assert said.startswith("No event is sealed yet. 1 is waiting.")
    assert ("Download seal" in said, Log.objects.exists()) == (False, False)


def test_the_page_says_how_far_the_log_is_sealed(auditor, work, shop, time_machine):
    work()
    shop.register()
    work(3600)
    sealed = f"{Event.objects.count()} events are sealed, most recently on 7 Jan 2030, 10:00 UTC."
    began = "The log began on 7 Jan 2030, 09:00 UTC."
    assert summary(auditor).startswith(f"{sealed} None is waiting. {began}")

    shop.register(), shop.register()
    time_machine.shift(300)

    for search in ({}, {"since": "no date"}):
        assert f"{sealed} 2 are waiting, for up to 5 minutes." in summary(auditor, **search)


def test_a_long_backlog_is_counted_no_further_and_costs_no_more(auditor, work, shop, monkeypatch):
    def queries():
        with counting_queries() as made:
            summary(auditor, type="log.pruned")
        return len(made)

    monkeypatch.setattr("waypost.operations.audit.page.MOST_COUNTED", 3)
    work()
    few = queries()
    for number in range(10):
        shop.register()
        work(5 * (number < 5))

    assert ("3 or more are waiting" in summary(auditor), queries()) == (True, few)


def test_the_seal_is_downloaded_as_a_named_file(auditor, work):
    work()
    assert 'href="/admin/audit/seal">Download seal' in auditor.get("/admin/audit/").text

    file = auditor.get("/admin/audit/seal")

    assert file["Content-Disposition"] == 'attachment; filename="seal-2030-01-07-1.txt"'
    assert file.content.decode() == str(sealer.stored_seal())


def test_a_damaged_log_is_said_plainly_and_gives_no_seal(auditor, work):
    work()
    Leaf.objects.all().delete()

    said = summary(auditor)

    assert (said.startswith("The audit log is damaged"), "Download seal" in said) == (True, False)
    assert auditor.get("/admin/audit/seal").url == "/admin/audit/"


def test_a_pruning_is_told_by_its_counts(auditor):
    removals.prune(clock.now(), runs=[uuid4() for _ in range(100)])

    [row] = auditor.get("/admin/audit/", {"type": "log.pruned"}).context["rows"]

    assert row.sentence == "Waypost pruned old approvals and runs"
    assert row.note == "Approvals: 0. Runs: 100. All ended before 2030-01-07 09:00 UTC."


def test_a_removal_says_that_it_found_tampering(auditor, shop):
    approval = Event.objects.get(approval=shop.register()["id"]).approval
    sealer.catch_up()
    Leaf.objects.filter(trail=approval.pk).update(salt=bytes(32))
    removals.prune(clock.now(), approvals=[approval.pk])

    [row] = auditor.get("/admin/audit/", {"type": "log.pruned"}).context["rows"]

    assert row.note.startswith("Found tampered with before removal: 1.")


def test_a_restart_is_listed_with_its_reason(auditor):
    sealer.restart(auditor.person.actor, "The disk failed.")

    [row] = auditor.get("/admin/audit/", {"type": "log.restarted"}).context["rows"]

    assert ("began a new one" in row.sentence, row.note) == (True, "The disk failed.")
