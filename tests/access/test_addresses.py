"""A policy asks `user:cfo@example.com`, and the address goes to someone else."""

from datetime import timedelta
from importlib import import_module

import pytest
from django.db.migrations.loader import MigrationLoader

from approvals import clock
from approvals.access import addresses, people, shortages, visibility
from approvals.forecasts import forecast
from approvals.models import Approval, Event, Person
from approvals.models.events import SYSTEM
from tests.support import cast

ADDRESS = "cfo@example.com"
ASKS_IT = cast.policy(f"user:{ADDRESS}")
MIGRATION = "0022_first_givers_and_former_addresses"
upgrade = import_module(f"approvals.migrations.{MIGRATION}")


@pytest.fixture(scope="module")
def apps():
    return MigrationLoader(None).project_state(("approvals", MIGRATION)).apps


@pytest.fixture
def first(db):
    return people.add_person("finance-1", ADDRESS)


def give_up_the_address(person):
    person.email = f"{person.username}@example.com"
    people.save_details(person, ["email"], by=SYSTEM)


def pass_on_the_address(person):
    give_up_the_address(person)
    return people.add_person("finance-2", ADDRESS)


def readable(person):
    return {each["id"] for each in cast.api_of(person).get("/approvals").json()["results"]}


def test_what_was_asked_stays_with_the_person_and_new_approvals_follow_the_address(shop, first):
    decided, pending = (shop.register(policy=ASKS_IT) for _ in range(2))
    by_both_names = shop.register(policy=cast.policy(f"user:{ADDRESS}", "user:finance-1"))
    cast.api_of(first).vote(decided)

    second = pass_on_the_address(first)
    later = shop.register(policy=ASKS_IT)

    assert readable(first) == {decided["id"], pending["id"], by_both_names["id"]}
    assert readable(second) == {later["id"]}
    assert cast.api_of(second).vote(pending).status_code == 404
    assert cast.api_of(first).vote(pending).json()["status"] == "approved"


def test_only_what_was_asked_of_a_leaver_is_stuck(shop, first):
    earlier = shop.register(policy=ASKS_IT)
    pass_on_the_address(first)
    shop.register(policy=ASKS_IT)

    people.deactivate(first)

    [(seating, shortage)] = shortages.by_seating().items()
    assert Approval.objects.get(seating=seating).id.hex == earlier["id"]
    assert shortage.deactivated == ["finance-1"]


def test_the_silence_that_approves_is_that_of_the_person_who_was_asked(
    shop, service, named_policy, first
):
    service.grants.create(kind="policy", value="default")
    named_policy("default", ASKS_IT | {"on_deadline": "approve"})
    shop.register()

    give_up_the_address(first)
    assert forecast(Approval.objects.get(), clock.now()).approves

    people.add_person("finance-2", ADDRESS)
    people.deactivate(first)
    assert not forecast(Approval.objects.get(), clock.now()).approves


@pytest.mark.parametrize("is_audited", [True, False])
def test_an_upgrade_returns_approvals_whose_address_changed_hands_before_it(
    apps, shop, first, monkeypatch, is_audited
):
    decided, withdrawn, pending = (shop.register(policy=ASKS_IT) for _ in range(3))
    cast.api_of(first).vote(decided)
    shop.cancel(withdrawn)
    # As the release before did it, or as someone did by hand.
    monkeypatch.setattr(addresses, "release", lambda person: None)
    if not is_audited:
        Person.objects.filter(pk=first.pk).update(email="finance-1@example.com")
    second = pass_on_the_address(first)
    assert Event.objects.filter(type="person.changed").exists() == is_audited
    cast.api_of(second).vote(later := shop.register(policy=ASKS_IT))

    upgrade.return_asks(apps, None)

    known_to_be_theirs = {decided["id"], *[withdrawn["id"]] * is_audited}
    assert readable(first) == known_to_be_theirs
    assert readable(second) == {withdrawn["id"], pending["id"], later["id"]} - known_to_be_theirs


def test_an_upgrade_keeps_a_hand_over_out_of_its_givers_inbox(apps, shop, reviewer_1):
    shop.register()
    Approval.objects.update(assignee=cast.person("reviewer-2", "reviewers"), assigned_by=reviewer_1)

    upgrade.copy_givers(apps, None)

    assert not visibility.waiting_for(reviewer_1, clock.now()).exists()


def test_a_stage_that_opens_again_does_not_ask_the_addresses_new_holder(shop, first, reviewer_1):
    stages = [cast.stage(f"user:{ADDRESS}"), cast.stage("group:reviewers")]
    approval = shop.register(
        policy={"stages": stages}, draft={"data": {"amount": 120}}, editable=True
    )
    cast.api_of(first).vote(approval)
    second = pass_on_the_address(first)

    edited = cast.api_of(reviewer_1).vote(approval, draft={"data": {"amount": 900}})

    assert (edited.status_code, Approval.objects.get().stage) == (200, 1)
    assert readable(second) == set()
    assert visibility.waiting_for(first, clock.now()).exists()


def test_an_upgrade_gives_nobody_a_stage_that_opened_after_they_gave_up_the_address(
    apps, shop, first, reviewer_1, time_machine
):
    stages = [cast.stage("group:reviewers"), cast.stage(f"user:{ADDRESS}")]
    approval = shop.register(policy={"stages": stages})
    time_machine.move_to(clock.now() + timedelta(minutes=1))
    give_up_the_address(first)
    time_machine.shift(timedelta(minutes=1))
    cast.api_of(reviewer_1).vote(approval)

    upgrade.return_asks(apps, None)

    assert readable(first) == set()
