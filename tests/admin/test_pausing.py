"""Limits, pauses and cancellations on a service's page, and what the audit trail says of them."""

from collections import Counter
from datetime import timedelta

import pytest

from approvals import clock
from approvals.access import grants, people
from approvals.lifecycle import cancelling
from approvals.models import Approval, Cancellation, Delivery, Event, Service
from approvals.work.drainer import Drainer
from runs.models import Run
from tests.admin.staff import secrets_in, url_of
from tests.support import cast
from waypost import flow
from waypost.operations import cancellations
from waypost.operations.cancellations import Cancellations


def told_by(username):
    events = Event.objects.filter(type__startswith="service.")
    return [(event.type, event.data) for event in events if event.actor["id"] == username]


def test_one_save_is_one_event_with_the_old_and_new_values(admin, service, shop):
    before = list(map(str, service.grants.all()))

    admin.edit(service, rate="1", inline_policies=[], **{"grants-0-DELETE": "on"})
    admin.edit(service)

    changes = {
        "inline_policies": {"from": True, "to": False},
        "rate": {"from": None, "to": 1},
        "grants": {"from": before, "to": before[1:]},
    }
    assert told_by("admin-1") == [("service.changed", {"service": "shop", "changes": changes})]
    assert [shop.try_register().status_code for _ in range(2)] == [201, 429]
    assert "it has reached its rate" in admin.get(url_of(service)).text
    assert "greater than or equal to 1" in admin.edit(service, max_pending="0").text


def test_adding_and_rotating_are_recorded_without_a_secret(admin):
    fields = {"grants-0-kind": "flow", "grants-0-value": "order"}
    secrets = secrets_in(admin.add(Service, name="shop", max_pending="9", **fields))
    secrets += secrets_in(admin.confirm("rotate_webhook_secret", Service.objects.get()))

    (first, added), (second, _) = told_by("admin-1")
    assert (first, second) == ("service.added", "service.secret_rotated")
    assert (added["grants"], added["settings"]["max_pending"]) == (["--flow order"], 9)
    assert len(secrets) == 3
    assert not [each for each in secrets if each in str(list(Event.objects.values()))]


def test_an_operator_pauses_and_resumes_with_a_reason(operator, admin, service, shop):
    opened_before = admin.get(url_of(service))
    question, other_tab = operator.act("pause", service), operator.act("pause", service)
    assert "Say why" in operator.submit(question, reason="").text

    assert "Paused shop." in operator.submit(question, reason="It loops.").text
    assert "already paused" in operator.submit(other_tab, reason="It loops.").text
    admin.submit(opened_before, acknowledges="on")
    assert shop.try_register().status_code == 429
    operator.confirm("resume", service, reason="Fixed.")

    assert shop.try_register().status_code == 201
    assert told_by("operator-1") == [
        ("service.paused", {"service": "shop", "comment": "It loops."}),
        ("service.resumed", {"service": "shop", "comment": "Fixed."}),
    ]


@pytest.mark.parametrize("action", ["pause", "cancel_pending"])
def test_an_auditor_can_neither_pause_nor_cancel(auditor, service, shop, action):
    shop.register()

    auditor.act(action, service, confirmed="yes", reason="Why not.")

    assert not told_by("auditor-1")


def test_an_operator_cancels_what_one_service_had_pending(
    flows, operator, service, shop, receiver, time_machine, monkeypatch
):
    monkeypatch.setattr(cancellations, "BATCH", 2)
    flows.run(flow.Flow("gated", [flow.Approval("check", title="Ship it?")]))
    for _ in range(5):
        shop.register(target=receiver.target)
    others = cast.api_of(grants.add_service("other")).register()
    question = operator.act("cancel_pending", service)
    assert "5 approvals and 1 run." in question.text

    page = operator.submit(question, reason="It looped.")
    assert "are being cancelled, as operator-1 ordered" in page.text
    time_machine.move_to(clock.now() + timedelta(seconds=1))
    later = shop.register()
    Drainer(Cancellations()).drain()

    pending = Approval.objects.filter(status="pending")
    assert {each.id.hex for each in pending} == {others["id"], later["id"]}
    assert Run.objects.get().status == "cancelled"
    sent = [each.approval.decision for each in Delivery.objects.filter(status="pending")]
    said = Counter((each["decided_by"]["id"], each["comment"]) for each in sent)
    assert said == {("operator-1", "It looped."): 5}
    assert not Cancellation.objects.exists()
    order = {"service": "shop", "comment": "It looped.", "approvals": 5, "runs": 1}
    assert told_by("operator-1") == [("service.pending_cancelled", order)]


def test_an_order_stands_when_its_operator_leaves(flows, operator, service, shop):
    flows.run(flow.Flow("gated", [flow.Approval("check", title="Ship it?")]))
    shop.register()
    cancelling.cancel_all_pending(operator.person, service, "It looped.")
    people.deactivate(operator.person)

    Drainer(Cancellations()).drain()

    assert Run.objects.get().status == "cancelled"
    assert not Approval.objects.filter(status="pending").exists()


def test_one_that_cannot_be_cancelled_holds_up_no_other(
    transactional_db, operator, service, shop, monkeypatch, caplog
):
    monkeypatch.setattr(cancellations, "BATCH", 1)
    broken, *_ = [shop.register() for _ in range(4)]
    Approval.objects.filter(pk=broken["id"]).update(target={"type": "unknown"})

    cancelling.cancel_all_pending(operator.person, service, "It looped.")
    Drainer(Cancellations()).drain()

    assert Approval.objects.get(status="pending").id.hex == broken["id"]
    assert f"{broken['id']} of the service shop could not be cancelled" in caplog.text
    assert not Cancellation.objects.exists()
