"""Finding approvals, and reading their trails."""

from datetime import UTC, date, datetime
from urllib.parse import parse_qsl, urlsplit
from uuid import uuid4

import pytest
from waypost_client import Conflict, Invalid, NotFound
from waypost_client.exchanging import Request

from tests.support import cast


def test_the_list_has_the_same_filters(world, waypost, key):
    edited = waypost.register("Refund", key=f"{key}/1", run=key, draft="Hi", editable=True)
    world.approve(edited, draft="Hello")
    inline = waypost.register("Refund", key=f"{key}/2", run=key, policy=cast.policy())
    began, service = datetime.fromisoformat(edited.raw["created_at"]), edited.raw["service"]
    both = {edited.id, inline.id}

    def found(**filters):
        return {each.id for each in waypost.approvals(run=key, **filters)}

    assert found(edited=True) == found(policy="Default") == {edited.id}
    assert found(edited=False) == {inline.id}
    assert found(service=service.upper()) == found(since=began) == both
    assert found(since=date(2020, 1, 1), until="2999-01-01") == both
    assert found(service="other") == found(until=began) == found(since="2999-01-01") == set()
    assert len(found(limit=1)) == 1
    for name, value in [("policy", " "), ("since", datetime.now(UTC).replace(tzinfo=None))]:
        with pytest.raises(Invalid, match=f"/{name}"):
            found(**{name: value})


def test_acknowledging_listing_and_the_trail(world, waypost, key):
    older, newer = (waypost.register("Refund", key=f"{key}/{n}", run=key) for n in range(2))
    with pytest.raises(Conflict, match="still pending"):
        waypost.ack(older)
    world.approve(older)
    for _ in range(2):
        waypost.ack(waypost.wait(older))

    assert {each.id for each in waypost.approvals(run=key)} == {newer.id, older.id}
    assert [each.id for each in waypost.approvals(run=key, status="pending")] == [newer.id]
    assert [event.type.partition(".")[2] for event in waypost.events(older)] == [
        *("registered", "voted", "decided", "acknowledged")
    ]
    with pytest.raises(NotFound):
        waypost.get(uuid4().hex)


def test_the_list_comes_in_pages_of_its_limit(world, key):
    client = world.client()
    ids = [client.register("Refund", key=f"{key}/{n}", run=key).id for n in range(3)]
    newest_first = [each.id for each in client.approvals(run=key)]

    def page(query):
        return (yield Request("GET", "approvals", query))

    first = client.perform(page({"run": key, "limit": 2}))
    client.register("Refund", key=f"{key}/later", run=key)
    second = client.perform(page(dict(parse_qsl(urlsplit(first["next"]).query))))

    assert sorted(newest_first) == sorted(ids)
    assert [each["id"] for each in first["results"]] == newest_first[:2]
    assert ([each["id"] for each in second["results"]], second["next"]) == (newest_first[2:], None)
