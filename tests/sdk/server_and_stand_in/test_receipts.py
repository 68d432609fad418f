"""Getting a receipt, and checking it as a receiver would."""

from hashlib import sha256

import pytest
from waypost_client import BadReceipt, Conflict, verify_receipt

from tests.sdk.server_and_stand_in.worlds import AMOUNT, DRAFT


def checked(world, approval, receipt, **expected):
    service = approval.raw["service"]
    return verify_receipt(receipt, keys=world.keys, policy="default", service=service, **expected)


def test_a_receipt_allows_only_the_edited_draft(world, waypost, key):
    files, edited = [("a.txt", b"A note.")], {**DRAFT["data"], "amount": 80}
    approval = waypost.register("Refund", key=key, draft=DRAFT, editable=AMOUNT, attachments=files)
    with pytest.raises(Conflict, match="still pending"):
        waypost.receipt(approval)
    world.approve(approval, draft={**DRAFT, "data": edited})
    decision = waypost.wait(approval)

    receipt = waypost.receipt(decision)

    digests = {"a.txt": sha256(b"A note.").hexdigest()}
    verified = checked(world, approval, receipt, data=edited, attachments=digests)
    assert (verified.jti, verified.approval_id) == (decision.decision_id, approval.id)
    assert (verified.approvers, verified.decided_by) == (("reviewer-1",), decision.decided_by)
    assert verified.raw["draft_json"] == (
        f'{{"text":"Sorry.","format":"markdown","data":{{"z":{10**30},"amount":80,"payee":"Müller"}}}}'
    )
    assert waypost.draft_json(approval) is None
    with pytest.raises(BadReceipt, match="not the data"):
        checked(world, approval, receipt, data=DRAFT["data"])


def test_the_receipt_of_an_outdated_approval_has_expired(world, waypost, key):
    approval = waypost.register("Refund", key=key, valid_for=0.01)
    world.approve(approval)
    world.outdate(approval)

    with pytest.raises(BadReceipt, match="expired"):
        checked(world, approval, waypost.receipt(approval), data=None)


def test_a_large_draft_travels_beside_its_receipt(world, waypost, key):
    data = {"2": "é\u2028\0" * 10_000, "1": 1e-07, "amount": 12.5}
    approval = waypost.register("Refund", key=key, draft={"data": data})
    world.approve(approval)

    receipt, draft_json = waypost.receipt(approval), waypost.draft_json(approval)

    assert checked(world, approval, receipt, data=data, draft_json=draft_json).jti
    with pytest.raises(BadReceipt, match="over 64 KB"):
        checked(world, approval, receipt, data=data)
