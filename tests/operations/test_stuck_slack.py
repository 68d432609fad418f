import pytest

from approvals import clock
from approvals.models import Channel, Heartbeat
from approvals.slack import socket_mode
from approvals.slack.queues import SLACK_QUEUES
from approvals.slack.updates import Updates
from approvals.work import heartbeats
from approvals.work.drainer import Drainer
from tests.operations.operating import counting_queries
from tests.support.slack import DRAFT, policy
from waypost.demo.fake_slack import Down, Error, RateLimited
from waypost.operations.diagnosis import slack as diagnosis
from waypost.operations.stuck import panel

QUEUES = ["slack", "slack_channels", "slack_updates"]


@pytest.fixture
def work(slack, work):
    """With Slack's queues too."""

    def with_slack(seconds=0):
        work(seconds)
        for kind in SLACK_QUEUES:
            Drainer(kind()).drain()

    return with_slack


def test_all_whom_one_cause_touches_are_one_group_with_one_retry(
    slack, operator, work, shop, monkeypatch
):
    monkeypatch.setattr(panel, "_MOST_ROWS", 2)
    users = [slack.colleague(f"finance-{number}", "finance") for number in range(3)]
    slack.faults["*"] = Error("invalid_auth")
    shop.register(policy=policy("group:finance"))
    work()
    assert len(operator.sees()["slack_messages_failing"]) == 3
    assert operator.reads("slack_messages_failing").count("Check WAYPOST_SLACK_BOT_TOKEN") == 1

    slack.faults.clear()
    [scope] = {each.scope for each in diagnosis._failing_messages(clock.now())}
    operator.confirms(operator.opens("slack_messages_failing", "Retry", all=scope))
    work()
    assert ([len(slack.direct_messages(user)) for user in users], operator.sees()) == ([1] * 3, {})


@pytest.mark.parametrize(("fault", "said"), [(Down(), "503"), (RateLimited(5), "limiting")])
def test_updates_that_fail_are_one_finding(slack, operator, work, shop, fault, said):
    for number in range(3):
        slack.colleague(f"finance-{number}", "finance")
    approval = shop.register(draft=DRAFT, policy=policy("group:finance"))
    work()
    slack.faults["chat.update"] = fault
    shop.cancel(approval)
    work()
    assert operator.sees() == {"slack_updates_failing": ["slack_updates"]}
    assert said in operator.reads("slack_updates_failing")
    assert "Waiting: 3." in operator.reads("slack_updates_failing")

    slack.faults.clear()
    work(10)
    assert operator.sees() == {}


def test_slacks_queues_are_watched_only_while_it_is_on(
    slack, operator, work, shop, reviewer_1, time_machine, settings
):
    slack.account_of(reviewer_1)
    shop.register()
    work()
    for kind in SLACK_QUEUES:
        heartbeats.beat(kind.name, clock.now())
    Updates().rows().update(due_at=clock.now())
    time_machine.shift(600)
    found, measures = operator.sees(), operator.measures()
    assert set(QUEUES) <= set(found["workers_silent"])
    assert "The updates are behind. Waiting: 1." in operator.reads("slack_updates_failing")
    assert [measures[f"queue_depth {name}"] for name in QUEUES] == [0, 0, 1]
    assert measures["queue_lag_seconds slack_updates"] == 600

    settings.WAYPOST_SLACK_BOT_TOKEN = ""
    with counting_queries() as queries:
        assert "slack" not in str(operator.sees())
    assert "queue_depth slack" not in operator.measures()
    tables = ("approvals_slackmessage", "approvals_slackaccount")
    assert not [each for each in queries if any(table in each["sql"] for table in tables)]


def test_a_slack_channel_fails_as_chat_and_is_listed_once_slack_is_off(
    slack, operator, work, shop, reviewer_1, settings
):
    channel = slack.connect("reviewers")
    slack.faults["chat.postMessage"] = Error("not_in_channel")
    shop.register()
    work()
    assert "not_in_channel" in operator.reads("chat_failing")
    slack.faults.clear()
    operator.presses("chat_failing", "Retry")
    work()
    assert (len(slack.messages(channel)), operator.sees()) == (1, {})

    settings.WAYPOST_SLACK_BOT_TOKEN = ""
    assert list(operator.sees()) == ["chat_failing"]
    assert "The Slack app is off" in operator.reads("chat_failing")
    assert "Retry…" not in operator.reads("chat_failing")
    Channel.objects.update(is_active=False)
    assert operator.sees() == {}


def test_a_bot_token_alone_lets_no_click_arrive(slack, operator, settings):
    assert operator.sees() == {}
    settings.WAYPOST_SLACK_SIGNING_SECRET = ""
    assert operator.sees() == {"slack_clicks_impossible": ["clicks"]}


def test_socket_mode_is_missed_unless_some_process_is_connected(slack, operator, work, settings):
    settings.WAYPOST_SLACK_APP_TOKEN = slack.app_token
    assert operator.sees() == {}
    work()
    assert "No server is trying" in operator.reads("slack_disconnected")
    Heartbeat.objects.create(queue=socket_mode.LAST_FAILURE, at=clock.now(), error="Refused.")
    assert operator.sees() == {"slack_disconnected": ["socket"]}
    assert "The last try failed. Refused." in operator.reads("slack_disconnected")

    work(1)
    heartbeats.beat(socket_mode.HEARTBEAT, clock.now())
    assert operator.sees() == {}
    work(600)
    assert "No server is trying" in operator.reads("slack_disconnected")
    settings.WAYPOST_SLACK_APP_TOKEN = ""
    assert operator.sees() == {}
