"""Transactions that lock several people, or several rules, never deadlock."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import timedelta
from uuid import uuid4

import pytest
from django.db import connection, transaction
from django.db.models import Q

from approvals import clock
from approvals.access import delegating
from approvals.lifecycle.registration import register
from approvals.models import Person, Service
from tests.admin.staff import Staff, fields_of, list_of
from tests.support import cast
from tests.support.rules import draft, small
from tests.support.transactions import someone_waits_for_a_lock
from tests.support.waiting import until


@pytest.mark.postgres
def test_deactivating_someone_while_they_name_an_admin_as_stand_in(transactional_db):
    leaver, stand_in = cast.person("leaver-1"), cast.person("admin-2", role="admin")
    admin = Staff("admin-1", "admin")
    confirmed = fields_of(admin.act("deactivate", leaver))

    def deactivate():
        try:
            return admin.post(list_of(Person), confirmed).status_code
        finally:
            connection.close()

    with ThreadPoolExecutor() as pool, transaction.atomic():
        # As far as `delegate` has got when it is about to lock the second person.
        Person.objects.lock(Q(pk=leaver.pk))
        deactivation = pool.submit(deactivate)
        until(someone_waits_for_a_lock)
        delegating.delegate(leaver, stand_in, clock.now(), clock.now() + timedelta(days=1))

    assert deactivation.result() == 302
    assert not Person.objects.get(pk=leaver.pk).is_active
    assert not leaver.absences.filter(ends_at__gt=clock.now()).exists()


@pytest.mark.postgres
def test_two_transactions_charge_two_rules_in_opposite_orders(transactional_db, service, refunds):
    budget = {"per": "1d", "count": 9}
    large = {"path": "/data/amount", "above": 20}
    refunds.save(small(budgets=budget), small(name="large", when=large, budgets=budget))

    def charge(amount):
        body = {"key": uuid4().hex, "title": "Refund", "policy": "refunds", "draft": draft(amount)}
        return register(Service.objects.get(pk=service.pk), body)[0].rule

    def the_other_way_round():
        with closing(connection), transaction.atomic():
            return [charge(50), charge(5)]

    with ThreadPoolExecutor(1) as pool, transaction.atomic():
        ours = [charge(5)]
        theirs = pool.submit(the_other_way_round)
        until(someone_waits_for_a_lock)
        ours.append(charge(50))

    assert (ours, theirs.result()) == (["small", "large"], ["large", "small"])
