import json
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from uuid import uuid4

from tests.support.cast import policy
from tests.support.waiting import until


def at_once(*calls):
    start = threading.Barrier(len(calls))

    def run(call):
        start.wait()
        return call()

    with ThreadPoolExecutor(len(calls)) as pool:
        return list(pool.map(run, calls))


def types_of(site, approval):
    return [event["type"] for event in site.shop.events(approval)]


def test_twenty_registrations_at_once_and_one_after_the_decision_make_one_approval(site):
    register = partial(site.shop.try_register, key=uuid4().hex)

    responses = at_once(*[register] * 20)
    site.reviewer.vote(approval := responses[0].json())
    late = register()

    assert sorted(response.status_code for response in responses) == [200] * 19 + [201]
    assert {response.json()["id"] for response in [*responses, late]} == {approval["id"]}
    assert (late.status_code, late.json()["status"]) == (200, "approved")
    assert types_of(site, approval).count("approval.registered") == 1


def test_of_twenty_attempts_at_once_one_may_act_and_every_report_is_answered(site):
    for _ in range(5):
        site.reviewer.vote(approval := site.shop.register())

        attempts = at_once(*[partial(site.shop.redeem, approval)] * 20)
        reports = at_once(*[partial(site.shop.ack, approval, result="done")] * 5)

        assert sorted(each.status_code for each in attempts) == [200] + [409] * 19
        assert [each.status_code for each in reports] == [200] * 5
        assert types_of(site, approval)[3:] == ["approval.redeemed", "delivery.acknowledged"]


def test_opposite_votes_and_double_clicks_make_one_decision_and_one_delivery(site):
    for _ in range(10):
        callback = site.google.create_callback()
        approval = site.shop.register(
            policy=policy("group:reviewers", "group:leads"),
            target={"type": "cloud_workflows", "url": callback.url},
        )
        yes = partial(site.reviewer.vote, approval, "approve")
        no = partial(site.lead.vote, approval, "reject")

        responses = at_once(yes, yes, no, no)

        decision = site.google.decision_at(callback)
        winners, losers = responses[:2], responses[2:]
        if not decision["approved"]:
            winners, losers = losers, winners
        assert [winner.json()["decision"] for winner in winners] == [decision] * 2
        assert [loser.json()["code"] for loser in losers] == ["already_ended"] * 2
        assert decision["decided_by"]["id"] in losers[0].json()["detail"]
        until(lambda approval=approval: "delivery.delivered" in types_of(site, approval))
        assert [json.loads(request.body) for request in callback.accepted] == [decision]
        assert types_of(site, approval).count("approval.decided") == 1


def test_a_vote_a_cancellation_and_a_deadline_agree_on_one_ending(site):
    for milliseconds in range(5, 80, 5):
        approval = site.shop.register(deadline=milliseconds / 1000)

        vote, cancel = at_once(
            partial(site.reviewer.vote, approval), partial(site.shop.cancel, approval)
        )

        ended = site.shop.read(approval)
        assert cancel.json()["decision"] == ended["decision"]
        assert vote.status_code == (200 if ended["status"] == "approved" else 409)
        assert (ended["status"] == "expired") == (
            ended["decision"]["decided_at"] >= ended["deadline_at"]
        )
        assert types_of(site, approval).count("approval.decided") == 1


def test_two_approvals_at_once_meet_a_quorum_of_two_exactly_once(site):
    rules = {"stages": [{"reviewers": ["group:reviewers", "group:leads"], "quorum": 2}]}
    for _ in range(10):
        approval = site.shop.register(policy=rules)

        responses = at_once(
            *[partial(api.vote, approval) for api in [site.reviewer, site.lead] * 2]
        )

        assert [response.status_code for response in responses] == [200] * 4
        assert len(site.shop.read(approval)["decision"]["approvers"]) == 2
        assert types_of(site, approval).count("approval.decided") == 1


def test_an_edit_and_an_approval_at_once_never_approve_an_unseen_draft(site):
    rules = {"stages": [{"reviewers": ["group:reviewers", "group:leads"], "quorum": 2}]}
    for _ in range(10):
        approval = site.shop.register(policy=rules, draft="a", editable=True)

        at_once(partial(site.reviewer.vote, approval), partial(site.lead.vote, approval, draft="b"))

        after = site.shop.read(approval)
        counted = [vote["actor"]["id"] for vote in after["votes"] if not vote["voided"]]
        assert (after["status"], counted) == ("pending", ["lead-1"])
