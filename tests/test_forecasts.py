"""What is predicted for a deadline is what the deadline then does."""

from datetime import timedelta
from uuid import UUID

import pytest
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext
from hypothesis import example, given
from hypothesis import strategies as st

from approvals import clock
from approvals.forecasts import FIELDS, forecast, forecasts
from approvals.models import Approval, File, GrantKind, Heartbeat, Person
from approvals.uptime import failed_votes
from approvals.uptime.spans import Recorder
from tests.pages.reading import part, path, signed_in
from tests.support import cast
from tests.support.seeded import seeded

GROUPS = {
    "support-1": ["support"],
    "both-1": ["support", "finance"],
    "finance-1": ["finance"],
    "lead-1": ["leads"],
    "outsider": [],
}
DEADLINE = 240


@pytest.fixture(autouse=True)
def nothing_remembered(monkeypatch):
    monkeypatch.setattr(failed_votes, "_unstored", {})


@pytest.fixture
def register(shop, service, named_policy, time_machine):
    time_machine.move_to("2030-01-01T00:00:00Z", tick=False)
    service.grants.create(kind=GrantKind.POLICY, value="quiet")

    def register(rules=(), **fields):
        quiet = cast.policy(deadline=DEADLINE, on_deadline="approve")
        named_policy("quiet", quiet | dict(rules))
        return shop.register(policy="quiet", **fields)

    return register


@pytest.fixture
def operator(db):
    return cast.person("operator-1", role="operator", password=None)


def add(operator, approval, username):
    return cast.api_of(operator).post(f"/approvals/{approval['id']}/reassign", {"to": username})


def promised(person, approval):
    return part(signed_in(person).get(path(approval)), "standing")


def test_someone_whom_an_operator_added_does_not_make_the_page_promise_an_approval(
    register, reviewer_1, operator
):
    approval, added = register(), cast.person("support-1", password=None)
    assert "this is approved automatically" in promised(operator, approval)

    Person.objects.filter(pk=reviewer_1.pk).update(is_active=False)
    assert add(operator, approval, "support-1").status_code == 200

    said = promised(added, approval)
    assert "this expires" in said
    assert "but nobody whom the policy itself asks can still vote." in said


@pytest.mark.parametrize("is_stored", [False, True])
def test_after_a_vote_that_waypost_failed_the_page_says_that_it_expires(
    register, reviewer_1, is_stored
):
    approval, other = register(), register()

    failed_votes.note([UUID(approval["id"])])
    if is_stored:
        failed_votes.store()

    said = promised(reviewer_1, approval)
    assert "this expires" in said
    assert "somebody sent a vote that Waypost failed to record." in said
    assert "this is approved automatically" in promised(reviewer_1, other)


def test_an_outage_near_the_deadline_is_told_before_the_deadline(
    register, reviewer_1, time_machine
):
    approval, server = register(), Recorder()
    server.beat()
    time_machine.shift(40)
    server.beat()

    assert "could not take votes for 40 seconds" in promised(reviewer_1, approval)


@pytest.mark.parametrize("count", [1, 6])
def test_forecasts_take_the_same_queries_however_many_approvals(register, time_machine, count):
    for n in range(count):
        cast.person(f"finance-{n}", f"team-{n}", password=None)
        register({"stages": [cast.stage(f"group:team-{n}"), cast.stage("group:reviewers")]})
    time_machine.shift(DEADLINE)
    rows = list(Approval.objects.only(*FIELDS))

    with CaptureQueriesContext(connection) as queries:
        found = forecasts(rows, clock.now())

    assert (len(found), len(queries)) == (count, 5)


def test_a_policy_that_never_approves_by_silence_is_forecast_without_a_query(
    register, django_assert_num_queries
):
    register({"on_deadline": "cancel"})
    row = Approval.objects.only(*FIELDS).get()

    with django_assert_num_queries(0):
        assert forecast(row, clock.now()).phrase == "is cancelled"


names = st.sampled_from(list(GROUPS))
stages = st.builds(
    lambda group, after: cast.stage(
        group, escalation=[{"after": after, "to": ["group:leads"]}] if after else []
    ),
    st.sampled_from(["group:support", "group:finance", "user:finance-1"]),
    st.sampled_from([None, 60, 200, 300]),
)
policies = st.fixed_dictionaries(
    {
        "stages": st.tuples(st.just(cast.stage("group:support")), stages).map(list)
        | st.lists(stages, min_size=1, max_size=1),
        "on_deadline": st.sampled_from(["approve", "approve", "reject", "cancel"]),
    }
)
happenings = st.lists(
    st.tuples(st.sampled_from(["votes", "leaves", "is added", "is away", "waits"]), names)
    | st.tuples(st.just("is emptied"), st.sampled_from(["support", "finance", "leads"]))
    | st.tuples(st.sampled_from(["votes", "fails"]), st.just("support-1")),
    max_size=6,
)


def test_whatever_has_happened_the_deadline_does_what_was_predicted(
    register, shop, operator, drain, time_machine
):
    people = {name: cast.person(name, *groups, password=None) for name, groups in GROUPS.items()}
    apis = {name: cast.api_of(person) for name, person in people.items()}
    seen = set()

    def wait(seconds):
        time_machine.shift(seconds)
        Heartbeat.objects.all().delete()
        drain()

    def happen(what, name, approval):
        if what == "votes":
            apis[name].vote(approval)
        elif what == "leaves":
            Person.objects.filter(username=name).update(is_active=False)
        elif what == "is emptied":
            Person.objects.filter(groups__name=name).update(is_active=False)
        elif what == "is added":
            add(operator, approval, name)
        elif what == "is away" and name != "outsider":
            now = clock.now()
            until = now + timedelta(seconds=100)
            people[name].absences.create(delegate=people["outsider"], starts_at=now, ends_at=until)
        elif what == "fails":
            failed_votes.note([UUID(approval["id"])])
        elif what == "waits":
            wait(35)

    escalating = cast.policy("group:support", escalation=[(200, "group:leads")])

    @seeded(60)
    @example(escalating, None, [("is emptied", "support")])
    @example(escalating, "lead-1", [("is emptied", "support"), ("is added", "outsider")])
    @given(policies, st.sampled_from([None, "lead-1"]), happenings)
    def check(rules, requester, steps):
        with transaction.atomic():
            approval = register(rules, requested_by=requester)
            for what, name in steps:
                happen(what, name, approval)
            row = Approval.objects.get()
            if row.is_pending:
                predicted = forecast(row, clock.now())
                while row.is_pending:
                    wait(max(row.due_at - clock.now(), timedelta(0)))
                    row = Approval.objects.get()
                obstacle = predicted.obstacle.afterwards if predicted.obstacle else ""
                assert row.status == predicted.outcome
                assert obstacle in (row.decision["comment"] or "")
                seen.add((row.status, obstacle.partition(" ")[0]))
            transaction.set_rollback(True)

    check()

    reasons = {("expired", word) for word in ("somebody", "it", "nobody", "")}
    assert seen == {("approved", ""), ("cancelled", ""), *reasons}


@pytest.mark.parametrize("trouble", ["missing_since", "failing_since", None])
def test_silence_approves_nothing_whose_file_cannot_be_opened(
    register, shop, reviewer_1, time_machine, drain, trouble
):
    approval = register(attachments=[shop.upload("a")["id"], shop.upload("b")["id"]])
    if trouble:
        File.objects.filter(name="b").update(**{trouble: clock.now()})
    said = promised(reviewer_1, approval)

    time_machine.shift(DEADLINE + 1)
    drain()

    decision = shop.read(approval)["decision"]
    assert decision["outcome"] == ("expired" if trouble else "approved")
    assert ("attachments cannot be opened" in said) == bool(trouble)
    assert ("attachments could not be opened" in decision["comment"]) == bool(trouble)
