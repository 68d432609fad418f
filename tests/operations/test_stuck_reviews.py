import json
from datetime import datetime, timedelta

import pytest
from django.db import connection

from approvals.access import people, shortages
from approvals.lifecycle import deadlines
from approvals.models import Probe
from tests.support import cast
from tests.support.peers import status

HOUR = 3600
SHORT, NEAR = "too_few_reviewers", "about_to_expire"


@pytest.fixture
def lead(db):
    return cast.api_of(cast.person("lead-1", "leads"))


def length_of(approval):
    ends = (datetime.fromisoformat(approval[name]) for name in ("deadline_at", "created_at"))
    return next(ends) - next(ends)


def test_approvals_whose_reviewer_left_get_another(operator, work, shop, reviewer_1, lead):
    stranded = [shop.register() for _ in range(3)]
    shop.register(policy=cast.policy("group:reviewers", "group:leads"))
    people.deactivate(reviewer_1)
    assert set(operator.sees()[SHORT]) == {each["id"] for each in stranded}
    assert "1 more approval from the reviewers group, and nobody can" in operator.reads(SHORT)

    operator.presses(SHORT, "Add reviewers", to=" Group:Leads ")

    assert operator.sees() == {}
    assert [lead.vote(each).json()["status"] for each in stranded] == ["approved"] * 3


def test_mending_one_leaves_its_twin_listed(operator, work, shop, reviewer_1, lead):
    one, twin = shop.register(), shop.register()
    people.deactivate(reviewer_1)

    operator.confirms(operator.opens(SHORT, "Add reviewers", row=one["id"]), to="lead-1")

    assert operator.sees() == {SHORT: [twin["id"]]}


def test_a_quorum_is_out_of_reach_only_where_the_requester_is_one_of_it(operator, work, shop):
    leaver, _ = cast.person("reviewer-2", "reviewers"), cast.person("reviewer-3", "reviewers")
    policy = {"stages": [{"reviewers": ["group:reviewers"], "quorum": 2}]}
    shop.register(policy=policy, requested_by="someone@example.com")
    own = shop.register(policy=policy, requested_by="Reviewer-3@example.com")
    leaver.groups.clear()

    assert operator.sees() == {SHORT: [own["id"]]}
    assert "needs 2 more approvals from the reviewers group, and only 1" in operator.reads(SHORT)


def test_a_vote_spent_in_an_earlier_stage_strands_the_later_one_until_it_is_cancelled(
    operator, work, shop, reviewer, receiver
):
    both = cast.api_of(cast.person("lead-1", "leads", "reviewers"))
    policy = {"stages": [{"reviewers": ["group:reviewers"]}, {"reviewers": ["group:leads"]}]}
    stranded = shop.register(policy=policy, target=receiver.target)
    reviewer.vote(shop.register(policy=policy))
    both.vote(stranded)
    assert operator.sees() == {SHORT: [stranded["id"]]}

    operator.presses(SHORT, "Cancel the approval")
    work()

    [decision] = [json.loads(request.body) for request in receiver.requests]
    assert (decision["approved"], decision["outcome"]) == (False, "cancelled")
    assert (decision["decided_by"]["id"], decision["comment"]) == (
        "operator-1",
        "Mended the cause.",
    )
    assert "Cancelled by operator-1" in operator.get(stranded["url"]).text
    assert operator.sees() == {}


@pytest.mark.parametrize(
    ("to", "refusal"),
    [
        ("operator-1", "would give you a vote"),
        ("nobody", "Nobody has the username or email nobody."),
        ("Reviewers", "write group:reviewers"),
        ("group:nobody", "There is no group nobody."),
        ("reviewer-1", "has been deactivated"),
    ],
)
def test_a_refused_reviewer_is_explained_and_the_typing_kept(
    operator, work, shop, reviewer_1, to, refusal
):
    approval = shop.register()
    people.deactivate(reviewer_1)

    page = operator.confirms(operator.opens(SHORT, "Add reviewers"), "A long story.", to=to)

    assert page.status_code == 400
    assert refusal in page.text
    assert "A long story." in page.text
    assert operator.sees() == {SHORT: [approval["id"]]}


def test_a_silent_last_level_is_listed_near_the_deadline_and_extended_once(
    operator, work, shop, lead
):
    approval = shop.register(policy=cast.policy(escalation=[("1h", "group:leads")], deadline="5h"))
    shop.register(policy=cast.policy(escalation=[("290m", "group:leads")], deadline="5h"))
    work(4 * HOUR - 1)
    assert operator.sees() == {}
    work(1)
    assert operator.sees() == {NEAR: [approval["id"]]}

    operator.presses(NEAR, "Extend", time="61 Minutes")
    work(HOUR + 1)

    assert length_of(shop.read(approval)) == timedelta(hours=5, minutes=1)
    [event] = [each for each in shop.events(approval) if each["type"] == "approval.extended"]
    assert (event["actor"]["id"], event["data"]["from"]) == ("operator-1", approval["deadline_at"])
    assert "extended the deadline by 1 minute" in operator.get(approval["url"]).text
    assert lead.vote(approval).json()["status"] == "approved"


def test_silence_that_approves_is_healthy(operator, work, shop, service, named_policy):
    named_policy("quiet", cast.policy(deadline="1h", on_deadline="approve"))
    service.grants.create(kind="policy", value="quiet")
    shop.register()
    work(HOUR - 60)

    assert operator.sees() == {}


def test_an_extension_stops_short_of_the_workflow_s_own_wait(operator, work, shop, google):
    target = {"type": "cloud_workflows", "url": google.create_callback().url, "await_timeout": "2h"}
    approval = shop.register(target=target, deadline="1h")
    work(HOUR - 60)
    operator.presses(NEAR, "Extend", time="3d")
    assert length_of(shop.read(approval)) == timedelta(minutes=119)

    work(HOUR - 60)

    assert "waits no longer than the present deadline" in operator.reads(NEAR)
    assert "Extend…" not in operator.reads(NEAR)
    assert length_of(shop.read(approval)) == timedelta(minutes=119)


@pytest.mark.parametrize(
    ("typed", "message"), [("4", "Give it a unit"), ("soon", "not a duration")]
)
def test_an_unclear_extension_gets_a_message(operator, work, shop, typed, message):
    approval = shop.register(deadline="1h")
    work(HOUR - 60)

    assert message in operator.confirms(operator.opens(NEAR, "Extend"), time=typed).text
    assert shop.read(approval)["deadline_at"] == approval["deadline_at"]


@pytest.fixture
def parked(work, shop, google):
    def park():
        callback = google.create_callback()
        return shop.register(target={"type": "cloud_workflows", "url": callback.url}), callback

    return park


@pytest.mark.parametrize("state", ["SUCCEEDED", "FAILED", "CANCELLED"])
def test_an_approval_whose_execution_has_ended_is_cancelled(operator, work, shop, parked, state):
    approval, callback = parked()
    work(60)
    assert shop.read(approval)["status"] == "pending"
    callback.execution_has_ended, callback.final_state = True, state
    work(60)

    after = shop.read(approval)
    assert (after["status"], after["delivery"]["status"]) == ("cancelled", "skipped")
    assert after["decision"]["decided_by"]["type"] == "system"
    assert state.lower() in after["decision"]["comment"]
    assert (operator.sees(), operator.sees("noted")) == ({}, {"execution_ended": [approval["id"]]})


@pytest.mark.parametrize("answer", [200, 302, 401, 403, 404, 500, "UNAVAILABLE"])
def test_no_doubtful_answer_to_a_probe_cancels_anything(work, shop, parked, google, answer):
    approval, callback = parked()
    callback.execution_has_ended, callback.final_state = True, answer
    google.faults += [status(answer)] if isinstance(answer, int) else []
    work(60)

    assert len(google.requests_to("/executions/")) == 1
    assert shop.read(approval)["status"] == "pending"


def test_probes_keep_to_their_rate_and_end_with_the_approval(work, reviewer, parked, google):
    approvals = [parked()[0] for _ in range(5)]
    for seconds in (60, 1, 1):
        work(seconds)
    assert len(google.requests_to("/executions/")) == 3

    for approval in approvals:
        reviewer.vote(approval)
    assert not Probe.objects.exists()


def test_a_project_that_is_no_longer_granted_is_not_probed(work, service, parked, google):
    parked()
    service.grants.all().delete()
    work(60)

    assert google.requests == []


@pytest.mark.parametrize(("is_added", "ending"), [(True, "expired"), (False, "approved")])
def test_only_the_silence_of_those_whom_the_policy_asked_approves(
    operator, work, shop, service, named_policy, reviewer_1, lead, is_added, ending
):
    escalation = [] if is_added else [("1m", "group:leads")]
    named_policy(
        "default", cast.policy(deadline="3m", on_deadline="approve", escalation=escalation)
    )
    service.grants.create(kind="policy", value="default")
    approval = shop.register()
    people.deactivate(reviewer_1)
    work(60)
    work(60)
    if is_added:
        operator.presses(SHORT, "Add reviewers", to="lead-1")

    work(60)

    assert shop.read(approval)["status"] == ending


def test_an_early_vote_does_not_hide_a_silence_and_adding_someone_ends_it(
    operator, work, shop, reviewer, lead
):
    cast.person("reviewer-2", "reviewers")
    policy = {"stages": [{"reviewers": ["group:reviewers"], "quorum": 2}], "deadline": "24h"}
    approval = shop.register(policy=policy)
    work(60)
    reviewer.vote(approval)
    work(23 * HOUR)
    assert operator.sees() == {NEAR: [approval["id"]]}

    operator.presses(NEAR, "Add reviewers", to="lead-1")

    assert operator.sees() == {}


def test_an_extension_counts_from_no_later_than_now(operator, work, shop):
    approval = shop.register(deadline="1h")
    work(3300)

    operator.confirms(operator.opens(NEAR, "Extend"), opened_at="9999-12-31T12:00Z", time="1h")

    assert length_of(shop.read(approval)) == timedelta(minutes=115)


def test_the_panel_says_when_it_has_not_checked_every_approval(operator, shop, monkeypatch):
    monkeypatch.setattr(shortages, "MOST_SEATINGS", 2)
    for hours in (1, 2):
        shop.register(policy=cast.policy(deadline=f"{hours}h"))
    assert operator.sees("noted") == {}

    shop.register(policy=cast.policy(deadline="3h"))

    assert list(operator.sees("noted")) == ["not_all_checked"]


@pytest.mark.sqlite
def test_each_hop_between_seatings_reads_their_index(shop):
    """Left to choose, SQLite took another, and read every pending approval for each seating."""
    with connection.cursor() as cursor:
        cursor.execute(f"EXPLAIN QUERY PLAN {shortages._ONE_OF_EACH}", [1])
        assert str(cursor.fetchall()).count("approval_by_seating") == 3


def test_a_deadline_that_waypost_keeps_failing_at_is_listed(operator, work, shop, monkeypatch):
    approval = shop.register(deadline="1m")
    with monkeypatch.context() as broken:
        broken.setattr(deadlines, "end", None)
        for _ in range(6):
            work(60)
    assert operator.sees() == {"work_failing": [approval["id"]]}

    work(60)

    assert (operator.sees(), shop.read(approval)["status"]) == ({}, "expired")


def test_an_extension_that_would_shorten_it_says_so(operator, work, shop):
    shop.register(deadline="10h")
    work(9 * HOUR)

    assert "already later" in operator.confirms(operator.opens(NEAR, "Extend"), time="30m").text


def test_an_operator_is_not_offered_to_add_reviewers_to_their_own_request(
    operator, work, shop, reviewer_1, lead
):
    own = shop.register(requested_by="operator-1")
    people.deactivate(reviewer_1)

    assert "Add reviewers is not possible. You requested this" in operator.reads(SHORT)
    assert "Add reviewers…" not in operator.reads(SHORT)
    query = {"cause": SHORT, "fix": "add_reviewers", "row": own["id"]}
    assert 'name="reason"' not in operator.get("/admin/stuck/mend/", query).text


def test_approvals_with_one_title_are_told_apart_by_their_keys(operator, work, shop, reviewer_1):
    for key in ("order-1", "order-2"):
        shop.register(title="Refund", key=key)
    people.deactivate(reviewer_1)

    for text in (operator.reads(SHORT), operator.opens(SHORT, "Cancel the approval").text):
        assert "order-1" in text
        assert "order-2" in text


def test_a_fix_is_offered_if_only_rows_that_are_not_shown_can_take_it(
    operator, work, shop, reviewer_1, lead, monkeypatch
):
    monkeypatch.setattr("waypost.operations.stuck.panel._MOST_ROWS", 1)
    own = shop.register(requested_by="operator-1")
    work(1)
    shop.register()
    people.deactivate(reviewer_1)

    operator.confirms(operator.opens(SHORT, "Add reviewers", all="policy default"), to="lead-1")

    assert operator.sees() == {SHORT: [own["id"]]}
