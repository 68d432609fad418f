import re
from html import unescape

import pytest

from runs.engine import mending
from tests.operations.operating import counting_queries
from tests.support import cast, rules
from tests.support.peers import status
from waypost.flow import Fatal, Flow, Step


def words(html):
    return " ".join(unescape(re.sub(r"<[^>]+>", " ", html)).split())


def card(page, id):
    return re.search(rf'<section[^>]* id="{id}">(.*?)</section>', page.text, re.DOTALL)[1]


def test_a_new_installation_says_what_each_card_will_hold(operator):
    text = words(operator.get("/admin/overview/").text)

    assert "Waiting for a person 0 Longest wait None" in text
    assert "No approval ended in this time." in text
    assert "Only flows that run inside Waypost are counted here." in text


def test_the_figures_say_how_things_stand(operator, work, shop, reviewer, receiver):
    oldest = shop.register()
    receiver.faults.append(status(410))
    reviewer.vote(shop.register(target=receiver.target))
    work(3 * 3600)

    page = operator.get("/admin/overview/").text

    figures = "Waiting for a person 1 Longest wait 3 hours Being delivered 0 Stuck 1 to mend"
    assert figures in words(page)
    assert f'href="/approvals/{oldest["id"]}"' in page


def test_the_charts_are_drawn_to_scale(operator, work, shop, reviewer):
    *quick, slow = (shop.register() for _ in range(4))
    for approval in quick:
        reviewer.vote(approval)
    work(600)
    reviewer.vote(slow, "reject", comment="No.")
    work(5)

    page = operator.get("/admin/overview/")

    blocks = re.findall(r'<rect class="(\w+)".*? y="(.*?)".*? height="(.*?)"', page.text)
    assert blocks == [("approved", "25.00%", "75.00%"), ("rejected", "0.00%", "25.00%")]
    assert "09:00, 3 approved, 1 rejected" in card(page, "approvals")
    decisions = card(page, "decisions")
    assert re.findall(r'<rect width="(.*?)"', decisions) == ["100.00%", "0.00%", "33.33%"]
    labels = re.findall(r"<dt>(.*?)</dt>", decisions)
    assert labels == ["Up to 1 minute", "1 to 5 minutes", "5 to 15 minutes"]
    assert "Half took up to 1 minute , and nine in ten up to 15 minutes" in words(decisions)
    assert "default 0 4 4 0 0 0 0 0 up to 1 minute" in words(card(page, "policies"))


@pytest.mark.parametrize(("period", "count"), [("", 1), ("day", 1), (" Week", 2), ("month", 3)])
def test_a_period_holds_what_happened_in_it(operator, work, shop, reviewer, period, count):
    for days_after in (20, 8, 2, 0):
        reviewer.vote(shop.register())
        work(days_after * 86_400 + 5)
    operator.force_login(operator.person)

    page = operator.get("/admin/overview/", {"period": period})

    assert f"ended {count} approved" in words(card(page, "approvals"))
    assert "no known period" not in page.text


def test_an_unknown_period_is_said_to_be_so(operator):
    page = operator.get("/admin/overview/", {"period": "year"})

    assert "no known period, so these are the last 24 hours" in page.text


def test_runs_and_what_they_undid(flows, operator, work):
    def fail(ctx):
        raise Fatal("Closed.")

    flows.run(Flow("order", [Step("reserve", id, compensate=id), Step("ship", fail)]))
    work(5)

    page = operator.get("/admin/overview/")

    assert "order failed 1 up to 1 second" in words(card(page, "flows"))
    assert "reserve order 1" in words(card(page, "compensations"))


def test_more_approvals_and_policies_cost_no_more_queries(operator, work, shop, named_policy):
    def queries():
        work(5)
        with counting_queries() as made:
            operator.get("/admin/overview/")
            operator.scrapes()
        return len(made)

    shop.register()
    few = queries()
    for number in range(10):
        named_policy(f"policy-{number}", cast.policy())
        shop.register()

    assert queries() == few


@pytest.mark.parametrize(("retries", "ending"), [(1, "failed"), (2, "completed")])
def test_a_retried_run_counts_once_by_its_last_ending(flows, operator, work, retries, ending):
    def ship(ctx):
        if ctx.attempt < 3:
            raise Fatal("Closed.")

    run = flows.run(Flow("order", [Step("ship", ship)]))
    for _ in range(retries):
        work(3600)
        mending.retry_failed(operator.person, run["id"], "Mended.")
        work()
    work(5)

    for period in ("day", "week"):
        page = operator.get("/admin/overview/", {"period": period})
        assert [row[:3] for row in page.context["flows"].rows] == [["order", ending, "1"]]
        assert page.context["runs"].total == 1
        assert sum(bar.count for bar in page.context["durations"].bars) == 1


def test_by_policy_adds_up(operator, work, shop, reviewer):
    earlier = shop.register(deadline="9d")
    work(2 * 86_400)
    operator.force_login(operator.person)
    withdrawn, _ = shop.register(), shop.register()
    shop.register(deadline="1h")
    reviewer.vote(earlier)
    shop.post(f"/approvals/{withdrawn['id']}/cancel")
    work(3600)
    work(5)

    table = operator.get("/admin/overview/").context["policies"]

    assert dict(zip(table.headings[1:8], table.rows[0][1:8], strict=True)) == {
        **{"Waiting before": "1", "Asked": "3", "By people": "1", "By rules": "0"},
        **{"Ran out of time": "1", "Cancelled": "1", "Waiting now": "1"},
    }


def test_a_rule_s_decision_is_no_expiry_and_takes_none_of_people_s_time(operator, work, refunds):
    refunds.save(rules.EMBARGO, rules.small())
    refunds.register(), refunds.register(), refunds.register(data={"country": "XA"})
    work(5)

    page, measured = operator.get("/admin/overview/"), operator.measures()

    assert "refunds 0 3 0 3 0 0 0 0" in words(card(page, "policies"))
    assert "Nobody decided an approval in this time." in card(page, "decisions")
    assert measured["rule_decisions_total approved refunds"] == 2
    assert measured["rule_decisions_total rejected refunds"] == 1
    assert measured["expiries_total refunds"] == 0
    assert measured["time_to_decision_seconds_count approved refunds"] == 0


def test_hours_are_labelled_in_the_reader_s_zone(operator, work, shop, reviewer):
    reviewer.vote(shop.register())
    work(5)
    type(operator.person).objects.update(time_zone="Asia/Tokyo")

    assert "18:00, 1 approved" in card(operator.get("/admin/overview/"), "approvals")
