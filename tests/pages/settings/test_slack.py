import pytest

from approvals import clock
from approvals.models import Person, SlackAccount
from tests.pages.reading import elements, words

ALL_KINDS = {"mail_when_asked": "on", "mail_reminders": "on", "mail_when_ended": "on"}


@pytest.fixture
def turn_on(settings):
    """Enough for the page, which never calls Slack."""

    def turn_on(*, mail=True, slack=True):
        settings.WAYPOST_SENDS_MAIL = mail
        settings.WAYPOST_SLACK_BOT_TOKEN = "xoxb-unused" * slack

    return turn_on


def save(tab, **fields):
    return tab.post("/settings", {"do": "save_preferences", **fields}, follow=True)


def inputs(page, name):
    return [each for each in elements(page) if each.get("name") == name]


@pytest.mark.parametrize("mail", [True, False])
@pytest.mark.parametrize("slack", [True, False])
def test_the_page_speaks_only_of_what_the_installation_has(tab, turn_on, mail, slack):
    turn_on(mail=mail, slack=slack)

    page = tab.get("/settings")

    assert bool(inputs(page, "notices_by")) == (mail and slack)
    assert ("Slack" in page.text) == slack
    assert ("check your inbox here" in words(page)) == (not mail and not slack)
    assert ("When it ends without me" in words(page)) == (mail or not slack)


@pytest.mark.parametrize(
    ("chosen", "letters", "messages"), [("both", 1, 1), ("mail", 1, 0), ("slack", 0, 1)]
)
def test_a_person_is_told_where_they_chose(
    slack, smtp, tab, shop, reviewer_1, chosen, letters, messages
):
    user = slack.account_of(reviewer_1)

    page = save(tab, notices_by=chosen, **ALL_KINDS)
    shop.register()
    slack.catch_up()

    assert [each["value"] for each in inputs(page, "notices_by") if "checked" in each] == [chosen]
    assert (len(smtp.take()), len(slack.direct_messages(user))) == (letters, messages)


@pytest.mark.parametrize(
    ("has", "sent"),
    [({}, {}), ({"mail": False}, {"notices_by": "mail"}), ({"slack": False}, {})],
)
def test_a_form_without_the_choice_does_not_change_it(tab, turn_on, has, sent):
    turn_on(**has)
    Person.objects.update(notices_by="slack")

    save(tab, time_zone="Asia/Tokyo", **sent)

    assert Person.objects.values_list("time_zone", "notices_by").get() == ("Asia/Tokyo", "slack")


@pytest.mark.parametrize("wanted", [True, False])
def test_the_choice_about_endings_is_kept_while_it_is_not_shown(tab, turn_on, wanted):
    turn_on(mail=False)
    Person.objects.update(mail_when_ended=wanted)

    [kept] = inputs(tab.get("/settings"), "mail_when_ended")
    save(tab, mail_when_ended=kept["value"])

    assert Person.objects.get().mail_when_ended is wanted


def test_an_unknown_place_is_refused(tab, turn_on):
    turn_on()

    page = save(tab, notices_by="pigeon")

    assert (page.status_code, Person.objects.get().notices_by) == (400, "both")
    assert "pigeon is not one of the available choices" in words(page)


def test_slack_tells_someone_who_chose_mail_once_there_is_no_mail(slack, tab, shop, reviewer_1):
    user = slack.account_of(reviewer_1)
    Person.objects.update(notices_by="mail")
    assert "not linked yet" in words(tab.get("/settings"))

    shop.register(title="Refund order 7")

    assert "Refund order 7" in slack.latest(user).shown
    page = words(tab.get("/settings"))
    assert "notices go only to Slack" in page
    assert "Your Slack account is linked." in page


def test_someone_whom_slack_does_not_know_learns_that_mail_stands_in(
    slack, smtp, tab, shop, settings
):
    save(tab, notices_by="slack", **ALL_KINDS)
    shop.register()
    slack.catch_up()

    assert len(smtp.take()) == 1
    why = "No Slack account has your email address."
    assert f"{why} You get mail instead. This was last checked" in words(tab.get("/settings"))
    settings.WAYPOST_SENDS_MAIL = False
    assert f"{why} Until that is fixed, you are told nothing" in words(tab.get("/settings"))


def test_the_page_says_when_messages_in_slack_are_failing(tab, turn_on, reviewer_1):
    turn_on()
    SlackAccount.objects.create(person=reviewer_1, user_id="U0123ABCD", failing_since=clock.now())

    assert "have been failing since" in words(tab.get("/settings"))
