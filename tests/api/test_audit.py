import io
import json

import pytest
from django.core.management import call_command
from django.db import connection

from approvals.access import grants
from approvals.audit import evidence, sealer
from approvals.models import Approval, Event, Leaf
from tests.support import cast
from tests.support.rules import small


def evidence_for(api, approval):
    return api.get(f"/approvals/{approval['id']}/evidence")


def types_in(answer):
    return [json.loads(event["facts"])["type"] for event in answer.json()["events"]]


def refusal(answer):
    return answer.status_code, answer.json()["code"]


def test_a_service_without_grants_saves_a_seal_that_verifyaudit_takes(shop, tmp_path):
    witness = cast.api_of(grants.add_service("witness", []))
    sealer.catch_up()

    answer = witness.get("/audit/seal")

    assert answer.headers["Content-Type"] == "text/plain; charset=utf-8"
    assert answer.content.decode() == str(sealer.stored_seal())
    assert int(answer.content.splitlines()[1]) == Event.objects.count()
    (tmp_path / "seal.txt").write_bytes(answer.content)
    call_command("verifyaudit", f"--seal={tmp_path / 'seal.txt'}", stdout=io.StringIO())


def test_a_log_that_is_cut_short_gives_no_seal_and_no_evidence(shop):
    approval = shop.register()
    shop.register()
    sealer.catch_up()
    Leaf.objects.latest("position").delete()

    for answer in (shop.get("/audit/seal"), evidence_for(shop, approval)):
        assert refusal(answer) == (409, "record_altered")
        assert answer.json()["detail"].startswith("The audit log is damaged")


@pytest.mark.sqlite
def test_a_log_whose_end_cannot_be_read_gives_no_receipt(shop, reviewer):
    reviewer.vote(approval := shop.register())
    sealer.catch_up()
    with connection.cursor() as cursor:
        cursor.execute("UPDATE approvals_leaf SET event_id = 'text' || position")

    assert refusal(shop.get(f"/approvals/{approval['id']}/receipt")) == (409, "record_altered")


def test_evidence_has_a_vote_that_was_just_cast_and_nothing_of_another_approval(shop, reviewer):
    approval, other = shop.register(title="Refund 1042"), shop.register(title="Refund 7731")
    reviewer.vote(approval)

    answer = evidence_for(shop, approval)

    assert types_in(answer) == ["approval.registered", "approval.voted", "approval.decided"]
    text = answer.content.decode()
    assert [each in text for each in ("Refund 1042", "Refund 7731")] == [True, False]
    assert other["id"] not in text


def test_only_a_person_finds_the_spot_check_in_the_evidence(refunds, shop, reviewer):
    refunds.save(small(sample="100%"))
    approval = refunds.register()
    reviewer.post(f"/approvals/{approval['id']}/checks", {"agree": True})

    as_service = types_in(evidence_for(shop, approval))

    assert types_in(evidence_for(reviewer, approval)) == [*as_service, "approval.checked"]


def test_a_service_cannot_tell_that_a_spot_check_waits_to_be_sealed(
    refunds, shop, reviewer, monkeypatch
):
    refunds.save(small(sample="100%"))
    approval = refunds.register()
    sealer.catch_up()
    reviewer.post(f"/approvals/{approval['id']}/checks", {"agree": True})
    monkeypatch.setattr(evidence, "_MOST_BATCHES", 0)

    assert [evidence_for(each, approval).status_code for each in (shop, reviewer)] == [200, 503]


def test_a_trail_of_too_many_events_is_refused_before_any_is_sealed(shop, reviewer, monkeypatch):
    monkeypatch.setattr(evidence, "MOST_EVENTS", 2)
    short, long = shop.register(), shop.register()
    reviewer.post(f"/approvals/{short['id']}/comments", {"comment": "One."})
    reviewer.vote(long)

    assert refusal(evidence_for(shop, long)) == (413, "too_large")
    assert not Leaf.objects.exists()
    assert len(types_in(evidence_for(shop, short))) == 2


def test_an_approval_that_was_changed_by_sql_gives_no_evidence(shop):
    approval = shop.register()
    sealer.catch_up()
    with connection.cursor() as cursor:
        cursor.execute(f"UPDATE {Approval._meta.db_table} SET title = 'Another title'")

    assert refusal(evidence_for(shop, approval)) == (409, "record_altered")


@pytest.mark.parametrize(
    ("limit", "refused"), [("_MOST_BATCHES", (503, "unavailable")), ("LARGEST", (413, "too_large"))]
)
def test_evidence_is_refused_behind_a_backlog_or_over_its_size(shop, monkeypatch, limit, refused):
    monkeypatch.setattr(evidence, limit, 0)

    assert refusal(evidence_for(shop, shop.register())) == refused
