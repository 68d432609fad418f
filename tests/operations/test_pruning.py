import json
from datetime import timedelta

import pytest
from django.urls import reverse

from approvals import clock
from approvals.lifecycle import uses
from approvals.lifecycle.retrying import mark_handled
from approvals.models import Approval, Event, Service, Spend, SpotCheck, Use
from approvals.work.drainer import Drainer
from runs.models import Run, StoredCheckpoint
from tests.support import cast
from tests.support.api import refusal
from tests.support.peers import status
from tests.support.rules import small
from tests.support.waiting import until
from waypost.environment import pruning_age
from waypost.flow import Approval as Gate
from waypost.flow import Fatal, Flow, Signal, Step
from waypost.operations import pruning
from waypost.operations.metrics.counting import Counting

YEAR = "365d"


@pytest.fixture
def prune(work, time_machine):
    def prune(days_later=31, older_than=30):
        time_machine.shift(timedelta(days=days_later))
        Drainer(Counting()).drain()
        return pruning.prune(clock.now() - timedelta(days=older_than))

    return prune


def keys():
    return set(Approval.objects.values_list("key", flat=True))


def test_a_pruned_key_and_id_answer_410_and_start_nothing(prune, shop, reviewer, service):
    approval = shop.register(key="order-1", deadline="2030-01-08T00:00:00Z")
    reviewer.vote(approval)
    other = cast.api_of(Service.objects.create(name="other"))

    assert prune()["approvals"] == 1

    assert not Event.objects.filter(type__startswith="approval.").exists()
    for deadline in ("2030-01-08T00:00:00Z", "1h"):
        assert refusal(shop.try_register(key="order-1", deadline=deadline)) == (410, "pruned")
    for call in (shop.ack, shop.cancel, lambda each: shop.get(f"/approvals/{each['id']}")):
        assert refusal(call(approval)) == (410, "pruned")
    assert keys() == set()
    assert refusal(other.ack(approval)) == (404, "not_found")
    assert other.try_register(key="order-1").status_code == 201


def test_only_what_is_old_and_finished_goes(
    prune, work, shop, reviewer, reviewer_1, receiver, time_machine
):
    def decide(key, *faults):
        receiver.faults += faults
        approval = reviewer.vote(shop.register(key=key, target=receiver.target)).json()
        work()
        return approval

    shop.register(key="pending", deadline=YEAR)
    decide("delivered")
    decide("dead", status(410))
    mark_handled(reviewer_1, decide("handled", status(410))["id"], "Done by hand.")
    Service.objects.update(acknowledges=True)
    decide("unacknowledged")
    shop.ack(decide("acknowledged"))
    decide("failing", status(503))
    time_machine.shift(timedelta(days=2))
    shop.cancel(shop.register(key="young"))

    prune(days_later=29)

    assert keys() == {"pending", "dead", "unacknowledged", "failing", "young"}


def test_an_approval_stays_while_it_can_be_redeemed_awaits_a_report_or_needs_an_operator(
    prune, shop, reviewer, reviewer_1, time_machine
):
    def decide(key, action="approve", **fields):
        return reviewer.vote(shop.register(key=key, **fields), action).json()

    decide("redeemable", valid_for="40d")
    decide("lapsed", valid_for="1h")
    decide("unlimited")
    decide("rejected", "reject", valid_for="40d")
    shop.redeem(decide("used", valid_for="40d"))
    unapproved, late = decide("unapproved"), decide("under way")
    shop.ack(unapproved, executed={"amount": 1})
    time_machine.shift(timedelta(days=30))
    shop.redeem(late)

    prune(days_later=1)
    assert keys() == {"redeemable", "unapproved", "under way"}

    uses.mark_handled(reviewer_1, unapproved["id"], "Paid back.")
    shop.ack(late, result="done")
    prune(days_later=10)
    assert (keys(), Use.objects.count()) == (set(), 0)


def test_earlier_rounds_stay_for_as_long_as_the_last(prune, shop):
    last = None
    for number in range(3):
        last = shop.register(key=f"round-{number}", revises=last and last["id"], deadline=YEAR)
        if number < 2:
            shop.cancel(last)
    assert prune()["approvals"] == 0

    shop.cancel(last)
    assert (prune()["approvals"], keys()) == (3, set())


def test_a_batch_of_kept_rows_hides_nothing_behind_it(
    prune, work, shop, reviewer, receiver, monkeypatch
):
    monkeypatch.setattr(pruning, "_BATCH", 2)
    for number in range(7):
        reviewer.vote(shop.register(target=receiver.target if number % 2 else None))

    assert (prune()["approvals"], len(keys())) == (4, 3)


def test_a_run_takes_its_approvals_and_artifacts_with_it_once_it_has_ended(
    flows, prune, reviewer, settings, tmp_path
):
    settings.MEDIA_ROOT = tmp_path
    save = Step("save", lambda ctx: ctx.save_artifact("report", "text"))
    flows.deploy(Flow("order", [save, Gate("review"), Signal("go")]))
    body = {"flow": "order", "key": "k"}
    run = flows.settle(flows.api.post("/runs", body).json())
    reviewer.vote(flows.pending(run)[0])
    flows.settle(run)
    assert prune().total() == 0

    flows.signal(run, "go")
    assert prune() == {"runs": 1, "approvals": 1}

    assert refusal(flows.api.post("/runs", body)) == (410, "pruned")
    assert refusal(flows.api.get(f"/runs/{run['id']}")) == (410, "pruned")
    assert (StoredCheckpoint.objects.count(), list(tmp_path.iterdir())) == (0, [])
    assert flows.api.try_register(key="k").status_code == 201


def test_a_run_that_is_left_partly_done_stays(flows, prune):
    def fail(ctx):
        raise Fatal("No.")

    flows.run(Flow("pay", [Step("pay", print, irreversible=True), Step("mail", fail)]))

    assert (prune().total(), Run.objects.get().status) == (0, "failed")


def test_the_setting_turns_it_on_and_a_step_call_is_refused_too(stopped_site):
    site, installation = stopped_site, stopped_site.installation
    (installation.folder / "shop.py").write_text(
        "from google.adk.agents import LlmAgent\n"
        "from waypost.flow import Endpoint\n"
        "from waypost_client.adk.scripted import ScriptedModel\n"
        "draft = Endpoint('draft', LlmAgent(name='writer', model=ScriptedModel(lambda _: 'Hi')))"
    )
    site.grant(endpoint=["draft"])
    installation.environment["WAYPOST_FLOWS"] = "shop"
    installation.start()
    body = json.dumps({"executionId": "e", "step": "s", "input": "Hello"}).encode()
    call = lambda: site.shop.send("POST", "/../../steps/draft", body)  # noqa: E731
    assert call().json()["text"] == "Hi"
    installation.kill()
    ageing = "Run.objects.update(ended_at=Run.objects.get().ended_at.replace(year=2020, day=1))"
    installation.run("shell", "--command", f"{ageing}; Run.objects.update(uncounted=None)")

    installation.environment["WAYPOST_PRUNE_AFTER"] = " 90 Days"
    installation.start()

    until(lambda: call().status_code == 410)


@pytest.mark.parametrize("typed", ["90", "1h", "0", "3 months", "forever"])
def test_an_age_that_is_short_or_unclear_stops_start_up(typed):
    with pytest.raises(ValueError, match=typed):
        pruning_age(typed)


def test_a_service_s_own_run_is_kept_whole_while_it_waits(prune, shop, reviewer):
    for run in ("waiting", "done"):
        reviewer.vote(shop.register(key=f"{run}/1", run=run))
    second = shop.register(key="waiting/2", run="waiting", deadline=YEAR)

    prune()
    assert keys() == {"waiting/1", "waiting/2"}

    reviewer.vote(second)
    prune()
    assert keys() == set()


def test_an_operator_who_looks_for_it_learns_when_it_was_pruned(prune, operator, shop, reviewer):
    reviewer.vote(approval := shop.register(key="order-1"))
    prune()
    operator.force_login(operator.person)

    for address in (f"/runs/{approval['id']}", f"{reverse('find_run')}?q=order-1"):
        assert "It was pruned on 7 Feb 2030" in operator.get(address, follow=True).text


def test_a_decision_stays_while_its_spot_check_waits(prune, refunds, reviewer):
    refunds.save(small())
    refunds.register(key="never sampled")
    refunds.save(small(sample="100%"))
    refunds.register(key="waiting")
    reviewer.check(refunds.register(key="answered"), True)

    prune(days_later=2, older_than=1)
    assert keys() == {"waiting"}

    prune(days_later=5, older_than=1)
    assert (keys(), SpotCheck.objects.count()) == (set(), 0)


def test_pruning_does_not_show_a_service_which_decisions_were_drawn(prune, refunds):
    refunds.save(small(sample="50%"))
    for _ in range(30):
        refunds.register()

    assert prune(days_later=2, older_than=1)["approvals"] == 0
    assert prune(days_later=5, older_than=1)["approvals"] == 30


def test_pruning_refills_no_budget(prune, refunds):
    refunds.save(small(budgets=[{"per": YEAR, "count": 2}]))
    refunds.register()
    prune(days_later=200)
    refunds.register()

    prune(days_later=164)

    assert keys() == set()
    assert refunds.register()["status"] == "pending"


def test_counting_a_budget_again_keeps_what_pruned_approvals_spent(prune, refunds):
    daily = {"per": "1d", "sum": "/data/amount", "total": 25}
    refunds.save(small(sample="100%"))
    refunds.register(1, key="never counted")
    prune(days_later=2, older_than=1)
    refunds.save(small(budgets=daily))
    refunds.register(20)
    prune(days_later=2, older_than=1)
    assert keys() == {"never counted"}

    refunds.save(small(budgets=daily | {"per": "7d"}))

    assert [refunds.register(each)["status"] for each in (6, 4)] == ["pending", "approved"]


def test_what_was_spent_goes_once_no_budget_can_reach_it(prune, refunds, monkeypatch):
    monkeypatch.setattr(pruning, "_BATCH", 2)
    refunds.save(small(budgets=[{"per": YEAR, "count": 6}]))
    for _ in range(5):
        refunds.register()
    prune(days_later=200)
    refunds.register()

    prune(days_later=166)

    assert Spend.objects.count() == 1
    assert [refunds.register()["status"] for _ in range(6)] == [*["approved"] * 5, "pending"]
