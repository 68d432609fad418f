import subprocess
import sys

import pytest

from examples.order import order
from examples.research import research
from examples.support import support
from tests.support.printed import block
from waypost.testing import Rehearsal


def test_an_order_ships_or_is_refunded_and_released():
    runs = [Rehearsal(order, {"order": 1, "amount": 5, "address": to}) for to in ("Here", "")]
    for run in runs:
        run.approve("approve")
    outcomes = [(run.status, run.compensated) for run in runs]
    assert outcomes == [("completed", []), ("failed", ["charge", "reserve"])]


def test_research_is_revised_and_then_published_as_the_reviewer_edited_it(flows, reviewer):
    run = flows.run(research, {"topics": ["tea", "milk", "cocoa", "mint"]})
    reviewer.vote(flows.pending(run)[0], "request_changes", comment="Shorter")
    [second] = flows.pending(flows.settle(run))
    assert all(word in second["draft"]["text"] for word in ("mint", "Shorter", "scripted"))

    reviewer.vote(second, draft="Tea.")

    assert flows.settle(run)["state"]["publish"] == "Tea."


def test_a_refund_runs_once_with_the_lowered_amount_and_cannot_be_raised(flows, reviewer, capsys):
    run = flows.run(support, "Order 7 was late. Refund 45 euros.")
    [approval] = flows.pending(run)

    def vote_for(**arguments):
        return reviewer.vote(approval, draft={"data": {"tool": "refund", "arguments": arguments}})

    assert (
        vote_for(order=7, amount=500).status_code == vote_for(order=8, amount=5).status_code == 400
    )
    assert vote_for(order=7, amount=20).status_code == 200
    assert "have refunded €20." in flows.settle(run)["state"]["answer"]
    assert capsys.readouterr().out.count("Shop: refund 20 on order 7") == 1


@pytest.mark.parametrize("page", ["docs/first-flow.md", "README.md"])
def test_the_printed_flow_passes_the_tutorials_test(tmp_path, page):
    (tmp_path / "shop.py").write_text(block("docs/first-flow.md", "def charge"))
    test = block("docs/first-flow.md", "Rehearsal")
    script = f"{test}\n{block(page, 'Flow(')}\ntest_a_rejected_order_is_refunded()"

    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)

    charged, refunded = printed.splitlines()
    assert charged.split()[-1] == refunded.split()[-1]
