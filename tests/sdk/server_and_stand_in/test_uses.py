"""Redeeming an approval, and reporting what was done with it."""

from datetime import timedelta
from itertools import count

import pytest
from waypost_client import Conflict, Invalid, exact
from waypost_client.exchanging import Request
from waypost_client.tools import permits
from waypost_client.tools.calls import ToolCall

from tests.sdk.server_and_stand_in.worlds import AMOUNT, DRAFT
from tests.support import cast


def code_of(call, *args, **kwargs):
    with pytest.raises(Conflict) as raised:
        call(*args, **kwargs)
    return raised.value.code


def test_an_approval_is_redeemed_once_for_its_final_data(world, waypost, key):
    approval = waypost.register("Refund", key=key, draft=DRAFT, editable=AMOUNT, valid_for="1h")
    edited = {**DRAFT["data"], "amount": 80}
    assert code_of(waypost.redeem, approval) == "still_pending"
    world.approve(approval, draft={**DRAFT, "data": edited})
    assert code_of(waypost.redeem, approval, data=DRAFT["data"]) == "draft_mismatch"
    assert waypost.get(approval).use is None

    use = waypost.redeem(approval, data={**edited, "amount": 80.0}).use

    assert use.redeemed_at >= waypost.wait(approval).decided_at
    assert (use.result, use.detail, use.matches) == (None, None, None)
    assert code_of(waypost.redeem, approval) == "already_redeemed"
    assert waypost.get(approval).use == use
    last = waypost.events(approval)[-1]
    assert (last.type, last.data) == ("approval.redeemed", {"by": use.by})


def test_a_resent_redemption_succeeds_until_there_is_a_report(world, key):
    client = world.client()
    world.approve(approval := client.register("Refund", key=key))

    def resend():
        return (yield Request("POST", f"approvals/{approval.id}/redeem", body={"by": "same"}))

    assert client.perform(resend())["use"] == client.perform(resend())["use"]
    client.ack(approval, result="done")
    assert code_of(client.perform, resend()) == "already_redeemed"


def test_what_is_withdrawn_or_too_old_cannot_be_redeemed(world, key):
    client = world.client()
    withdrawn = client.cancel(client.register("Refund", key=f"{key}/1"), comment="Paid by hand.")
    old = client.register("Refund", key=f"{key}/2", valid_for=timedelta(milliseconds=50))
    world.approve(old)
    world.outdate(old)

    assert withdrawn.decision.comment == "Paid by hand."
    assert code_of(client.redeem, withdrawn) == "not_approved"
    assert code_of(client.redeem, old) == "no_longer_valid"
    assert [client.get(each).use for each in (withdrawn, old)] == [None, None]


def test_valid_for_is_read_alike_and_the_shorter_wins(world, key):
    client, keys = world.client(), (f"{key}/{n}" for n in count())

    def seconds(valid_for, **fields):
        return client.register("Hi", key=next(keys), valid_for=valid_for, **fields).raw["valid_for"]

    spellings = [5400, "5400", " 90M ", "1h30m", "1.5 hours", "1 hour, 30 minutes", "PT1H30M"]
    assert {seconds(each) for each in spellings} == {5400}
    assert [seconds(each, policy=cast.policy(valid_for="1m")) for each in (30, 90)] == [30, 60]
    assert seconds(None) is None
    for bad in (0, -1, True, "soon", "1 month", "366d"):
        with pytest.raises(Invalid, match="/valid_for"):
            seconds(bad)


DONE, FAILED = {"result": "done"}, {"result": "failed", "detail": "No funds."}
SAME, OTHER = {"executed": DRAFT["data"]}, {"executed": {"amount": 1}}


@pytest.mark.parametrize(
    ("act", "reports", "use", "events", "warnings"),
    [
        ("approve", [{}, DONE | SAME, DONE | SAME, {}], ("done", None, True), 2, 0),
        ("approve", [FAILED, DONE], ("failed", "No funds.", None), 1, 1),
        ("approve", [SAME, FAILED], ("failed", "No funds.", True), 2, 0),
        ("approve", [DONE | SAME, OTHER], ("done", None, False), 2, 0),
        ("approve", [OTHER, DONE | SAME], ("done", None, False), 2, 1),
        ("approve", [{"result": "paid", "detail": "Hm."}], (None, "Hm.", None), 1, 1),
        ("reject", [FAILED, DONE], ("done", "No funds.", None), 2, 0),
    ],
)
def test_the_first_result_stands_but_hides_nothing_unapproved(
    world, key, act, reports, use, events, warnings
):
    client = world.client()
    getattr(world, act)(approval := client.register("Refund", key=key, draft=DRAFT))

    last = [client.ack(approval, **report) for report in reports][-1]

    assert (last.use.result, last.use.detail, last.use.matches) == use
    assert (last.use.redeemed_at, len(last.warnings)) == (None, warnings)
    trail = [each for each in client.events(approval) if each.type == "delivery.acknowledged"]
    assert (len(trail), trail[-1].data["result"]) == (events, use[0])
    refusal = "already_redeemed" if act == "approve" else "not_approved"
    assert code_of(client.redeem, approval) == refusal


def test_numbers_keep_every_digit(world, waypost, key):
    sent = '{"amount": 120.50, "rate": 0.12345678901234567890123, "id": 12345678901234567890123}'
    call = ToolCall("pay", exact.loads(sent))
    world.approve(waypost.perform(permits.ask(call, key, {})))

    permit = waypost.perform(permits.redeem(call, waypost.perform(permits.ask(call, key, {}))))
    waypost.perform(permits.report(permit, "done", executed=permit.call))

    assert exact.dumps(permit.call.arguments) == sent
    assert waypost.get(permit.approval).use.matches is True
