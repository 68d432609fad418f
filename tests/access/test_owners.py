"""Who owns a policy, and what that lets them read and do."""

import pytest

from approvals.access import owners
from tests.support import cast


@pytest.fixture
def owner_1(refunds):
    refunds.save(owners=["group:leads"])
    return cast.person("owner-1", "leads")


@pytest.mark.parametrize("named", ["group:Leads", "user:owner-1", "user:Owner-1@example.com"])
def test_an_owner_is_named_by_group_username_or_email(refunds, owner_1, reviewer_1, named):
    refunds.save(owners=["group:others", named])

    assert owners.policies_of(owner_1) == ["refunds"]
    assert owners.policies_of(reviewer_1) == []


def test_a_deactivated_person_owns_nothing(owner_1):
    owner_1.is_active = False

    assert owners.policies_of(owner_1) == []


def test_owned_policies_take_one_query_beyond_the_names(
    owner_1, named_policy, django_assert_num_queries
):
    for name in ("payouts", "credits"):
        named_policy(name, cast.policy(owners=["user:owner-1"]))
    named_policy("reviewed", cast.policy("group:leads"))

    with django_assert_num_queries(2):
        assert owners.policies_of(owner_1) == ["credits", "payouts", "refunds"]
