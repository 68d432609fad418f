import pytest

from approvals.lifecycle import cancelling
from approvals.models import Event
from runs.engine import mending
from tests.admin.staff import Staff
from tests.pages.reading import words
from tests.support import cast
from waypost.flow import Flow, Signal

AUDIT = "/admin/audit/"


@pytest.fixture
def auditor(work):
    return Staff("auditor-1", "auditor")


@pytest.fixture
def refund(auditor, shop):
    """Decided by someone whose name is part of another's, beside an approval that is not."""
    Event.objects.all().delete()
    voter = cast.person("finance-1", "reviewers", name="Trésor Lead")
    other = cast.person("finance-2", "reviewers", name="Trésor Leader of the Shop")
    refund = shop.register(title="Refund #1042 for Café Nord")
    cast.api_of(voter).vote(refund)
    cast.api_of(other).vote(shop.register(title="Ship order 7"))
    return refund


def found(auditor, **search):
    return [row.event for row in auditor.get(AUDIT, search).context["rows"]]


def test_an_approval_is_found_by_any_link_or_by_its_title(auditor, refund):
    its_own = list(Event.objects.filter(approval=refund["id"]).order_by("-id"))
    links = [f"{refund['url']}?tab=all", f"{refund['url']}#activity"]

    for typed in (*links, refund["title"], "cafe #1042", '"refund #1042"'):
        assert found(auditor, about=typed) == its_own, typed
    assert found(auditor, about="refund 7") == []


def test_claims_are_found_by_their_type_and_told_in_words(auditor, shop, reviewer):
    reviewer.claim(approval := shop.register(policy=cast.policy(claim_for="10m")))
    other = cast.api_of(cast.person("reviewer-2", "reviewers"))
    other.claim(approval, take_over=True)
    other.release(approval)

    assert len(found(auditor, type="approval.claimed")) == 2
    page = words(auditor.get(AUDIT, {"about": approval["url"]}))
    assert "reviewer-2 took it over from reviewer-1" in page
    assert "reviewer-2 released it" in page


def test_a_person_is_found_by_their_full_name(auditor, refund):
    for field in ("about", "who"):
        first, second = (found(auditor, **{field: name}) for name in ("finance-1", "finance-2"))

        assert first == found(auditor, **{field: "trésor  LEAD"}) != []
        assert set(found(auditor, **{field: "tresor"})) == {*first, *second}


def test_a_services_name_does_not_find_people_who_have_it_in_theirs(auditor, refund):
    assert {event.actor["id"] for event in found(auditor, who="shop")} == {"shop"}


@pytest.mark.parametrize(
    ("dates", "name"),
    [
        ({"since": "2029-01-01", "until": "2029-03-31"}, "2029-01-01-to-2029-03-31"),
        ({"since": "2029-01-01"}, "2029-01-01-to-2030-01-07"),
        ({"until": "2029-03-31"}, "to-2029-03-31"),
        ({}, "2030-01-07"),
    ],
)
def test_a_download_is_named_for_its_dates(auditor, dates, name):
    auditor.person.time_zone = "Asia/Tokyo"
    auditor.person.save()

    download = auditor.get(AUDIT, {"format": "csv", **dates})

    assert download["Content-Disposition"] == f'attachment; filename="audit-{name}.csv"'


@pytest.mark.parametrize("day", ["0001-01-01", "9999-12-30", "9999-12-31", "0001-01-01 00:00:00Z"])
@pytest.mark.parametrize("zone", ["Pacific/Kiritimati", "Pacific/Honolulu"])
def test_a_date_at_the_end_of_the_calendar_is_no_fault(auditor, day, zone):
    auditor.person.time_zone = zone
    auditor.person.save()

    for end in ("since", "until"):
        assert auditor.get(AUDIT, {"format": "csv", end: day}).status_code in (200, 400)


def test_days_and_times_are_read_in_the_readers_zone(auditor, refund):
    """It is 09:00 UTC on 7 January, and still the 6th in Honolulu."""
    auditor.person.time_zone = "Pacific/Honolulu"
    auditor.person.save()

    assert found(auditor, since="2030-01-07") == []
    assert found(auditor, since="2030-01-06 23:30:00") == []
    assert found(auditor, until="2030-01-06") == found(auditor) != []


def test_people_are_called_by_name_and_told_apart_by_username(auditor, refund, shop):
    shop.register(policy=cast.policy("user:finance-1"))

    page = words(auditor.get(AUDIT))

    assert "put Trésor Lead (finance-1) in the group reviewers" in page
    assert "shop asked Trésor Lead" in page
    assert "Trésor Lead approved" in page
    assert "approval.voted by finance-1" in page


def test_a_reason_stands_apart_from_the_counts(auditor, service, shop):
    shop.register()
    cancelling.cancel_all_pending(auditor.person, service, "3 were duplicates.")

    assert "Approvals: 1. Runs: 0.\nReason: 3 were duplicates." in auditor.get(AUDIT).text


def test_a_run_is_named_by_its_key(flows, auditor):
    run = flows.run(Flow("order", [Signal("go")]))
    mending.cancel(auditor.person, run["id"], "A duplicate.")

    page = words(auditor.get(AUDIT))

    assert run["key"] in page
    assert run["id"] not in page
