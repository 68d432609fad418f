"""Narrowing the list of approvals."""

from datetime import UTC, datetime

import pytest

from approvals.access import grants
from tests.support import cast
from tests.support.api import refusal
from tests.support.rules import EMBARGO, small


@pytest.fixture
def history(refunds, shop, reviewer, time_machine):
    """One approval at noon on each of 1 to 5 March, keyed by what is special about it."""
    refunds.save(EMBARGO, small())
    other = cast.api_of(grants.add_service("other", []))

    def edited(key):
        approval = shop.register(key=key, draft="Dear", editable=True, policy=cast.policy())
        assert reviewer.vote(approval, draft="Dearest").status_code == 200

    registrations = {
        "small": refunds.register,
        "embargo": lambda key: refunds.register(data={"country": "XA"}, key=key),
        "large": lambda key: refunds.register(500, key=key),
        "edited": edited,
        "other": other.register,
    }
    for day, (key, register) in enumerate(registrations.items(), start=1):
        time_machine.move_to(datetime(2030, 3, day, 12, tzinfo=UTC), tick=False)
        register(key=key)


def keys(api, query):
    """Of every page, oldest first."""
    found, url = [], f"/approvals?{query}"
    while url:
        page = api.get(url.rpartition("/api/v1")[2]).json()
        found += [row["key"] for row in page["results"]]
        url = page["next"]
    return " ".join(reversed(found))


def test_each_filter_narrows_every_page_for_a_reviewer_and_an_auditor(history, reviewer):
    expected = {
        "policy=+Refunds": "small embargo large",
        "policy=unknown": "",
        "service=OTHER": "other",
        "service=unknown": "",
        "rule=Small": "small",
        "rule=embargo&status=approved": "",
        "edited=TRUE": "edited",
        "edited=false&service=shop": "small embargo large",
        "since=2030-03-04": "edited other",
        "until=3+March+2030": "small embargo",
        "since=2030-03-02T12:00:00Z&until=2030-03-04T12:00:00Z": "embargo large",
        "since=2030-03-02T13:00:00+01:00&policy=refunds": "embargo large",
        "since=2030-03-04T13:00:00.0001%2B01:00": "other",
        "since=2030-03-02&until=2030-03-02": "",
    }
    for api in (reviewer, cast.api_of(cast.person("auditor-1", role="auditor"))):
        assert {query: keys(api, f"limit=1&{query}") for query in expected} == expected


def test_no_filter_shows_what_the_caller_may_not_read(history, shop):
    assert keys(shop, "service=other") == ""
    assert keys(shop, "service=shop&edited=true") == "edited"
    assert keys(cast.api_of(cast.person("stranger-1")), "policy=refunds") == ""


@pytest.mark.parametrize("name", ["policy", "service", "rule", "edited", "since", "until"])
def test_a_blank_or_unreadable_filter_is_refused(shop, name):
    for value in ("", "+", "%00", "%3F"):
        assert refusal(shop.get(f"/approvals?{name}={value}")) == (400, "invalid", f"/{name}")


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("since=03/04/2030", "Write 4 Mar 2030 or 3 Apr 2030"),
        ("until=2030-03-04T12:00:00", "has no time zone"),
        ("since=2030-03-04&until=2030-03-01", "Must not be before `since`"),
        ("edited=maybe", "Must be true or false"),
    ],
)
def test_a_filter_in_doubt_is_told_why(shop, query, cause):
    assert cause in shop.get(f"/approvals?{query}").json()["detail"]
