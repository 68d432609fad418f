import hashlib
import tracemalloc
from datetime import timedelta

import pytest
from django.db import OperationalError, connection

from approvals import clock
from approvals.file_limits import LARGEST_FILE
from approvals.files import storage, uploads
from approvals.models import File
from approvals.work import leases
from approvals.work.drainer import Drainer
from runs import stopwatch
from runs.definition.compiling import FlowError
from runs.engine import loading, sources
from runs.engine.queues import Steps
from tests.support import files
from tests.support.storage import original_of
from waypost.flow import Approval, Context, Each, Flow, Loop, Step
from waypost.testing import Rehearsal

PHOTO = files.photo()


def attaching(given, content=PHOTO, **options):
    save = Step("photo", lambda ctx: ctx.save_artifact("scans/receipt.jpg", content))
    return Flow("refund", [save, Approval("review", attachments=given)], **options)


def the_photo(ctx):
    return ctx.state["photo"]


def contents(approval):
    return [(each["name"], original_of(each).read_bytes()) for each in approval["attachments"]]


def without_ids(attachments):
    return [{**each, "id": None} for each in attachments]


def next_step():
    [row] = leases.acquire(Steps(), clock.now(), []).rows
    return row


def at_its_gate(flows, flow):
    """Start the run, and lease its approval step."""
    flows.deploy(flow)
    run, photo = flows.start(flow), next_step()
    Steps().settle(photo, Steps().perform(photo))
    return run, next_step()


def test_reviewers_get_a_steps_artifacts_and_a_rehearsal_shows_the_same(flows, reviewer):
    flow = attaching(lambda ctx: [the_photo(ctx), ("note.txt", b"Cracked."), the_photo(ctx)])
    run, rehearsal = flows.run(flow), Rehearsal(flow)
    [approval], [rehearsed] = flows.pending(run), rehearsal.pending

    assert contents(approval) == [("receipt.jpg", PHOTO), ("note.txt", b"Cracked.")]
    reviewer.vote(approval)
    rehearsal.approve("review")
    decided = flows.settle(run)["state"]["review"]["attachments"]
    assert [each["type"] for each in decided] == ["image/jpeg", "text/plain"]
    assert without_ids(rehearsed.fields["attachments"]) == without_ids(decided)
    assert rehearsal.state["review"]["attachments"] == rehearsed.fields["attachments"]


async def awaited(ctx):
    return [the_photo(ctx)]


@pytest.mark.parametrize(
    "given",
    [
        the_photo,
        awaited,
        ("receipt.jpg", PHOTO),
        [("receipt.jpg", bytearray(PHOTO))],
        lambda ctx: (each for each in [the_photo(ctx)]),
        lambda ctx: ctx.save_artifact("receipt.jpg", PHOTO),
    ],
)
def test_one_file_can_be_given_in_several_ways(given):
    loading.check(attaching(given))
    [file] = Rehearsal(attaching(given)).pending[0].fields["attachments"]

    assert (file["name"], file["sha256"]) == ("receipt.jpg", hashlib.sha256(PHOTO).hexdigest())


@pytest.mark.parametrize("given", [None, [], lambda ctx: None, lambda ctx: []])
def test_no_files_leave_the_registration_and_the_outline_as_they_were(given):
    plain = Flow("refund", [Step("photo", print), Approval("review")])

    assert Rehearsal(attaching(given)).pending[0].fields == {"title": "review"}
    assert attaching(given).outline.as_json() == plain.outline.as_json()


@pytest.mark.parametrize(
    ("given", "why"),
    [
        (lambda ctx: ctx.save_artifact("a.txt", ""), "'a.txt' cannot be attached. It is empty."),
        (lambda ctx: ("a.txt", b""), "'a.txt' cannot be attached. It is empty."),
        (lambda ctx: ctx.save_artifact("a", bytes(LARGEST_FILE + 1)), "A file may be 25 MB"),
        (lambda ctx: {"$artifact": "0" * 64, "name": "a"}, "not an artifact of this run"),
        (lambda ctx: ctx.save_artifact("a\nb", "text"), "name of attachment 2 will not do"),
        (lambda ctx: "receipt.jpg", "Attachment 2 is of the type str. Give a reference"),
        (lambda ctx: None, "Attachment 2 is of the type NoneType"),
    ],
)
def test_a_bad_file_fails_the_step_and_nothing_is_stored(flows, given, why):
    flow = attaching(lambda ctx: [the_photo(ctx), given(ctx)])
    run = flows.run(flow)

    assert (run["status"], flows.pending(run), File.objects.count()) == ("failed", [], 0)
    assert why in run["error"]
    assert Rehearsal(flow).error == run["error"]


def test_a_context_that_was_written_for_the_last_release_can_still_be_made():
    released = ("input", "state", "item", "save_artifact", "read_artifact")
    ctx = type("Double", (Context,), dict.fromkeys(released))()

    with pytest.raises(NotImplementedError):
        ctx.artifacts_of("draft")


def test_twenty_files_are_the_most():
    flow = attaching(lambda ctx: [(f"{n}.txt", b"text") for n in range(ctx.input)])

    assert len(Rehearsal(flow, 20).pending[0].fields["attachments"]) == 20
    assert "may have 20 attachments at most" in Rehearsal(flow, 21).error


@pytest.mark.parametrize(
    ("given", "why"),
    [("a.jpg", "of the type str"), (("a.txt", b""), "It is empty"), (iter([]), "as a list")],
)
def test_start_up_refuses_attachments_that_can_never_work(given, why):
    with pytest.raises(FlowError, match=f"step 'review': .*{why}"):
        loading.check(attaching(given))


def test_a_runs_input_reaches_no_file_but_the_runs_own(flows):
    first = flows.run(attaching(the_photo))
    reference, [file] = first["state"]["photo"], flows.pending(first)[0]["attachments"]
    passes_on = Flow("other", [Approval("review", attachments=lambda ctx: ctx.input)])

    for input, why in [
        (reference, "not an artifact of this run"),
        ({**reference, "$artifact": f"../{first['id']}/{reference['$artifact']}"}, "not an artif"),
        ([file["id"]], "Give a reference"),
        (file, "Give a reference"),
    ]:
        run = flows.run(passes_on, input)
        assert (run["status"], why in run["error"], flows.pending(run)) == ("failed", True, [])


def test_each_round_of_a_loop_carries_its_own_files(flows, reviewer):
    steps = [
        Step("write", lambda ctx: ctx.save_artifact("offer.txt", f"Round {ctx.iteration}")),
        Approval(
            "review",
            attachments=lambda ctx: ctx.state["write"],
            revisable=True,
            continue_on=["changes_requested"],
        ),
    ]
    run = flows.run(Flow("offer", [Loop("refine", steps, max_iterations=2)]))
    [first] = flows.pending(run)
    reviewer.vote(first, "request_changes", comment="Again")
    [second] = flows.pending(flows.settle(run))

    assert contents(flows.api.read(first)) == [("offer.txt", b"Round 1")]
    assert (contents(second), second["revises"]) == ([("offer.txt", b"Round 2")], first["id"])


def test_the_artifacts_of_an_each_can_be_attached_together():
    scan = Step("scan", lambda ctx: ctx.save_artifact(f"{ctx.item}.txt", ctx.item))
    review = Approval("review", attachments=lambda ctx: ctx.state["pages"])
    [asked] = Rehearsal(Flow("scans", [Each("pages", ["a", "b"], [scan]), review])).pending

    assert [each["name"] for each in asked.fields["attachments"]] == ["a.txt", "b.txt"]


def test_a_crash_after_the_copy_leaves_one_approval_and_one_file(flows, time_machine):
    run, gate = at_its_gate(flows, attaching(the_photo))
    lost = Steps().perform(gate)
    copied = File.objects.get()
    time_machine.move_to(clock.now() + leases.length() + timedelta(seconds=1))
    flows.settle(run)
    # The worker was only frozen.
    Steps().settle(gate, lost)

    [approval] = flows.pending(run)
    assert [each["id"] for each in approval["attachments"]] == [copied.id.hex]
    assert File.objects.get().is_attached


@pytest.mark.parametrize(
    ("where", "error", "why"),
    [
        ((storage.Folder, "_save"), OSError(28, "No space"), "storage for files is unavailable"),
        ((sources.StoredSource, "open"), OSError(5, "I/O error"), "cannot be read (I/O error)"),
        ((uploads, "_reserve"), OperationalError("database is locked"), "database failed"),
    ],
)
def test_a_run_waits_out_an_outage(flows, time_machine, monkeypatch, where, error, why):
    def fail(*_):
        raise error

    flows.deploy(flow := attaching(the_photo, timeout="1m"))
    with monkeypatch.context() as outage:
        outage.setattr(*where, fail)
        run = flows.start(flow)
        for _ in range(7):
            time_machine.move_to(clock.now() + timedelta(hours=1))
            Drainer(Steps()).drain()
        during = flows.read(run)
        assert (during["status"], flows.pending(run)) == ("running", [])
        assert why in during["steps"][-1]["error"]
        assert during["steps"][-1]["attempts"] > 5

    [approval] = flows.pending(flows.settle(run))
    assert contents(approval) == [("receipt.jpg", PHOTO)]


def test_the_copy_is_made_off_the_clock_and_outside_any_transaction(flows, monkeypatch):
    save, seen = storage.save, []

    def watched(*arguments):
        watch = stopwatch.current.get()
        before = watch.seconds()
        save(*arguments)
        seen.append((watch.seconds() - before, connection.in_atomic_block))

    monkeypatch.setattr(storage, "save", watched)
    flow = attaching(lambda ctx: ("note.doc", b"\0\1"))

    assert (flows.run(flow)["status"], seen) == ("waiting", [(0, False)])


def test_the_largest_artifact_is_copied_in_little_memory_past_the_services_limit(
    flows, monkeypatch
):
    monkeypatch.setattr(uploads, "LARGEST_UNATTACHED", 1)
    run, gate = at_its_gate(flows, attaching(the_photo, bytes(LARGEST_FILE)))
    tracemalloc.start()
    try:
        report = Steps().perform(gate)
        _, most_memory = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    Steps().settle(gate, report)

    assert flows.pending(run)[0]["attachments"][0]["size"] == LARGEST_FILE
    assert most_memory < LARGEST_FILE / 4
