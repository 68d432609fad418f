"""The same command, given again, finishes what the first one left."""

from pathlib import Path

import pytest
from django.contrib.sessions.backends.db import SessionStore

from approvals.files import storage
from approvals.models import Approval, ApprovalSubject, File
from approvals.problems import Unavailable
from runs.models import Run
from tests.support.storage import folder_of
from waypost.flow import Flow, Step
from waypost.operations import erasure
from waypost.operations.erasure import Selection, copies


def unerased():
    return set(Approval.objects.filter(erased_at=None).values_list("key", flat=True))


def failing_with(error):
    def fail(*arguments):
        raise error

    return fail


def test_a_link_to_a_services_run_still_leads_to_what_was_left(
    erase, work, shop, reviewer, time_machine
):
    linked, _, _ = (
        reviewer.vote(shop.register(key=key, run="run-1", **fields)).json()
        for key, fields in {"linked": {}, "valid": {"valid_for": "1h"}, "done": {}}.items()
    )
    link = f"http://localhost/runs/{linked['id']}"

    printed, code = erase("--run", link)
    assert (code, unerased()) == (1, {"linked", "valid"})
    assert f"{linked['id']}  The run is found through it" in printed

    time_machine.shift(2 * 3600)
    assert (erase("--run", link)[1], unerased()) == (0, set())


def test_the_approval_in_a_runs_link_is_in_the_last_portion(shop):
    linked, *others = (shop.cancel(shop.register(run="run-1")).json() for _ in range(3))

    portion = erasure.preview(Selection(run=linked["id"]), most=2)

    assert {item.id.hex for item in portion.erased.items} == {each["id"] for each in others}


def test_nothing_outlives_an_interruption_after_a_runs_name_is_gone(erase, shop, monkeypatch):
    approval = shop.register_with({"a.txt": b"A note."}, run="run-1", subjects=["customer:1"])
    shop.cancel(approval)
    session = SessionStore()
    session["bulk_decisions"] = [{"reasons": {approval["id"]: "Hm."}}]
    session.create()
    with monkeypatch.context() as patch:
        patch.setattr(copies, "delete_files", failing_with(KeyboardInterrupt))
        with pytest.raises(KeyboardInterrupt):
            erase("--run", "run-1")

    assert erase("--run", "run-1")[1] == 0

    left = {
        "subject": ApprovalSubject.objects.exists(),
        "file": folder_of(approval["attachments"][0]).exists(),
        "typed text": bool(SessionStore(session.session_key).load()),
    }
    assert left == dict.fromkeys(left, False)


def test_a_subjects_name_goes_even_if_all_that_it_names_is_erased_already(erase, shop):
    approval = shop.cancel(shop.register()).json()
    erase("--approval", approval["id"])
    ApprovalSubject.objects.create(approval_id=approval["id"], subject="customer:1")

    assert (erase("--subject", "customer:1")[1], ApprovalSubject.objects.count()) == (0, 0)


def test_it_is_not_complete_for_as_long_as_storage_keeps_a_file(erase, shop, monkeypatch):
    approval = shop.cancel(shop.register_with({"a.txt": b"A note."})).json()
    with monkeypatch.context() as patch:
        patch.setattr(storage, "delete", failing_with(Unavailable("Down.")))
        assert [erase("--approval", approval["id"])[1] for _ in range(2)] == [1, 1]

    assert erase("--approval", approval["id"])[1] == 0
    assert (folder_of(approval["attachments"][0]).exists(), File.objects.count()) == (False, 0)


def test_a_run_keeps_its_name_until_its_artifacts_are_gone(
    erase, flows, settings, tmp_path, monkeypatch
):
    settings.MEDIA_ROOT = tmp_path
    run = flows.run(Flow("order", [Step("note", lambda ctx: 1)]))
    (artifacts := Path(tmp_path, run["id"])).mkdir()
    with monkeypatch.context() as patch:
        patch.setattr(copies.shutil, "rmtree", failing_with(PermissionError(13, "Not allowed")))
        printed, code = erase("--run", run["id"])
    assert ("(Not allowed)" in printed, code, Run.objects.get().erased_at) == (True, 1, None)

    assert (erase("--run", run["id"])[1], artifacts.exists()) == (0, False)
