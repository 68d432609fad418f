"""What pages say of a run before it happens."""

from approvals.access import people
from approvals.lifecycle import reassigning
from tests.runs.pages.reading import lines_of
from tests.support import cast
from waypost.flow import Approval, Flow, Loop


def test_the_last_round_says_so_before_request_changes(flows, reviewer, reviewer_1, client):
    review = Approval("review", revisable=True, continue_on=["changes_requested"])
    run = flows.run(Flow("brief", [Loop("refine", [review], max_iterations=2)]))
    client.force_login(reviewer_1)
    [first] = flows.pending(run)
    assert "last round" not in client.get(first["url"]).text

    reviewer.vote(first, "request_changes", comment="Shorter.")

    [last] = flows.pending(flows.settle(run))
    before_the_button, _, _ = client.get(last["url"]).text.partition('id="request-changes"')
    assert "This is the last round (2 of 2)" in before_the_button


def test_a_gate_says_what_its_deadline_will_do(flows, operator, reviewer_1, named_policy):
    named_policy("quiet", {**cast.policy("user:reviewer-1"), "on_deadline": "approve"})
    flows.service.grants.get_or_create(kind="policy", value="quiet")
    run = flows.run(Flow("brief", [Approval("review", policy="quiet")]))
    assert "it is approved automatically" in lines_of(operator.get(run["url"]))[0].text

    people.deactivate(reviewer_1)
    cast.person("lead-9")
    reassigning.add_reviewers(operator.person, flows.pending(run)[0]["id"], "lead-9", "They left.")

    assert "If nobody acts, it expires" in lines_of(operator.get(run["url"]))[0].text
