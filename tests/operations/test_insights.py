"""The Insights page, and the lists that its bars lead to."""

import json
import re
from dataclasses import replace
from html import unescape

import pytest
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from approvals import clock
from approvals.audit import edited_fields
from approvals.lifecycle import spot_checks
from approvals.models import Approval, Person
from runs.models import Bookmark, Tally
from tests.admin.staff import Staff
from tests.operations.test_overview import card, words
from tests.support import cast, rules
from tests.support.transactions import committing_late
from waypost.operations import pruning
from waypost.operations.metrics import counting, measures

DAY = 86_400
OWNED = {"owners": ["group:owners"], "reasons": ["fraud", "duplicate"]}


def signed_in(person):
    client = Client()
    client.force_login(person)
    return client


def links_in(page):
    """The number that each link to a period of the inbox shows, by its address."""
    number = r"(?:<b>|<title>|^|(?=\d+ decided))(\d+)"
    found = re.findall(r'<a href="(/\?[^"]*since=[^"]*)"[^>]*>(.*?)</a>', page.text, re.DOTALL)
    return [(unescape(link), int(re.search(number, inside)[1])) for link, inside in found]


def assert_each_bar_equals_its_list(client, page):
    links = links_in(page)
    lengths = {link: len(client.get(link).context["listing"].rows) for link in dict(links)}
    assert links
    assert [(link, lengths[link]) for link, _ in links] == links


def edit(reviewer, refunds, before, after):
    approval = refunds.register(90, data=before, editable=True)
    reviewer.vote(approval, draft=rules.draft(90, **after))


@pytest.fixture
def busy(work, refunds, shop, reviewer):
    """Every kind of ending, on three days, under `refunds` and under inline policies."""
    other = cast.api_of(cast.person("reviewer-2", "reviewers"))
    checker = Person.objects.get(username="reviewer-2")
    refunds.save(rules.EMBARGO, rules.small(sample="100%"), **OWNED)
    ruled = [refunds.register() for _ in range(4)]
    refunds.register(data={"country": "XA"})
    reviewer.vote(refunds.register(90), "reject", reason="fraud")
    edit(reviewer, refunds, {"lines": [{"n": 1}, {"n": 2}]}, {"lines": [{"n": 3}, {"n": 4}]})
    work(2 * DAY)
    for approval, agree in zip(ruled, (True, True, False), strict=False):
        spot_checks.answer(checker, approval["id"], {"agree": agree})
    for reason in ("fraud", "duplicate"):
        other.vote(refunds.register(90), "reject", reason=reason)
    edit(other, refunds, {"lines": [{"n": 1}], "to": "a"}, {"lines": [{"n": 2}], "to": "b"})
    other.vote(refunds.register(90, revisable=True), "request_changes", comment="Less.")
    slow = refunds.register(90)
    work(DAY - 3000)
    reviewer.vote(slow)
    refunds.register()
    reviewer.vote(shop.register(policy=cast.policy()), "reject", comment="No.")
    shop.post(f"/approvals/{refunds.register(90)['id']}/cancel")
    shop.register(policy=cast.policy(deadline="1m"))
    shop.register(policy=cast.policy(deadline="1m", on_deadline="reject"))
    both = shop.register(policy={"stages": [cast.stage("group:reviewers", quorum=2)]})
    reviewer.vote(both), other.vote(both)
    work(3600)
    work(5)


@pytest.fixture
def auditor(work):
    return cast.person("auditor-1", role="auditor")


@pytest.fixture
def owner(work):
    return cast.person("owner-1", "owners")


def test_the_figures_of_one_policy(busy, auditor):
    page = signed_in(auditor).get("/insights", {"policy": " Refunds "})

    assert "Decided by rules 46% 6 of 13 Approved with edits 29% 2 of 7" in words(page.text)
    assert "Rejected by people 43% 3 of 7 Spot checks that disagree 33% 1 of 3" in words(page.text)
    assert "small 5 (38% of all) embargo 1 (8% of all)" in words(card(page, "rules"))
    assert "small 1 of 3 disagreed (33%)" in words(card(page, "checks"))
    assert "fraud 2 (67%) duplicate 1 (33%)" in words(card(page, "reasons"))
    assert words(card(page, "fields")).endswith("/data/lines/*/n 2 /data/to 1")
    assert words(card(page, "reviewers")).endswith(
        "reviewer-1 3 decided 7 hours on average reviewer-2 4 decided 0 seconds on average"
    )


@pytest.mark.parametrize("query", ["period=day", "period=month", "policy=refunds"])
def test_the_number_on_each_bar_is_the_length_of_its_list(busy, auditor, query):
    client = signed_in(auditor)

    assert_each_bar_equals_its_list(client, client.get(f"/insights?{query}"))


def test_an_owner_sees_nothing_of_other_policies(busy, owner, named_policy, shop, work):
    named_policy("inline", cast.policy(**OWNED))
    cast.api_of(cast.person("lead-1", "leads")).vote(
        shop.register(policy=cast.policy("group:leads"))
    )
    work(5)
    client = signed_in(owner)

    page, asked_for = client.get("/insights"), client.get("/insights?policy=default")

    assert "Decided by rules 46% 6 of 13" in words(page.text)
    assert re.findall(r'<option value="(.*?)"', page.text) == ["", "inline", "refunds"]
    assert "lead-1" not in page.text
    assert links_in(asked_for) == links_in(page)
    assert "names no policy that you may see" in asked_for.text


def test_an_owner_who_was_never_asked_reaches_each_bar_s_approvals(busy, owner):
    client = signed_in(owner)

    assert_each_bar_equals_its_list(client, client.get("/insights?period=day"))


def test_an_owner_s_lists_leave_out_what_they_were_asked_elsewhere(busy, named_policy):
    named_policy("legal", cast.policy(**OWNED))
    client = signed_in(cast.person("owner-2", "owners", "reviewers"))

    assert_each_bar_equals_its_list(client, client.get("/insights"))


def test_only_owners_and_people_with_a_role_are_offered_the_page(refunds, owner, auditor):
    refunds.save(**OWNED)
    clients = [signed_in(each) for each in (owner, auditor, cast.person("reviewer-9", "reviewers"))]

    assert [each.get("/insights").status_code for each in clients] == [200, 200, 403]
    assert ['href="/insights"' in each.get("/").text for each in clients] == [True, True, False]
    assert "/admin/" not in re.sub(r"/static/admin/", "", clients[0].get("/insights").text)
    assert Client().get("/insights").url == "/accounts/login/?next=/insights"


def test_the_data_set_is_of_the_chosen_policy_and_period(busy, owner):
    client = signed_in(owner)
    page = client.get("/insights?period=day")
    [link] = re.findall(r'href="([^"]*)">JSON Lines', page.text)

    records = [json.loads(line) for line in client.get(unescape(link)).getvalue().splitlines()]

    assert {each["policy"] for each in records} == {"refunds"}
    assert sorted(each["outcome"] for each in records) == ["approved", "approved", "cancelled"]


def test_an_owner_sees_what_a_budget_has_left_and_that_a_rule_is_paused(refunds, owner, reviewer_1):
    budget = {"per": "1d", "sum": "/data/amount", "total": 100}
    refunds.save(rules.small(budgets=[budget], sample="100%", pause_after=1), **OWNED)
    spot_checks.answer(reviewer_1, refunds.register(12)["id"], {"agree": False})

    text = words(signed_in(owner).get("/insights").text)

    assert "88 left" in text
    assert "Paused since" in text
    assert "Resume…" not in text


def test_only_an_admin_is_led_to_the_editor(refunds, auditor):
    clients = (Staff("admin-1", "admin"), signed_in(auditor))

    pages = [each.get("/insights?policy=refunds").text for each in clients]

    assert ["Edit the policy" in page for page in pages] == [True, False]


def test_a_new_installation_says_what_each_card_will_hold(auditor):
    text = words(signed_in(auditor).get("/insights").text)

    assert "Decided by rules Nothing to count yet" in text
    assert "An admin can add rules to a policy" in text
    assert "Each day in a chart begins at 00:00, your time." in text


@pytest.mark.parametrize(
    "name",
    ["<b>7</b>", 'a"b\\', "nul\0\n", " Two  Spaces ", "a.c(", "é/~", "*", "12", "x" * 5000],
    ids=lambda name: ascii(name[:12]),
)
def test_a_field_with_any_name_is_text_and_finds_its_approval(
    work, refunds, reviewer, auditor, name
):
    edit(reviewer, refunds, {name: 1}, {name: 2})
    edit(reviewer, refunds, {"abc(": 1}, {"abc(": 2})
    work(5)
    client = signed_in(auditor)

    page = client.get("/insights")

    bars = page.context["fields"].bars
    assert [len(bar.label) <= edited_fields.LONGEST + 1 for bar in bars] == [True, True]
    assert "<b>7" not in page.text
    assert_each_bar_equals_its_list(client, page)


def test_fields_past_the_limit_take_no_room_and_the_page_says_so(
    work, refunds, reviewer, auditor, monkeypatch
):
    monkeypatch.setattr(measures, "FIELDS", replace(measures.FIELDS, most_details=2))
    for names in ("a", "bcd", "ae"):
        edit(reviewer, refunds, dict.fromkeys(names, 1), dict.fromkeys(names, 2))
        work(5)

    page = signed_in(auditor).get("/insights")

    stored = Tally.objects.filter(span="day", measure="fields").values_list("detail", "count")
    assert dict(stored) == {"/data/a": 2, "/data/b": 1, "": 3}
    assert "So a list may be longer than its bar." in card(page, "fields")


def test_the_longest_username_is_counted(work, refunds, auditor):
    person = cast.person("r" * 150, "reviewers")
    cast.api_of(person).vote(refunds.register())
    work(5)

    assert "r" * 150 in card(signed_in(auditor).get("/insights"), "reviewers")


def test_what_an_older_server_counted_is_counted_for_insights_too(
    busy, operator, work, refunds, monkeypatch
):
    before, measured = links_in(operator.get("/insights")), operator.measures()
    Tally.objects.exclude(measure__in=[each.code for each in measures.MEASURES]).delete()
    Bookmark.objects.update(last_detailed=0)
    assert "Waypost is still counting" in operator.get("/insights").text
    monkeypatch.setattr(counting, "BATCH", 7)

    work(5)

    page = operator.get("/insights")
    assert links_in(page) == before
    assert "still counting" not in page.text
    totals = [name for name in measured if "_total" in name]
    assert [operator.measures()[name] for name in totals] == [measured[name] for name in totals]


@pytest.mark.postgres
def test_a_decision_that_commits_after_a_later_one(transactional_db, work, refunds, auditor):
    refunds.save(rules.small())
    with committing_late(refunds.register):
        refunds.register()
        work(5)
    work(5)

    assert "Decided by rules 100% 2 of 2" in words(signed_in(auditor).get("/insights").text)


def test_pruning_waits_for_the_details(work, refunds, reviewer):
    reviewer.vote(refunds.register())
    work(2 * DAY)
    Bookmark.objects.update(last_detailed=0)

    pruning.prune(clock.now())
    kept = Approval.objects.count()
    work(5)
    pruning.prune(clock.now())

    assert (kept, Approval.objects.count()) == (1, 0)


def test_names_reach_neither_prometheus_nor_the_totals_that_are_kept(busy, operator):
    assert "reviewer-1" not in operator.scrapes()
    assert not Tally.objects.filter(span="ever", measure__in=["reviewers", "fields"]).exists()


def test_the_page_reads_no_approval(busy, auditor):
    client = signed_in(auditor)

    with CaptureQueriesContext(connection) as made:
        client.get("/insights")

    assert not [each for each in made if re.search("approvals_(approval|vote)", each["sql"])]


def test_each_filter_is_shown_and_can_be_removed_alone(busy, auditor):
    client = signed_in(auditor)
    query = (
        "tab=decided&policy=refunds&since=2030-01-07&by=People&reason=+FRAUD&reviewer=reviewer-2"
    )

    page = client.get(f"/?{query}")

    chips = re.findall(r'<a class="chip" href="(.*?)".*?<bdi>(.*?)</bdi>', page.text)
    assert [text for _, text in chips] == [
        *("Policy: refunds", "Ended since 2030-01-07 00:00 UTC", "Decided by people"),
        *("Decided by reviewer-2", "Reason: fraud"),
    ]
    assert len(page.context["listing"].rows) == 1
    lengths = [len(client.get(unescape(link)).context["listing"].rows) for link, _ in chips]
    assert lengths == [1, 1, 1, 2, 4]
    assert '<input type="hidden" name="reason" value="fraud">' in page.text


@pytest.mark.parametrize(
    "query",
    [
        "since=soon",
        "until=0001-01-01T00:00%2B09:00",
        "by=robots",
        "field=%00",
        "rule=%00",
        "check=1",
    ],
)
def test_a_filter_that_cannot_be_read_is_not_in_force(auditor, query):
    page = signed_in(auditor).get(f"/?tab=decided&{query}")

    assert not page.context["place"].filters


def test_the_tabs_of_open_approvals_drop_the_filters_on_decisions(auditor):
    page = signed_in(auditor).get("/?tab=decided&by=rules&policy=refunds")

    assert 'id="tab-waiting" href="/?policy=refunds"' in page.text
