"""What colleagues hold, in the lists and in bulk decisions."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from approvals.lifecycle import claims
from tests.pages.claims.forms import CLAIMS, inputs
from tests.pages.reading import (
    elements,
    listed,
    part,
    words,
)


def test_an_empty_list_leads_to_what_colleagues_hold(queue, shop, tab, reviewer_2):
    for approval in queue[:2]:
        claims.claim(reviewer_2, approval["id"], {})
    shop.cancel(queue[2])

    page = tab.get("/")

    assert "Colleagues have claimed the rest." in part(page, "rows")
    [link] = [each["href"] for each in elements(page, "a") if each.get("id") == "show-claimed"]
    assert set(listed(tab.get(link))) == {queue[0]["id"], queue[1]["id"]}
    assert "Nothing here matches" in part(tab.get("/?q=deploy"), "rows")


def items(approvals):
    return [f"{each['id']} {each['draft_hash']}" for each in approvals]


@pytest.mark.parametrize("verdict", ["approve", "reject"])
def test_a_bulk_decision_leaves_out_what_others_hold(queue, shop, tab, reviewer_2, verdict):
    claims.claim(reviewer_2, queue[0]["id"], {})

    page = tab.post("/bulk", {"verdict": verdict, "item": items(queue)}, follow=True)

    assert "2 of 3" in words(page)
    assert "It was left out. reviewer-2 has claimed this approval." in words(page)
    assert shop.read(queue[0])["status"] == "pending"


def test_what_the_question_about_reasons_leaves_out_stays_out(shop, tab, reviewer_2):
    held, free = (shop.register(policy=CLAIMS | {"reasons": ["Fraud", "Late"]}) for _ in range(2))
    claims.claim(reviewer_2, held["id"], {})
    form = {"verdict": "reject", "item": items([held, free])}

    question = tab.post("/bulk", form, follow=True)
    claims.release(reviewer_2, held["id"])
    tab.post("/bulk", form | inputs(question, "claimed") | {"reason": "Fraud"})

    assert "Left out, because others have claimed it" in words(question)
    assert [shop.read(each)["status"] for each in (held, free)] == ["pending", "rejected"]


def test_a_list_takes_the_same_queries_however_many_of_its_rows_are_claimed(queue, tab, reviewer_2):
    counts = set()
    for approval in queue:
        claims.claim(reviewer_2, approval["id"], {})
        with CaptureQueriesContext(connection) as queries:
            tab.get("/?tab=all")
        counts.add(len(queries))

    assert len(counts) == 1
