import pytest

from approvals import models
from approvals.delivery.kinds import warning_about_changes
from waypost.flow import Approval, Flow, Loop


def review(continue_on=("changes_requested",)):
    return Approval("review", revisable=True, continue_on=continue_on)


def loop(name, step, rounds, **options):
    def is_approved(ctx):
        return ctx.state["review"]["approved"]

    return Loop(name, [step], max_iterations=rounds, until=is_approved, **options)


@pytest.mark.parametrize(
    ("step", "rounds", "warning", "ending"),
    [
        (loop("refine", review(), 2), 2, "the run fails", "failed"),
        (loop("refine", review(), 2, on_ceiling="continue"), 2, "goes on without", "completed"),
        (loop("outer", loop("inner", review(), 1), 2), 1, "the run fails", "failed"),
        (
            loop("outer", loop("inner", review(), 2, on_ceiling="continue"), 2),
            4,
            "the run fails",
            "failed",
        ),
        (loop("refine", review(continue_on=[]), 2), 1, "as if you had rejected", "rejected"),
    ],
)
def test_only_the_round_that_has_no_next_warns_and_the_run_ends_as_it_says(
    flows, reviewer, step, rounds, warning, ending
):
    run, warnings = flows.run(Flow("rounds", [step])), []
    while pending := flows.pending(run):
        warnings.append(warning_about_changes(models.Approval.objects.get(pk=pending[0]["id"])))
        reviewer.vote(pending[0], "request_changes", comment="Shorter.")
        run = flows.settle(run)

    assert warnings[:-1] == [None] * (rounds - 1)
    assert (warning in warnings[-1], run["status"]) == (True, ending)
