"""Reviewers who claim at the same moment, each on a connection of their own."""

import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from uuid import UUID

import pytest
from django.db import connection, transaction

from approvals.access import people
from approvals.lifecycle import claims, locks, voting
from approvals.models import Approval, Claim, Event
from approvals.problems import Claimed
from tests.support.cast import person, stage
from tests.support.transactions import someone_waits_for_a_lock
from tests.support.waiting import until


@pytest.fixture
def crowd(transactional_db):
    return [person(f"finance-{number}", "finance", password=None) for number in range(8)]


@pytest.fixture
def add(crowd, shop):
    def register(quorum=1):
        policy = {"stages": [stage("group:finance", quorum=quorum)], "claim_for": "10m"}
        return UUID(shop.register(policy=policy)["id"])

    return register


def on_its_own_connection(work, *arguments):
    try:
        return work(*arguments)
    finally:
        connection.close()


def at_once(work, crowd):
    start = threading.Barrier(len(crowd))

    def run(each):
        start.wait()
        return work(each)

    with ThreadPoolExecutor(len(crowd)) as pool:
        return list(pool.map(partial(on_its_own_connection, run), crowd))


def test_each_place_is_taken_exactly_once_whether_or_not_its_holder_votes(crowd, add, monkeypatch):
    monkeypatch.setattr(claims, "_CANDIDATES", 4)
    places = {add(quorum): quorum for quorum in (1, 1, 2) * 8}

    def work(reviewer):
        taken = []
        while approval := claims.take(reviewer, {}):
            taken.append(approval.id)
            if reviewer.pk % 2:
                ballot = {"action": "approve", "draft_hash": approval.draft_hash}
                voting.vote(reviewer, approval.id, ballot)
        return taken

    taken = at_once(work, crowd)

    assert Counter(id for each in taken for id in each) == places
    assert all(len(each) == len({*each}) for each in taken)


def test_no_more_people_get_a_claim_than_there_are_places_and_double_clicks_count_once(crowd, add):
    id = add(quorum=2)

    def work(reviewer):
        try:
            return claims.claim(reviewer, id, {}) and reviewer.pk
        except Claimed:
            return None

    winners = Counter(filter(None, at_once(work, crowd[:4] * 2)))

    assert winners == dict.fromkeys(Claim.objects.values_list("person", flat=True), 2)
    assert len(winners) == Event.objects.filter(type="approval.claimed").count() == 2


@pytest.mark.postgres
def test_one_that_is_locked_is_passed_over_but_is_waited_for_if_it_is_the_last(crowd, add):
    locked, other = add(), add()
    take = partial(on_its_own_connection, claims.take, crowd[0], {})

    with ThreadPoolExecutor() as pool, transaction.atomic():
        locks.lock(locked)
        assert pool.submit(take).result(30).id == other
        last = pool.submit(take)
        until(someone_waits_for_a_lock)

    assert last.result().id == locked


@pytest.mark.postgres
def test_deactivating_two_holders_cannot_deadlock_with_their_approvals_end(crowd, add):
    id = add(quorum=2)
    for holder in crowd[:2]:
        claims.claim(holder, id, {})

    with ThreadPoolExecutor() as pool, transaction.atomic():
        people.deactivate(crowd[1])
        ballot = {"action": "reject", "draft_hash": Approval.objects.get().draft_hash}
        vote = pool.submit(on_its_own_connection, voting.vote, crowd[2], id, ballot)
        until(someone_waits_for_a_lock)
        people.deactivate(crowd[0])

    assert vote.result().status == "rejected"
    assert not Claim.objects.exists()
