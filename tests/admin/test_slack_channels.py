import pytest

from approvals.admin.slack_channels import id_in
from approvals.models import Channel, Event, Group
from tests.admin.staff import history, list_of, url_of
from tests.pages.reading import words
from waypost.demo.fake_slack import Down

WEBHOOK = "https://hooks.slack.com/services/T0123ABCD/B0123ABCD/abcdefghijklmnopqrstuvwx"


@pytest.fixture
def app_is_on(settings):
    """For what never calls Slack."""
    settings.WAYPOST_SLACK_BOT_TOKEN = "xoxb-unused"


@pytest.fixture
def add(operator, reviewer_1):
    group = Group.objects.get(name="reviewers")
    return lambda address: operator.add(Channel, group=group.pk, address=address)


def stored():
    return Channel.objects.values_list("url", "slack_channel", "label").get()


@pytest.mark.parametrize(
    "typed",
    [
        *("C0123ABCD", " c0123abcd\r\n", "\ufeff`C0123ABCD`", "#C0123ABCD"),
        *("Channel ID: C0123ABCD", "<#C0123ABCD|finance>", "<#C0123ABCD>"),
        "https://acme.slack.com/archives/C0123ABCD",
        "Acme.enterprise.Slack.com/archives/C0123ABCD/p1700000000000100?thread_ts=1.2",
        "https://app.slack.com/client/T0456EFGH/C0123ABCD/",
        "https://slack.com/app_redirect?team=T0456EFGH&channel=C0123ABCD",
    ],
)
def test_an_id_is_read_as_people_paste_it(app_is_on, typed):
    assert id_in(typed) == "C0123ABCD"


@pytest.mark.parametrize("form", ["https://acme.slack.com/archives/{}", "Channel ID: {}", "<#{}>"])
def test_an_id_without_a_digit_is_read_where_it_cannot_be_a_name(app_is_on, form):
    assert id_in(form.format("CDQFPEFAB")) == "CDQFPEFAB"


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("#finance", "by its name"),
        ("complaints", "by its name"),
        ("CUSTOMERS", "by its name"),
        ("#WAREHOUSE", "by its name"),
        ("#customers2030", "by its name"),
        ("D0123ABCD", "a direct message"),
        ("https://acme.slack.com/archives/D0123ABCD", "a direct message"),
        ("U0123ABCD", "a person"),
        ("https://acme.slack.com/team/W0123ABCD", "a person"),
        ("https://app.slack.com/client/T0456EFGH", "does not hold a channel's id"),
    ],
)
def test_what_is_no_channels_id_is_named(app_is_on, typed, cause):
    with pytest.raises(ValueError, match=cause):
        id_in(typed)


@pytest.mark.parametrize("typed", ["C0123ABCD", "https://acme.slack.com/archives/C0123ABCD"])
def test_an_id_is_refused_while_the_app_is_off(add, typed):
    page = add(typed)

    assert "The Slack app is off" in words(page)
    assert "Slack channel" not in words(page)
    assert not Channel.objects.exists()


def test_a_channel_that_is_added_by_its_link_is_posted_to(slack, add, operator, shop):
    room = slack.add_channel("finance")

    add(f"https://acme.slack.com/archives/{room.id}")
    shop.register(title="Refund order 7")
    slack.catch_up()

    assert stored() == ("", room.id, f"Slack channel {room.id}")
    assert "Refund order 7" in slack.messages(room)[0].shown
    assert "already has a channel with this id" in words(add(room.id.lower()))


def test_a_test_message_goes_through_the_app(slack, add, operator):
    room = slack.add_channel("finance")
    add(room.id)
    channel = Channel.objects.get()

    assert "accepted the test message" in operator.act("send_test", channel).text
    assert slack.messages(room)[0].shown.startswith("A test from Waypost.")
    slack.faults["*"] = Down()
    assert "chat.postMessage" in operator.act("send_test", channel).text


def test_a_channel_switches_between_a_webhook_and_the_app(app_is_on, add, operator):
    add(WEBHOOK)
    channel = Channel.objects.get()
    assert stored() == (WEBHOOK, None, "Slack …uvwx")
    assert "has no effect" not in operator.get(url_of(channel)).text

    operator.edit(channel, address="C0123ABCD")
    operator.edit(channel, posts_reminders=[])
    assert stored() == ("", "C0123ABCD", "Slack channel C0123ABCD")
    assert "has no effect on a channel of the Slack app" in operator.get(url_of(channel)).text

    operator.edit(channel, address=WEBHOOK)
    assert stored() == (WEBHOOK, None, "Slack …uvwx")
    changes = [each.data for each in Event.objects.filter(type="channel.changed").order_by("id")]
    assert [each["has_new_url"] for each in changes] == [True, False, True]
    assert changes[0]["changes"] == {
        "label": {"from": "Slack …uvwx", "to": "Slack channel C0123ABCD"}
    }
    assert "Address (to Slack channel C0123ABCD)" in str(history(channel))


def test_a_channel_that_outlives_the_app_says_that_nothing_is_posted(
    slack, add, operator, settings
):
    add("C0123ABCD")
    channel = Channel.objects.get()
    settings.WAYPOST_SLACK_BOT_TOKEN = ""

    assert "Slack channel C0123ABCD" in operator.get(list_of(Channel)).text
    assert "Nothing is posted to this channel" in operator.get(url_of(channel)).text
    assert "The Slack app is off" in operator.act("send_test", channel).text
    assert not slack.calls
