"""What a row of the list says about its approval."""

from datetime import timedelta

import time_machine

from approvals import clock
from approvals.models import GrantKind, Person
from tests.pages.reading import part, signed_in, submit
from tests.support import cast


def test_a_decided_row_says_who_decided(shop, tab, drain):
    other = cast.api_of(cast.person("reviewer-2", "reviewers", name="Second Reviewer"))
    submit(tab, shop.register(title="One"))
    other.vote(shop.register(title="Two"), "reject")
    shop.cancel(shop.register(title="Three"))
    shop.register(title="Four", deadline="1h")
    shop.register(title="Five", policy=cast.policy(deadline="1h", on_deadline="cancel"))
    with time_machine.travel(clock.now() + timedelta(hours=2)):
        drain()

    said = part(tab.get("/?tab=decided"), "rows")

    endings = ["One shop Approved by reviewer-1", "Two shop Rejected by Second Reviewer"]
    endings += [
        "Three shop Withdrawn by shop",
        "Four shop Expired",
        "Five shop Cancelled automatic",
    ]
    assert [ending for ending in endings if ending not in said] == []


def test_a_row_promises_an_automatic_approval_only_while_the_deadline_would_give_one(
    shop, service, named_policy, reviewer_1
):
    named_policy("quiet", cast.policy(on_deadline="approve"))
    service.grants.create(kind=GrantKind.POLICY, value="quiet")
    approval, added = shop.register(policy="quiet"), signed_in(cast.person("support-1"))
    operator = cast.api_of(cast.person("operator-1", role="operator"))
    operator.post(f"/approvals/{approval['id']}/reassign", {"to": "support-1"})
    assert "Approves automatically" in part(added.get("/"), "rows")

    Person.objects.filter(pk=reviewer_1.pk).update(is_active=False)

    said = part(added.get("/"), "rows")
    assert ("Refund order 1042" in said, "automatically" in said) == (True, False)


def test_a_row_is_marked_as_handed_over_only_while_the_hand_over_holds(shop, tab, reviewer):
    other = cast.person("reviewer-2", "reviewers")
    reviewer.post(f"/approvals/{shop.register()['id']}/reassign", {"to": "reviewer-2"})
    assert "Handed over" in part(tab.get("/?tab=all"), "rows")

    other.groups.clear()

    assert "Handed over" not in part(tab.get("/?tab=all"), "rows")
