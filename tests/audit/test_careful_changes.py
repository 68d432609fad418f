"""Someone who knows the format, and covers their tracks as well as they can without a key."""

from dataclasses import replace
from uuid import UUID

import pytest
from django.core.management import CommandError

from approvals import jsontext
from approvals.audit import approval_checks, contents, rows, sealer
from approvals.audit.tree import BrokenLog
from approvals.models import Event, Leaf, Log, Tombstone
from approvals.problems import RecordAltered
from tests.audit import history, tampering
from tests.audit.auditor import assert_agrees, keep_seal, seal, verify
from tests.audit.tampering import copy_event, event_of, execute, undone


@pytest.fixture
def paid(approve):
    approval = approve(draft={"data": {"amount": 12}})
    sealer.catch_up()
    return approval


def change_an_actor():
    """Of an event that only the log vouches for."""
    execute("UPDATE approvals_event SET actor = '{}' WHERE type = 'approval.registered'")


def test_hashes_that_were_worked_out_again_do_not_fit_the_own_seal(paid):
    change_an_actor()
    tampering.rehash()

    assert verify().faults == ["The log was rebuilt: its root is not the one in its own seal."]


def test_a_new_root_does_not_fit_the_signature(paid):
    change_an_actor()
    Log.objects.update(seal=str(replace(sealer.stored_seal(), root=tampering.rehash().root)))

    assert verify().faults == ["The log's own seal was changed: its signature is wrong."]


def rehashed():
    change_an_actor()
    return tampering.rehash()


DAMAGE = {
    "new hashes": rehashed,
    "a new root": lambda: Log.objects.update(
        seal=str(replace(sealer.stored_seal(), root=rehashed().root))
    ),
    "no last leaf": lambda: Leaf.objects.latest("position").delete(),
    "no leaves": lambda: Leaf.objects.all().delete(),
    "no seal": lambda: Log.objects.all().delete(),
    "a seal that is none": lambda: Log.objects.update(seal="x"),
    "a huge size": lambda: Log.objects.update(
        seal=str(replace(sealer.stored_seal(), size=10**19 - 1))
    ),
    "skipped events": lambda: Leaf.objects.filter(pk=Leaf.objects.count() - 1).update(
        event_id=10**9
    ),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_the_sealer_does_not_sign_on_from_a_changed_log(paid, shop, damage):
    DAMAGE[damage]()
    shop.register()
    before = list(Log.objects.values_list("seal")), Leaf.objects.count()

    with pytest.raises(CommandError, match="Nothing was sealed"):
        seal()

    assert (list(Log.objects.values_list("seal")), Leaf.objects.count()) == before
    assert verify().status == 1


@pytest.mark.sqlite
@pytest.mark.parametrize("column", ["position", "event_id", "hashes", "facts"])
def test_the_sealer_calls_a_leaf_of_the_wrong_type_broken(paid, shop, column):
    execute(f"UPDATE approvals_leaf SET {column} = 'x' || position")
    shop.register()

    with pytest.raises(BrokenLog):
        sealer.catch_up()


def test_a_log_that_was_wiped_and_sealed_again_is_found_only_by_a_kept_seal(paid, tmp_path):
    kept = keep_seal(tmp_path / "seal")
    change_an_actor()
    tampering.wipe_log()
    assert "This database has no log" in verify(kept).faults[0]
    seal()

    assert_agrees()
    assert "Either it was rebuilt or restarted" in verify(kept).faults[0]


def test_a_log_that_was_sealed_again_with_another_key_is_found_by_a_kept_seal(paid, tmp_path):
    kept = keep_seal(tmp_path / "seal")
    forged = replace(sealer.stored_seal(), root=rehashed().root, key_id=b"mine")
    Log.objects.update(seal=str(forged))

    assert verify().status == 1
    assert verify(kept).faults[0].endswith("does not agree with the log.")


def test_a_deletion_is_not_excused_by_a_tombstone_or_by_a_forged_or_copied_pruning(made, service):
    victim, real = made.rejected, Event.objects.filter(type="log.pruned").last()
    naming_it = jsontext.dumps(real.data | {"ids": victim["id"]})
    excuses = [
        lambda: 0,
        lambda: real.pk,
        lambda: copy_event(real.pk),
        lambda: copy_event(real.pk, data=naming_it),
        lambda: copy_event(real.pk, data=f'{{"ids":"{victim["id"]}"}}'),
        lambda: copy_event(real.pk, data=naming_it, type="approval.commented"),
    ]
    for excuse in excuses:
        with undone():
            tampering.delete_approval(victim)
            Tombstone.objects.create(id=victim["id"], service=service, event_id=excuse())
            sealer.catch_up()

            deleted = f"(of {victim['id']}) was deleted, and no signed pruning explains it."
            assert sum(fault.endswith(deleted) for fault in verify().faults) == 3


def test_lost_content_is_not_excused_by_another_erasure_or_by_a_forged_one(made):
    victim, real = made.rejected, event_of(made.erased, "approval.erased")
    for forged in ({}, {"data": '{"comment":"Asked."}'}, {"type": "run.erased"}):
        with undone():
            execute("UPDATE approvals_leaf SET salt = NULL WHERE trail = %s", victim["id"])
            copy = copy_event(real, approval_id=victim["id"], **forged)
            sealer.catch_up()

            *lost, last = verify().faults
            assert sum("no signed erasure explains it" in fault for fault in lost) == 3
            assert last.startswith(f"Event {copy} ")
            assert last.endswith("is forged or was changed: its signature is wrong.")


def test_a_copy_of_a_signed_event_is_a_fault(made):
    for original in Event.objects.filter(type__in=["log.pruned", "approval.erased", "run.erased"]):
        with undone():
            copy = copy_event(original.pk, data=jsontext.spaced(original.data))

            [fault] = verify().faults
            assert fault.startswith(f"Event {copy} ({original.type}")
            assert "is a copy" in fault


def test_an_erasure_by_an_unknown_key_gets_no_changed_draft_signed(paid):
    id = paid["id"]
    for event in rows.events_of([id]):
        left = contents.without_content(event.data)
        execute("UPDATE approvals_event SET data = %s WHERE id = %s", left, event.id)
    execute("UPDATE approvals_leaf SET salt = NULL WHERE trail = %s", id)
    execute("UPDATE approvals_vote SET comment = '', draft_hash = ''")
    decision = paid["decision"] | {"comment": "", "draft": {"data": {"amount": 9000}}}
    execute("UPDATE approvals_approval SET decision_text = %s", jsontext.dumps(decision))
    [changed] = rows.approvals_with([id])
    said = {"remains": contents.remains_of(changed), "kid": "mine", "signature": ""}
    copy_event(rows.last_event_id(), type="approval.erased", data=jsontext.dumps(said))

    with pytest.raises(RecordAltered):
        approval_checks.refuse_if_altered(UUID(id))
    assert "It is not marked as erased" in verify().faults[0]


CHANGES = {
    "an event": change_an_actor,
    "a vote": lambda: execute("UPDATE approvals_vote SET comment = 'No.'"),
    "a draft": lambda: execute("UPDATE approvals_approval SET draft = replace(draft, '12', '13')"),
}


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("removals", ["pruned", "erased", "erased pruned"])
def test_a_change_is_still_reported_after_what_it_changed_is_removed(paid, change, removals):
    CHANGES[change]()

    if "erased" in removals:
        history.erase(paid)
    if "pruned" in removals:
        assert history.prune()["approvals"] == 1

    last = rows.last_event_id()
    told = f"{paid['id']} had been changed before event {last} {removals.split()[-1]} it."
    assert verify().faults[-1].endswith(told)


def test_a_change_made_before_sealing_is_found_where_two_rows_disagree(approve):
    approval = approve()
    execute("UPDATE approvals_event SET actor = %s WHERE type = 'approval.voted'", '{"id":"x"}')
    decision = jsontext.dumps(approval["decision"] | {"approvers": []})
    execute("UPDATE approvals_approval SET decision_text = %s", decision)
    sealer.catch_up()

    vote, decision = verify().faults
    assert vote.startswith(f"Approval {approval['id']}: A stored vote is not")
    assert decision.startswith(f"Approval {approval['id']}: Its decision is not")


def test_hiding_an_approval_from_the_erasure_of_its_subject_is_found(shop):
    approval = shop.register(subjects=["Customer: 7"])
    assert verify().faults == []

    execute("UPDATE approvals_approvalsubject SET subject = 'customer:8'")

    [fault] = verify().faults
    assert fault.startswith(f"Approval {approval['id']}: The links by which erasure finds it")


def test_deleting_all_that_an_erasure_left_but_the_events_is_found(made):
    id = made.erased["id"]
    with undone():
        for table, column in [("vote", "approval_id"), ("approval", "id")]:
            execute(f"DELETE FROM approvals_{table} WHERE {column} = %s", id)

        assert verify().faults[0].startswith(f"Approval {id} was deleted.")


def test_a_restart_begins_a_log_that_verifies_and_tells_of_the_old_one(made, tmp_path):
    kept = keep_seal(tmp_path / "seal")
    change_an_actor()
    Leaf.objects.latest("position").delete()
    assert verify().status == 1

    printed = seal("--restart", " The disk failed. ")

    assert printed == str(sealer.stored_seal())
    [note] = assert_agrees().lines("Note")
    assert "restarted by 'waypost sealaudit'" in note
    assert note.endswith("The reason: 'The disk failed.'")
    assert Event.objects.last().data["seal"] == kept.read_text(encoding="utf-8")
    assert "Either it was rebuilt or restarted" in verify(kept).faults[0]


def test_a_restart_forgets_what_a_pruning_had_found(paid):
    change_an_actor()
    history.prune()
    assert verify().status == 1

    seal("--restart", "Looked into.")

    assert_agrees()


def test_a_restart_needs_a_reason(paid):
    before = sealer.stored_seal()

    with pytest.raises(CommandError, match="--restart needs a reason"):
        seal("--restart", " ")

    assert sealer.stored_seal() == before
