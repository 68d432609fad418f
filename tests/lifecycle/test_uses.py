"""Redeeming an approval, and reporting what was done."""

from datetime import timedelta

import pytest

from approvals import clock
from approvals.access import grants
from approvals.models import Use
from tests.support import cast
from tests.support.api import refusal

DATA = {"amount": 120, "to": "DE02"}
OTHER = {"amount": 121, "to": "DE02"}


@pytest.fixture
def pending(shop):
    return shop.register(draft={"data": DATA}, editable=True)


@pytest.fixture
def approved(pending, reviewer):
    return reviewer.vote(pending).json()


@pytest.fixture
def rejected(pending, reviewer):
    return reviewer.vote(pending, "reject").json()


def after_the_decision(shop, approval):
    events = [(event["type"], event["data"]) for event in shop.events(approval)]
    return events[[type for type, _ in events].index("approval.decided") + 1 :]


def is_unapproved(approval):
    return Use.objects.filter(pk=approval["id"], unapproved_at__isnull=False).exists()


def test_only_the_first_attempt_may_act_and_only_until_it_has_reported(shop, approved):
    assert approved["use"] is None

    first = shop.redeem(approved, "one").json()

    unreported = {"by": "one", "result": None, "detail": None, "matches": None}
    assert first["use"] == {**unreported, "redeemed_at": shop.events(approved)[-1]["at"]}
    assert shop.redeem(approved, "one").json() == first == shop.read(approved)
    assert refusal(shop.redeem(approved, "two")) == (409, "already_redeemed")
    assert after_the_decision(shop, approved) == [("approval.redeemed", {"by": "one"})]

    shop.ack(approved, result="failed")
    assert refusal(shop.redeem(approved, "one")) == (409, "already_redeemed")


def test_a_report_without_a_result_does_not_end_the_repeats_of_a_redemption(shop, approved):
    shop.redeem(approved, "one")
    shop.ack(approved, detail="Starting.")

    assert shop.redeem(approved, "one").status_code == 200


def test_a_refusal_uses_nothing_up(shop, pending, reviewer):
    assert refusal(shop.redeem(pending)) == (409, "still_pending")
    reviewer.vote(pending, draft={"data": OTHER})
    assert refusal(shop.redeem(pending, data=DATA)) == (409, "draft_mismatch", "/data")
    assert refusal(shop.redeem(pending, " ")) == (400, "invalid", "/by")

    assert shop.read(pending)["use"] is None
    assert shop.redeem(pending, data=OTHER).status_code == 200


@pytest.mark.parametrize(
    ("data", "status"),
    [
        ('{"ok": true, "amount": 9007199254740993.10}', 200),
        ('{"amount": 9007199254740993.1, "ok": 1}', 409),
        ('{"amount": 9007199254740993.11, "ok": true}', 409),
        ('{"amount": "9007199254740993.1", "ok": true}', 409),
        ('{"amount": 9007199254740993.1, "ok": true, "more": null}', 409),
        ("false", 409),
        ("{}", 409),
    ],
)
def test_data_is_compared_as_json_with_every_digit(shop, reviewer, data, status):
    body = (
        b'{"key": "k", "title": "t", "draft": {"data": {"amount": 9007199254740993.1, "ok": true}}}'
    )
    approval = reviewer.vote(shop.post("/approvals", body).json()).json()

    redemption = f'{{"by": "one", "data": {data}}}'.encode()
    assert shop.post(f"/approvals/{approval['id']}/redeem", redemption).status_code == status


def test_what_ended_otherwise_cannot_be_redeemed(shop, rejected, time_machine):
    cancelled, late = shop.register(), shop.register(deadline="1m")
    shop.cancel(cancelled)
    time_machine.move_to(clock.now() + timedelta(minutes=2))

    for approval in (rejected, cancelled, late):
        assert refusal(shop.redeem(approval)) == (409, "not_approved")
    assert shop.read(late)["status"] == "expired"


def test_only_its_own_service_redeems_it(approved, reviewer):
    assert refusal(cast.api_of(grants.add_service("other", [])).redeem(approved)) == (
        404,
        "not_found",
    )
    assert refusal(reviewer.redeem(approved)) == (403, "not_granted")


@pytest.mark.parametrize(
    ("of_policy", "asked", "seconds"),
    [("10m", None, 600), (None, "10m", 600), ("10m", "1h", 600), ("1h", 90, 90)],
)
def test_the_shorter_validity_counts_from_the_decision(
    shop, reviewer, time_machine, of_policy, asked, seconds
):
    fields = {"policy": cast.policy(valid_for=of_policy), "valid_for": asked}
    early, late = shop.register(**fields), shop.register(**fields)
    time_machine.move_to(clock.now() + timedelta(hours=3), tick=False)
    reviewer.vote(early), reviewer.vote(late)

    time_machine.shift(seconds)
    assert (early["valid_for"], shop.redeem(early, "one").status_code) == (seconds, 200)
    time_machine.shift(0.001)
    assert refusal(shop.redeem(late)) == (409, "no_longer_valid")
    assert shop.redeem(early, "one").status_code == 200


def test_without_a_validity_there_is_no_limit_and_none_is_stored(shop, reviewer, time_machine):
    approval = reviewer.vote(shop.register(policy=cast.policy())).json()
    time_machine.move_to(clock.now() + timedelta(days=1000))

    assert (approval["valid_for"], "valid_for" in approval["policy"]) == (None, False)
    assert shop.redeem(approval).status_code == 200


@pytest.mark.parametrize(("executed", "matches"), [(DATA, True), (OTHER, False), (None, None)])
def test_a_report_is_compared_with_the_final_draft(shop, approved, executed, matches):
    shop.redeem(approved)
    answer = shop.ack(approved, result=" Done", detail="Paid.", executed=executed).json()

    said = {"result": "done", "detail": "Paid.", "matches": matches}
    assert (answer["use"].items() >= said.items(), answer["warnings"]) == (True, [])
    assert answer == shop.read(approved)
    assert after_the_decision(shop, approved)[-1] == ("delivery.acknowledged", said)
    assert is_unapproved(approved) == (matches is False)


def test_a_report_needs_no_redemption_and_leaves_none_to_be_had(shop, approved):
    use = shop.ack(approved, result="done").json()["use"]

    assert (use["redeemed_at"], use["by"], use["result"]) == (None, None, "done")
    assert refusal(shop.redeem(approved)) == (409, "already_redeemed")


def test_a_plain_acknowledgement_is_no_use(shop, approved):
    assert shop.ack(approved).json()["use"] is None
    assert shop.redeem(approved).status_code == 200
    assert shop.ack(approved, result="done").json()["use"]["result"] == "done"


@pytest.mark.parametrize(
    ("report", "unapproved"),
    [({"result": "done"}, True), ({"executed": DATA}, True), ({"result": "failed"}, False)],
)
def test_acting_on_a_rejection_is_on_record(shop, rejected, report, unapproved):
    assert shop.ack(rejected, **report).status_code == 200
    assert is_unapproved(rejected) == unapproved


def test_the_first_result_stands_and_a_repeat_changes_nothing(shop, approved):
    first = shop.ack(approved, result="failed", detail="Timed out.").json()

    assert shop.ack(approved, result="failed", detail="Timed out.").json() == first
    other = shop.ack(approved, result="done").json()
    assert (other["use"], len(other["warnings"])) == (first["use"], 1)
    assert len(after_the_decision(shop, approved)) == 1


@pytest.mark.parametrize("order", [(DATA, OTHER), (OTHER, DATA)])
def test_no_other_report_hides_that_something_else_ran(shop, approved, order):
    for executed in order:
        shop.ack(approved, result="done", executed=executed)

    assert (shop.read(approved)["use"]["matches"], is_unapproved(approved)) == (False, True)
    assert Use.objects.get().executed == OTHER


def test_a_report_may_come_in_parts(shop, approved):
    shop.ack(approved, result="done")
    use = shop.ack(approved, executed=DATA).json()["use"]

    assert (use["result"], use["matches"]) == ("done", True)


@pytest.mark.parametrize("route", ["ack", "cancel"])
@pytest.mark.parametrize(
    ("body", "named"),
    [
        (b" \n", None),
        (b"{}", None),
        (b"a=b", "not JSON"),
        (b"\xff", "not UTF-8"),
        (b"[1]", "must be a JSON object"),
        (b'{"reason": 1}', "/reason"),
    ],
)
def test_no_body_is_refused(shop, approved, route, body, named):
    warnings = shop.post(f"/approvals/{approved['id']}/{route}", body).json()["warnings"]

    assert [named in each for each in warnings] == ([True] if named else [])
    assert shop.read(approved)["warnings"] == []


def test_what_can_be_used_of_a_report_is_kept(shop, approved):
    answer = shop.ack(approved, result="ok", detail="\0", executed=OTHER).json()

    assert answer["use"]["matches"] is False
    assert [each.split()[1] for each in answer["warnings"]] == ["/result:", "/detail:"]


def test_a_service_can_say_why_it_cancels(shop, pending):
    answer = shop.cancel(pending, comment=" The order was withdrawn.\r\n").json()

    assert answer["decision"]["comment"] == "The order was withdrawn."
