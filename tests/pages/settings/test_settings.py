import re

import pytest
from django.test import Client

from approvals import clock
from approvals.access import people, tokens
from approvals.models import Delegation, Person, Token
from tests.pages.reading import can_vote, elements, path, signed_in, words
from tests.support import cast
from tests.support.api import Api

AWAY = {"delegate": "deputy-1", "first_day": "30 Mar", "last_day": "31 Mar"}


@pytest.fixture(autouse=True)
def _late_on_a_wednesday(time_machine):
    time_machine.move_to("2030-03-27T23:30Z", tick=False)


@pytest.fixture
def deputy(db):
    return cast.person("deputy-1")


def do(tab, act, **fields):
    return tab.post("/settings", {"do": act, **fields}, follow=True)


def field(page, name):
    return next(each for each in elements(page) if each.get("name") == name)


def span():
    delegation = Delegation.objects.get()
    return [clock.stamp(at)[:16] for at in (delegation.starts_at, delegation.ends_at)]


def test_the_page_is_for_people_who_are_signed_in(client, db):
    assert client.get("/settings").url == "/accounts/login/?next=/settings"
    assert client.post("/settings", {"do": "add_token", "name": "x"}).status_code == 302
    assert not Token.objects.exists()


def test_a_form_from_elsewhere_changes_nothing(reviewer_1):
    tab = Client(enforce_csrf_checks=True)
    tab.force_login(reviewer_1)

    assert do(tab, "add_token", name="x").status_code == 403
    assert not Token.objects.exists()


def test_the_zone_and_the_choice_of_mail_are_saved_and_nothing_else(tab):
    page = do(tab, "save_preferences", time_zone="asia/tokyo", mail_reminders="on", role="admin")

    person = Person.objects.get()
    assert (person.time_zone, person.role) == ("Asia/Tokyo", "")
    assert (person.mail_when_asked, person.mail_reminders) == (False, True)
    assert "it is now 28 Mar 2030, 08:30 JST" in words(page)
    assert "checked" in field(page, "mail_reminders")
    assert "checked" not in field(page, "mail_when_ended")


@pytest.mark.parametrize("zone", ["Mars/Olympus", "../../etc/passwd", "\0"])
def test_an_unknown_zone_marks_its_field(tab, zone):
    page = do(tab, "save_preferences", time_zone=zone, mail_reminders="on")

    assert (page.status_code, field(page, "time_zone")["aria-invalid"]) == (400, "true")
    assert "checked" not in field(page, "mail_when_asked")
    assert Person.objects.get().mail_when_asked


def test_a_zone_that_the_list_lacks_stays_selected(tab):
    page = do(tab, "save_preferences", time_zone="US/Eastern")

    assert {"value": "US/Eastern", "selected": None, "tag": "option"} in elements(page, "option")


@pytest.mark.parametrize("sends", [True, False])
def test_the_page_says_when_no_mail_is_sent(tab, settings, sends):
    settings.WAYPOST_SENDS_MAIL = sends

    assert ("sends no mail" in words(tab.get("/settings"))) is not sends


@pytest.mark.parametrize(
    ("chosen", "browser", "expected"),
    [
        # The clocks go forward in Paris on the 31st.
        ("Europe/Paris", "Asia/Tokyo", ["2030-03-29T23:00", "2030-03-31T22:00"]),
        ("", "Asia/Tokyo", ["2030-03-29T15:00", "2030-03-31T15:00"]),
        ("", "", ["2030-03-30T00:00", "2030-04-01T00:00"]),
    ],
)
def test_an_absence_is_whole_days_in_the_persons_zone(tab, deputy, chosen, browser, expected):
    Person.objects.update(time_zone=chosen)

    tab.cookies["zone"] = browser
    page = do(tab, "add_absence", **AWAY)

    assert span() == expected
    assert "deputy-1 stands in for you" in words(page)


def test_today_is_the_persons_own(tab, deputy):
    Person.objects.update(time_zone="Asia/Tokyo")

    page = do(tab, "add_absence", delegate="deputy-1", last_day="today")

    assert "28 Mar 2030, 08:30 JST to 28 Mar 2030, 23:59 JST" in words(page)


@pytest.mark.parametrize(
    ("name", "typed", "cause"),
    [
        ("first_day", "04/05/2030", "could mean two days"),
        ("last_day", "29 Mar", "must not end before it starts"),
        ("last_day", "31 Dec 9999", "Check the year"),
        ("first_day", "0001-01-01", "Check the year"),
        ("last_day", "1 Jan 2032", "a year at most"),
        ("last_day", '"><b>', "Must be a date"),
        ("last_day", " ", "Say when your last day"),
        ("delegate", "reviewer-1", "other than yourself"),
        ("delegate", "\0", "Null characters"),
    ],
)
def test_a_wrong_absence_marks_its_field_and_keeps_the_typing(tab, deputy, name, typed, cause):
    sent = {**AWAY, name: typed}

    page = do(tab, "add_absence", **sent)

    assert page.status_code == 400
    assert cause in words(page)
    assert [each["name"] for each in elements(page) if "aria-invalid" in each] == [name]
    assert "autofocus" in field(page, name)
    assert all(field(page, day)["value"] == sent[day] for day in ("first_day", "last_day"))
    assert not Delegation.objects.exists()


def test_sending_an_absence_twice_adds_it_once(tab, deputy):
    do(tab, "add_absence", **AWAY)

    assert "already stands in" in words(do(tab, "add_absence", **AWAY))
    assert Delegation.objects.count() == 1


@pytest.mark.parametrize("ended_by", ["reviewer-1", "deputy-1"])
def test_a_stand_in_votes_until_either_side_ends_it(tab, deputy, shop, ended_by):
    approval, theirs = shop.register(), signed_in(deputy)
    do(tab, "add_absence", delegate="deputy-1", last_day="Friday")
    assert "You stand in for reviewer-1" in words(theirs.get("/settings"))
    assert can_vote(theirs.get(path(approval)))

    ender = signed_in(Person.objects.get(username=ended_by))
    page = do(ender, "end_absence", id=Delegation.objects.get().pk)

    assert "End now" not in words(page)
    assert theirs.get(path(approval)).status_code == 404


def test_nobody_ends_or_revokes_what_is_anothers(tab, deputy, reviewer_1):
    do(tab, "add_absence", **AWAY)
    token = tokens.issue(reviewer_1, "laptop")
    other = signed_in(cast.person("admin-1", role="admin"))

    do(other, "end_absence", id=Delegation.objects.get().pk)
    page = do(other, "revoke_token", id=token.id)

    assert span() == ["2030-03-30T00:00", "2030-04-01T00:00"]
    assert tokens.holder_of(token.secret) == reviewer_1
    assert "laptop" not in words(page)


@pytest.mark.parametrize("side", ["reviewer-1", "deputy-1"])
def test_deactivating_either_side_ends_a_planned_absence(tab, deputy, side):
    do(tab, "add_absence", **AWAY)

    people.deactivate(Person.objects.get(username=side))

    assert not Delegation.objects.exists()


def test_a_token_is_shown_once_and_works_until_it_is_revoked(tab):
    page = do(tab, "add_token", name="<b>laptop</b>")
    [secret] = re.findall(r"wpp_\w+", page.text)
    assert "no-store" in page.headers["Cache-Control"]
    assert Api(secret).get("/approvals").status_code == 200

    later = tab.get("/settings")
    assert secret not in later.text
    assert f"<b>laptop</b> Ends in {secret[-4:]}" in words(later)

    assert "laptop</b>" not in words(do(tab, "revoke_token", id=Token.objects.get().pk))
    assert Api(secret).get("/approvals").status_code == 401


@pytest.mark.parametrize(
    ("name", "cause"), [(" Laptop", "with this name"), (" ", "Name it"), ("x" * 61, "at most 60")]
)
def test_a_token_needs_a_name_of_its_own(tab, name, cause):
    do(tab, "add_token", name="laptop")

    page = do(tab, "add_token", name=name)

    assert cause in words(page)
    assert (field(page, "name")["value"], Token.objects.count()) == (name, 1)


def test_a_person_has_a_limited_number_of_tokens(tab, reviewer_1):
    for _ in range(tokens.MOST_OWN):
        tokens.issue(reviewer_1)

    assert "Revoke one first" in words(do(tab, "add_token", name="one more"))
    assert Token.objects.count() == tokens.MOST_OWN


@pytest.mark.parametrize("odd", ["", "x", "\0", "9" * 30, "9" * 5000])
def test_no_odd_id_or_action_fails(tab, odd):
    answers = {do(tab, act, id=odd).status_code for act in (odd, "end_absence", "revoke_token")}

    assert answers <= {200, 400}
