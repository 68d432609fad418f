"""Pydantic's types, from the caller through a real server and back."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest
from langgraph.types import interrupt
from pydantic import AwareDatetime, BaseModel, NaiveDatetime, ValidationError
from waypost_client import gate
from waypost_client.langgraph import ReviewedGraph

from tests.sdk.langgraph.graphs import CONFIG, advance, begun, side_by_side

pytestmark = pytest.mark.sqlite
NINE = "2026-01-31T09:00:00Z"


def test_a_gates_limit_binds_an_amount_that_is_text(site, waypost, key, asked):
    @gate(waypost, "Refund", key=key, editable={"amount": {"maximum": 120}})
    def refund(amount):
        return amount

    with ThreadPoolExecutor() as pool:
        paid = pool.submit(refund, "120.00")
        approval = asked(key)
        drafts = (
            {"data": approval["draft"]["data"] | {"arguments": {"amount": amount}}}
            for amount in ("5000", "99,50 eur", "99.50")
        )
        statuses = [site.reviewer.vote(approval, draft=draft).status_code for draft in drafts]

    assert (statuses, paid.result()) == ([400, 400, 200], "99.50")


class Meeting(BaseModel):
    local: NaiveDatetime | None
    exact: AwareDatetime


def test_a_node_that_takes_no_zone_gets_the_time_as_it_was_written(site, waypost):
    def plan(state):
        meeting = interrupt("When?", response_schema=Meeting)
        return {"done": [meeting.local.isoformat(), meeting.exact]}

    reviewed = ReviewedGraph(begun(side_by_side(plan)), waypost)
    [approval] = reviewed.advance(CONFIG).pending
    site.reviewer.vote(approval.raw, answers={"local": NINE, "exact": NINE}).raise_for_status()

    done = reviewed.advance(CONFIG).result["done"]
    assert done == ["2026-01-31T09:00:00", datetime(2026, 1, 31, 9, tzinfo=UTC)]


def test_a_node_beside_it_keeps_its_zone_and_is_asked_its_next_question(fake):
    def local(state):
        return {"done": [interrupt("Local?", response_schema=NaiveDatetime).isoformat()]}

    def exact(state):
        return {"done": [interrupt(n, response_schema=AwareDatetime).isoformat() for n in (1, 2)]}

    graph = begun(side_by_side(exact, local))
    for approval in advance(graph, fake).pending:
        fake.approve(approval, answers={"answer": NINE})
    [second] = advance(graph, fake).pending
    fake.approve(second, answers={"answer": "2026-01-31T10:00:00Z"})

    assert sorted(advance(graph, fake).result["done"]) == [
        "2026-01-31T09:00:00",
        "2026-01-31T09:00:00+00:00",
        "2026-01-31T10:00:00+00:00",
    ]


def test_a_zone_that_cannot_be_taken_off_is_still_an_error(fake):
    graph = begun(side_by_side(lambda state: interrupt("When?", response_schema=NaiveDatetime)))
    fake.approve(*advance(graph, fake).pending, answers={"answer": "2026-01-31T09:00:00+0100"})
    with pytest.raises(ValidationError):
        advance(graph, fake)
