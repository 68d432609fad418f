"""Answering a spot check."""

from uuid import UUID

from approvals import clock
from approvals.access.visibility import Reach
from approvals.lifecycle import spot_checks
from tests.support.rules import small


def test_a_check_waits_for_a_reviewer_until_they_answer(refunds, reviewer_1):
    refunds.save(small(sample="100%", pause_after=1))
    id = UUID(refunds.register()["id"])
    [waiting] = Reach.of(reviewer_1, clock.now()).to_check()
    assert spot_checks.why_not(reviewer_1, waiting, clock.now()) is None

    checked = spot_checks.answer(reviewer_1, id, {"agree": False})

    assert spot_checks.why_not(reviewer_1, checked, clock.now()).code == "already_checked"
    assert not Reach.of(reviewer_1, clock.now()).to_check()
