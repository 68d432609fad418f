"""What an erasure finds, and what it leaves."""

import io
import re
from datetime import timedelta
from uuid import UUID

import pytest
from django.core.management import call_command
from django.db import connection
from django.test.utils import CaptureQueriesContext

from approvals import clock
from approvals.access import grants
from approvals.lifecycle import uses
from approvals.models import Approval, ApprovalSubject, Event, Leaf
from approvals.models.events import SYSTEM
from approvals.work.drainer import Drainer
from runs.models import Run
from tests.support import cast
from tests.support.api import refusal
from tests.support.peers import status
from tests.support.rules import small
from waypost.flow import Approval as Gate
from waypost.flow import Each, Flow, Signal
from waypost.operations import erasure, pruning
from waypost.operations.erasure import Selection, contents, reports, selections
from waypost.operations.metrics.counting import Counting

SUBJECT = "customer:Émile Straße"
ABOUT = {"subjects": [SUBJECT]}


def erased():
    return set(Approval.objects.exclude(erased_at=None).values_list("key", flat=True))


def ended(shop, key, **fields):
    return shop.cancel(shop.register(key=key, **fields)).json()


@pytest.mark.parametrize("typed", [" CUSTOMER : e\u0301mile\u00a0 STRASSE\r\n", f"\ufeff{SUBJECT}"])
def test_a_subject_is_found_however_it_is_typed_and_leaves_no_name(erase, shop, typed):
    theirs = ended(shop, "theirs", subjects=[f" {SUBJECT}", SUBJECT.upper(), "order:7"])
    ended(shop, "other", subjects=["customer:Emile Strasse"])
    assert theirs["subjects"] == [SUBJECT, "order:7"]

    printed, code = erase("--subject", typed, reason=f"Asked by {SUBJECT.upper()}, on Order:7.")

    assert (code, erased()) == (0, {"theirs"})
    assert printed == f"Erased: 1\n  approval {theirs['id']}\n"
    assert shop.events(theirs)[-1]["data"]["comment"] == "Asked by [erased], on [erased]."
    assert [link.subject for link in ApprovalSubject.objects.all()] == ["customer:emile strasse"]
    assert erase("--subject", typed)[0].startswith("Nothing names this subject.")


@pytest.mark.parametrize(
    ("subjects", "pointer"),
    [
        ("customer:1", "/subjects"),
        ([str(number) for number in range(21)], "/subjects"),
        (["a", " \u200b"], "/subjects/1"),
        (["a" * 201], "/subjects/0"),
        (["\ufdfa" * 20], "/subjects/0"),
        (["a\0"], "/subjects/0"),
        ([4711], "/subjects/0"),
    ],
)
def test_bad_subjects_are_refused(shop, subjects, pointer):
    assert refusal(shop.try_register(subjects=subjects)) == (400, "invalid", pointer)


def test_an_id_is_taken_as_it_is_pasted_and_erasing_again_adds_no_event(erase, shop):
    approval = ended(shop, "one")
    erase("--approval", f" {str(UUID(approval['id'])).upper()}\n")
    events = Event.objects.count()

    printed, code = erase("--approval", f"<{approval['url']}?tab=all>")

    assert (printed, code) == (f"Already erased: 1\n  approval {approval['id']}\n", 0)
    assert Event.objects.count() == events


@pytest.mark.parametrize(
    ("options", "reason", "words"),
    [
        (["--approval", "order-1"], "Asked.", "is not an approval's id"),
        (["--approval", "0" * 32], "Asked.", "There is no approval"),
        (["--subject", " "], "Asked.", "Give a subject"),
        (["--subject", "a\udcff"], "Asked.", "not valid text"),
        (["--subject", "a", "--service", "shop"], "Asked.", "only with the name of a run"),
        (["--run", "a", "--service", "nobody"], "Asked.", "There is no service"),
        (["--subject", "a"], " ", "Give a reason"),
        (["--subject", "a"], "a" * 1001, "at most 1,000 characters"),
    ],
)
def test_a_bad_request_is_refused_in_words(erase, options, reason, words):
    printed, code = erase(*options, reason=reason)
    assert (words in printed, code) == (True, 2)


def test_a_dry_run_writes_nothing_and_lists_what_the_erasure_then_does(erase, shop, monkeypatch):
    monkeypatch.setattr(reports, "MOST_LISTED", 1)
    shop.cancel(shop.register_with({"own.txt": b"a", "terms.txt": b"b"}, **ABOUT))
    shop.cancel(shop.register_with({"own.txt": b"a"}, **ABOUT))
    shop.register_with({"terms.txt": b"b"}, **ABOUT)

    with CaptureQueriesContext(connection) as queries:
        foreseen = erasure.preview(Selection(subject=SUBJECT))
    assert {query["sql"].split()[0] for query in queries} == {"SELECT"}
    printed, code = erase("--subject", SUBJECT, "--dry-run")
    assert ("Would erase: 2" in printed, "and 1 more" in printed, code) == (True, True, 1)

    for report in (foreseen, erasure.erase(Selection(subject=SUBJECT), SYSTEM, "Asked.")):
        assert (report.erased.count, report.left.count, report.files_deleted.count) == (2, 1, 1)
        assert [file.name for file in report.files_spared.items] == ["terms.txt"]


def test_what_is_not_finished_is_left_with_its_reason(
    erase, work, shop, reviewer, receiver, refunds, time_machine
):
    def decide(key, **fields):
        return reviewer.vote(shop.register(key=key, **ABOUT, **fields)).json()

    refunds.save(small(sample="100%"))
    receiver.faults.append(status(410))
    left = {"was given up": decide("dead", target=receiver.target)}
    work()
    left |= {
        "is pending": shop.register(**ABOUT, deadline="9d"),
        "still being delivered": decide("unsent", target=receiver.target),
        "can still be redeemed": decide("valid", valid_for="9d"),
        "yet to report": shop.redeem(decide("redeemed")).json(),
        "nobody approved": shop.ack(decide("wrong"), executed={"amount": 1}).json(),
        "spot check": refunds.register(**ABOUT),
        "run still waits": decide("early", run="run-1"),
    }
    shop.register(run="run-1", deadline="9d")
    decide("done")

    printed, code = erase("--subject", SUBJECT)

    assert (code, erased()) == (1, {"done"})
    for words, approval in left.items():
        assert [line for line in printed.splitlines() if approval["id"] in line and words in line]
    time_machine.shift(timedelta(days=2))
    erase("--subject", SUBJECT)
    assert erased() == {"done", "redeemed"}


def test_the_rounds_of_a_request_go_together_or_not_at_all(erase, shop):
    first = ended(shop, "first")
    second = ended(shop, "second", revises=first["id"], **ABOUT)
    third = shop.register(key="third", revises=second["id"])

    printed, code = erase("--subject", SUBJECT)
    assert (code, erased()) == (1, set())
    assert printed.count(f"together with the approval {third['id']}") == 2

    shop.cancel(third)
    assert (erase("--subject", SUBJECT)[1], erased()) == (0, {"first", "second", "third"})


def test_a_name_for_a_run_never_reaches_into_a_second_service(erase, shop):
    other = cast.api_of(grants.add_service("other", []))
    ours = [ended(shop, key, run="run-1") for key in "ab"]
    ended(other, "c", run="run-1")
    ended(other, "d", run="run-2")
    ended(shop, "e", run="run-2")

    assert "Several services have a run of that name: other, shop." in erase("--run", "run-1")[0]
    erase("--run", f"http://localhost/runs/{ours[0]['id']}")
    assert erased() == {"a", "b"}
    erase("--run", " run-1 ")
    erase("--run", "run-2", "--service", "Other")
    assert erased() == {"a", "b", "c", "d"}


def test_an_approval_takes_its_local_run_with_it_once_that_has_ended(erase, flows, reviewer):
    gate = Gate("review", subjects=lambda ctx: [ctx.input])
    run = flows.run(Flow("order", [gate, Signal("go")]), SUBJECT)
    reviewer.vote(flows.pending(run)[0])
    flows.settle(run)
    assert f"run {run['id']}  It has not ended." in erase("--subject", SUBJECT)[0]

    flows.signal(run, "go")

    assert erase("--subject", SUBJECT)[1] == 0
    assert (flows.read(run)["input"], len(erased())) == (None, 1)


def test_an_erasure_that_is_cut_short_is_finished_by_the_next(erase, flows, reviewer, monkeypatch):
    flows.deploy(Flow("batch", [Each("all", lambda ctx: [1, 2, 3], [Gate("review")])]))
    run = flows.settle(flows.api.post("/runs", {"flow": "batch", "key": "k", **ABOUT}).json())
    for approval in flows.pending(run):
        reviewer.vote(approval)
    flows.settle(run)
    monkeypatch.setattr(selections, "BATCH", 2)
    whole = contents.erase_approvals

    def only_the_first(*arguments):
        assert not erased()
        return whole(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(contents, "erase_approvals", only_the_first)
        with pytest.raises(AssertionError):
            erase("--subject", SUBJECT)
    assert (len(erased()), Run.objects.get().erased_at is None) == (2, False)

    printed, code = erase("--subject", SUBJECT)
    assert ("Already erased: 3" in printed, len(erased()), code) == (True, 3, 0)


@pytest.mark.sqlite
def test_no_statement_reads_a_whole_table_that_grows_with_the_trail(work, flows, refunds, reviewer):
    refunds.save(small(budgets=[{"per": "1d", "count": 9, "by": "/data/country"}]))
    refunds.register(run="run-1", attachments=[flows.api.upload()["id"]], **ABOUT)
    run = flows.run(Flow("order", [Gate("review", draft="Hi", editable=True, **ABOUT)]))
    reviewer.vote(flows.pending(run)[0], draft="Hello")
    flows.settle(run)
    work(60)
    statements = []
    connection.connection.set_trace_callback(statements.append)
    try:
        erasure.preview(Selection(run="run-1"))
        assert erasure.erase(Selection(subject=SUBJECT), SYSTEM, "Asked.").erased.count == 3
    finally:
        connection.connection.set_trace_callback(None)

    scans = {
        (step, statement)
        for statement in statements
        if statement.split()[0] in ("SELECT", "UPDATE", "DELETE") and "LIMIT 1" not in statement
        for *_, step in connection.connection.execute(f"EXPLAIN QUERY PLAN {statement}")
        if step.startswith("SCAN") and not re.search("_(service|person|session)\\b", step)
    }
    assert scans == set()


def test_nothing_is_erased_that_a_broken_log_cannot_seal(erase, shop):
    erase("--approval", ended(shop, "first")["id"])
    Leaf.objects.order_by("position").last().delete()
    ended(shop, "second", **ABOUT)

    report = erasure.erase(Selection(subject=SUBJECT), SYSTEM, "Asked.")

    assert ("cannot be sealed" in report.left.items[0].reason, erased()) == (True, {"first"})


def test_what_is_erased_is_pruned_in_its_turn(erase, work, flows, reviewer, time_machine):
    key = f"call/{'a' * 32}"
    approval = ended(flows.api, key, **ABOUT)
    ended(flows.api, "never erased", subjects=["customer:2"])
    run = flows.run(Flow("order", [Gate("review", **ABOUT)]))
    reviewer.vote(flows.pending(run)[0])
    flows.settle(run)
    erase("--subject", SUBJECT)
    time_machine.shift(timedelta(days=2))
    Drainer(Counting()).drain()

    assert pruning.prune(clock.now() - timedelta(days=1)) == {"runs": 1, "approvals": 3}

    assert refusal(flows.api.try_register(key=key)) == (410, "pruned")
    assert not ApprovalSubject.objects.exists()
    printed, code = erase("--approval", approval["id"])
    assert ("was pruned on" in printed, code) == (True, 0)
    assert erase("--subject", "customer:2")[1] == 0


def test_a_report_after_the_erasure_raises_no_alarm_before_or_after_pruning(
    erase, work, shop, reviewer, reviewer_1, time_machine
):
    reviewer.vote(first := shop.register_with({"a.txt": b"A note."}), "reject", comment="No.")
    ended(shop, "second", revises=first["id"], **ABOUT)
    erase("--subject", SUBJECT)
    shop.ack(first, result="done")
    uses.mark_handled(reviewer_1, first["id"], "Paid back.")
    work(60)
    call_command("verifyaudit", stdout=io.StringIO())
    time_machine.shift(timedelta(days=2))
    Drainer(Counting()).drain()

    assert pruning.prune(clock.now() - timedelta(days=1))["approvals"] == 2
    call_command("verifyaudit", stdout=io.StringIO())


def test_two_subjects_are_refused_and_an_id_given_as_one_gets_a_hint(erase, shop):
    approval = ended(shop, "theirs", **ABOUT)

    assert "give it only once" in erase("--subject", "customer:2", "--subject", SUBJECT)[0]
    assert "give it as --approval" in erase("--subject", approval["id"])[0]
    assert not erased()
