import json
import re

import pytest
from requests.adapters import HTTPAdapter

from approvals.models import Channel, Notice
from approvals.notices import chat_services
from tests.support import cast
from tests.support.cast import policy

TITLE = "Refund order 1042"
SLACK = "https://hooks.slack.com/services/T00000000/B00000000/aaaaaaaaaaaaaaaaaaaawxyz"
GOOGLE_CHAT = "https://chat.googleapis.com/v1/spaces/AAAAwxyz/messages?key=k&token=t"
TEAMS = (
    "https://prod-1.westeurope.logic.azure.com:443/workflows/0123abcd/triggers/manual/"
    "paths/invoke?api-version=2016-06-01&sp=%2Ftriggers%2Fmanual%2Frun&sv=1.0&sig=abc"
)


def headlines(posts):
    return [post.splitlines()[0] for post in posts]


def test_a_channel_follows_an_approval_of_its_group(shop, reviewer, room, chat, frozen):
    room.connect("reviewers")
    room.connect("others")
    approval = shop.register(policy=policy(remind_every="1h"))

    [asked] = chat()
    assert asked.splitlines() == [
        f"Approval needed: {TITLE}",
        "From shop, for the reviewers group. "
        "If nobody acts, it expires on Tue 8 Jan 2030, 09:00 UTC.",
        approval["url"],
    ]
    frozen.shift(3600)
    assert headlines(chat()) == [f"Reminder: {TITLE}"]
    reviewer.vote(approval, "reject", comment="For colleagues only.")
    [ended] = chat()
    assert "reviewer-1 rejected this." in ended
    assert "colleagues" not in ended


def test_a_rejection_s_reason_is_in_the_chat_and_the_mail(shop, reviewer, room, chat, mail):
    cast.person("reviewer-2", "reviewers")
    room.connect("reviewers")
    approval = shop.register(policy=policy(reasons=["wrong-amount"]))
    assert chat()
    assert mail()

    reviewer.vote(approval, "reject", reason="wrong-amount")

    [letter], [message] = mail(), chat()
    for text in (message, letter.text, letter.html):
        assert "reviewer-1 rejected this. Reason: wrong-amount." in text


def test_a_group_s_channel_hears_nothing_until_it_is_escalated_to(shop, room, chat, frozen):
    cast.person("lead-1", "leads")
    room.connect("leads")
    shop.register(policy=policy(escalation=[("1h", "group:leads")]))
    assert chat() == []

    frozen.shift(3600)
    assert headlines(chat()) == [f"Escalated: {TITLE}"]


def test_a_channel_can_do_without_reminders_and_endings(shop, reviewer, room, chat, frozen):
    room.connect("reviewers", posts_reminders=False, posts_endings=False)
    approval = shop.register(policy=policy(remind_every="1h"))
    assert len(chat()) == 1

    frozen.shift(3600)
    assert chat() == []
    reviewer.vote(approval)
    assert chat() == []


def test_many_approvals_make_one_short_post(shop, room, chat):
    room.connect("reviewers")
    for _ in range(12):
        shop.register()

    [post] = chat()

    assert post.startswith("12 approvals need a decision for the reviewers group.")
    assert (post.count("/approvals/"), "And 7 more" in post) == (5, True)


def test_what_waits_for_a_channel_that_is_turned_off_is_dropped(shop, room, chat):
    room.connect("reviewers")
    shop.register()
    Channel.objects.update(is_active=False)
    assert (chat(), Notice.objects.filter(status="waiting").count()) == ([], 0)


def test_a_service_that_reads_markdown_gets_the_title_as_its_link(shop, room, chat):
    channel = room.connect("reviewers")
    Channel.objects.update(url=f"{channel.url}?format=markdown")
    approval = shop.register()
    assert headlines(chat()) == [f"**Approval needed:** [{TITLE}]({approval['url']})"]


@pytest.mark.parametrize(
    ("url", "link"),
    [(SLACK, "<{url}|{title}>"), (GOOGLE_CHAT, "<{url}|{title}>"), (TEAMS, "[{title}]({url})")],
    ids=["Slack", "Google Chat", "Teams"],
)
def test_each_service_gets_a_link_in_its_own_markup_and_no_mention(
    shop, room, send, monkeypatch, url, link
):
    def to_the_room(adapter, request, real=HTTPAdapter.send, **options):
        request.url = re.sub("^https://[^/]+", room.origin, request.url)
        return real(adapter, request, **{**options, "proxies": {}})

    monkeypatch.setattr(HTTPAdapter, "send", to_the_room)
    room.connect("reviewers")
    Channel.objects.update(url=url)
    approval = shop.register(title="Pay <!channel> <users/all> @all")

    send()

    [request] = room.requests
    posted = json.dumps(json.loads(request.body), ensure_ascii=False)
    title = "Pay \uff1c!channel\uff1e \uff1cusers/all\uff1e \uff20all"
    assert link.format(url=approval["url"], title=title) in posted
    assert Notice.objects.get().status == "sent"


@pytest.mark.parametrize(
    ("url", "name"),
    [
        (SLACK, "Slack …wxyz"),
        (GOOGLE_CHAT, "Google Chat"),
        (TEAMS, "Microsoft Teams"),
        ("mmosts://a.b/short", "Mattermost"),
    ],
)
def test_a_webhook_s_url_is_understood_as_its_service_gives_it(url, name):
    assert chat_services.label(url).startswith(name)


@pytest.mark.parametrize(
    ("url", "reason"),
    [
        ("general", "not a chat address"),
        ("https://example.com/hook", "not a chat address"),
        ("slack://", "not a chat address"),
        (f"{SLACK} {SLACK}", "one URL"),
        ("json://127.0.0.1/" + "a" * 2000, "one URL"),
        ("mailto://user:password@example.com", "posts only to Slack"),
        ("json://127.0.0.1/?Redirect=yes", "follows no redirect"),
        (f"{SLACK}?template=card.json", "would read a file"),
    ],
)
def test_a_url_that_cannot_be_used_is_refused_with_the_reason(url, reason):
    with pytest.raises(ValueError, match=reason):
        chat_services.label(url)
