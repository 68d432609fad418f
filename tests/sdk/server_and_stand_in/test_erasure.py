"""Subjects, and what is left after erasure."""

import time

import pytest
from waypost_client import Draft, Erased, Invalid

from tests.sdk.server_and_stand_in.worlds import DRAFT


def test_subjects_are_kept_once_each_and_a_blank_one_is_refused(world, key):
    waypost = world.client()
    spellings = [" Order:1 ", "order:1", "order : 1", "\uff4frder:\u200b1"]

    approval = waypost.register("Refund", key=key, subjects=[*spellings, "team:2"])

    assert (approval.subjects, approval.erased_at) == (("Order:1", "team:2"), None)
    with pytest.raises(Invalid, match="/subjects/1"):
        waypost.register("Refund", key=f"{key}/2", subjects=["order:1", " "])


def test_an_erased_approval_can_be_read_but_not_acted_on(world, key):
    waypost, fields = world.client(), {"key": key, "draft": DRAFT, "subjects": f"customer:{key}"}
    before = waypost.register("Refund", **fields)
    world.approve(before, "For Müller.")
    waypost.redeem(before)
    waypost.ack(before, result="done", detail="Paid to Müller.")
    time.sleep(0.002)  # Times are in milliseconds, and the stand-in can get here within one.
    world.erase(before)

    after = waypost.get(before)

    assert (after.status, after.title, after.subjects) == ("approved", "", ())
    assert (after.erased_at > after.decision.decided_at, after.decision.draft) == (True, Draft())
    assert "Müller" not in str([after.raw, waypost.events(after)])
    assert waypost.ack(after).use.result == "done"
    for act in (waypost.wait, waypost.redeem, waypost.receipt):
        for approval in (before, after):
            with pytest.raises(Erased):
                act(approval)
    with pytest.raises(Erased):
        waypost.ask("Refund", **fields)
