"""What the stuck page says of an approval that is in nobody's inbox."""

from approvals.access import people
from tests.support import cast

SHORT = "too_few_reviewers"


def test_the_person_whose_deactivation_strands_an_approval_is_named(operator, work, shop):
    leaver, voter = cast.person("finance-1", "finance"), cast.person("finance-2", "finance")
    approval = shop.register(policy={"stages": [cast.stage("group:finance", quorum=2)]})
    cast.api_of(voter).vote(approval)

    for person in (leaver, voter, cast.person("legal-1", "legal")):
        people.deactivate(person)

    assert "nobody can give one. finance-1 has been deactivated." in operator.reads(SHORT)


def test_one_that_nobody_can_vote_on_is_listed_until_it_escalates(operator, work, shop, reviewer_1):
    cast.person("lead-1", "leads")
    approval = shop.register(policy=cast.policy(escalation=[("4h", "group:leads")]))

    reviewer_1.groups.clear()

    assert operator.sees() == {SHORT: [approval["id"]]}
    assert "nobody can give one until it escalates." in operator.reads(SHORT)
    work(4 * 3600)
    assert operator.sees() == {}
