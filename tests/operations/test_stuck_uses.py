"""A service that reports what nobody approved, as operators and auditors meet it."""

import pytest

from approvals.models import Approval
from tests.admin.staff import url_of
from tests.pages.reading import part, path, words

DATA = {"amount": 60}


@pytest.fixture
def report(work, shop, reviewer):
    def report(action, **report):
        asked = shop.register(draft={"data": DATA}, valid_for="1h")
        approval = reviewer.vote(asked, action).json()
        shop.redeem(approval, "attempt-1")
        return shop.ack(approval, **report).json()

    return report


def test_only_an_unapproved_act_is_listed_and_until_it_is_handled(operator, shop, report, work):
    report("approve", result="done", executed=DATA)
    report("approve", result="failed")
    report("reject", result="failed")
    other = report("approve", executed={"amount": 120})
    work(1)
    rejected = report("reject", result="done")

    assert operator.sees() == {"unapproved_act": [other["id"], rejected["id"]]}
    assert "Rejected. The service acted on this, though" in operator.reads("unapproved_act")

    operator.presses("unapproved_act", "Mark as handled", reason="Paid back.")

    assert operator.sees() == {}
    event = shop.events(other)[-1]
    assert (event["type"], event["data"]) == ("approval.use_handled", {"comment": "Paid back."})
    assert event["actor"]["id"] == "operator-1"
    assert shop.read(other)["use"] == other["use"]
    said = part(operator.get(path(other)), "standing")
    assert "something other than what was approved. An operator marked this as handled" in said

    shop.ack(other, executed={"amount": 120})
    assert operator.sees() == {}


def test_the_audit_page_the_admin_and_the_timeline_tell_of_a_use(operator, shop, report):
    other = report("approve", result="failed", detail="<b>Timed out.", executed={"amount": 120})
    report("reject", result="done")
    shop.cancel(shop.register(), comment="Sent twice.")
    operator.presses("unapproved_act", "Mark as handled")

    audit = words(operator.get("/admin/audit/"))
    for said in (
        "shop redeemed the approval",
        "shop reported that it did something other than what was approved, and failed",
        "<b>Timed out.",
        "shop reported that it acted on this, though it was not approved",
        "operator-1 marked the unapproved act as handled",
        "Sent twice.",
    ):
        assert said in audit
    record = words(operator.get(url_of(Approval.objects.get(pk=other["id"]))))
    for said in ("1 hour, until", "by attempt attempt-1", "<b>Timed out.", '"amount": 120'):
        assert said in record
    timeline = words(operator.get(f"/runs/{other['id']}"))
    for said in ("Use", "Failed", "<b>Timed out.", "Marked as handled by operator-1"):
        assert said in timeline
