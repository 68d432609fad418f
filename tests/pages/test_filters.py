from datetime import timedelta
from itertools import product
from urllib.parse import urlencode

import pytest
import time_machine

from approvals import clock
from approvals.access import grants
from approvals.models import GrantKind
from approvals.pages import listing
from tests.pages.reading import badge, elements, listed, path, signed_in, submit, words
from tests.support import cast


def link(page, id):
    return next((a["href"] for a in elements(page, "a") if a.get("id") == id), None)


def test_a_search_finds_every_word_as_people_type_it(shop, tab):
    wanted = shop.register(
        title="Refund 50% to Émile (STRASSE)", key="k_7", run="exec-42", requested_by="support-1"
    )
    other = shop.register(title="Refund 500 to Emma", key="ka7")
    found = ["  REFUND\t50% ", "émile", "(straße)", "to EXEC-42", "k_7", "Support-1", "50%\0"]
    found += ["#42", '"Refund 50%"', "emile", "(#42)", "[émile]"]
    found += [wanted["id"].upper(), f"{wanted['url']}?tab=all"]
    missed = ['"Refund to"', "refund nothing", "é.*", "'; --", "\\", "<b>", "é" * 5000]
    missed += [" ".join(chr(0x410 + n) for n in range(100))]

    results = {q: listed(tab.get("/", {"q": q})) for q in found + missed}

    assert results == {q: [wanted["id"]] for q in found} | {q: [] for q in missed}
    assert listed(tab.get("/?q=SHOP+default")) == [wanted["id"], other["id"]]


def test_a_search_comes_back_as_text(tab):
    page = tab.get("/", {"q": '"><script>'})

    assert [box["value"] for box in elements(page, "input") if box.get("id") == "q"] == [
        '"><script>'
    ]
    assert "Nothing here matches" in words(page)


def test_neither_a_search_nor_a_filter_reveals_what_the_reader_was_not_asked(shop, tab):
    cast.person("lead-1", "leads")
    payroll = cast.api_of(grants.add_service("payroll", [], inline_policies=True))
    secret = payroll.register(title="Bonus", policy=cast.policy("group:leads"))

    for query in ("q=bonus", f"q={secret['id']}", "service=payroll"):
        assert listed(tab.get(f"/?tab=all&{query}")) == []
    assert "payroll" not in tab.get("/?tab=all").text


def test_the_history_is_filtered_by_status(shop, tab):
    approved, rejected, pending = (shop.register() for _ in range(3))
    submit(tab, approved)
    submit(tab, rejected, "reject")

    assert listed(tab.get("/?tab=decided&status=+Rejected")) == [rejected["id"]]
    assert listed(tab.get("/?tab=all&status=pending")) == [pending["id"]]
    assert listed(tab.get("/?status=approved&due=never")) == [pending["id"]]


def test_filters_stay_through_tabs_pages_and_decisions(shop, tab, monkeypatch):
    monkeypatch.setattr(listing, "PAGE_SIZE", 1)
    titles = ["Refund", "Deploy", "Refund"]
    first, _, last = (shop.register(title=t, deadline=f"{n + 1}h") for n, t in enumerate(titles))
    query = "?q=refund&service=shop"

    page = tab.get(f"/{query}")
    second_page = tab.get(link(page, "next-page"))

    assert link(page, f"row-{first['id']}") == path(first) + query
    assert link(page, "tab-decided") == "/?tab=decided&q=refund&service=shop"
    assert (listed(second_page), link(second_page, "next-page")) == ([last["id"]], None)
    assert (link(second_page, "first-page"), link(page, "unfiltered")) == (f"/{query}", "/")
    assert submit(tab, first, query=query).url == f"{path(last)}{query}&decided={first['id']}"


@pytest.mark.parametrize("role", ["", "stand-in", "admin", "operator", "auditor"])
def test_badges_and_lists_agree_for_every_role_and_filter(shop, reviewer_1, drain, role):
    cast.person("lead-1", "leads", password=None)
    if role == "stand-in":
        person = cast.away(reviewer_1, cast.person("finance-1")).delegate
    else:
        person = cast.person("finance-1", "reviewers", role=role)
    payroll = cast.api_of(grants.add_service("payroll", [], inline_policies=True))
    escalating = cast.policy("group:leads", escalation=[("1m", "group:reviewers")])
    shop.register(deadline="30m")
    shop.register(policy=escalating, deadline="3d")
    payroll.register(title="Bonus", policy=escalating, deadline="5h")
    shop.register(requested_by="finance-1")
    shop.register(policy=cast.policy("group:leads"))
    shop.cancel(shop.register())
    expected = {
        "": (3, 2),
        "q=refund": (2, 1),
        "q=nothing": (0, 0),
        "service=Payroll": (1, 1),
        "policy=default": (1, 0),
        "due=hour": (1, 0),
        "due=day": (2, 1),
        urlencode({"q": "order 1042", "service": "shop", "due": "week"}): (2, 1),
    }
    client = signed_in(person)

    with time_machine.travel(clock.now() + timedelta(minutes=2)):
        drain()
        for query, (index, name) in product(expected, enumerate(["waiting", "escalated"])):
            page = client.get(f"/?tab={name}&{query}")
            badges = tuple(int(badge(page, each) or 0) for each in ("waiting", "escalated"))
            assert (query, badges) == (query, expected[query])
            assert len(listed(page)) == badges[index]


def test_a_flood_pushes_no_service_out_of_the_filter(shop, tab, named_policy, monkeypatch):
    monkeypatch.setattr(listing, "ROWS_SAMPLED", 3)
    named_policy("deploys", cast.policy())
    named_policy("payroll", cast.policy("group:others"))
    cast.person("other-1", "others")
    for _ in range(4):
        shop.register(deadline="1h")
    for name, policy in (("quiet", "deploys"), ("hidden", "payroll")):
        cast.api_of(grants.add_service(name, [(GrantKind.POLICY, policy)])).register()

    offered = {each["value"] for each in elements(tab.get("/"), "option")}

    assert {"shop", "quiet", "default", "deploys"} <= offered
    assert not {"hidden", "payroll"} & offered
