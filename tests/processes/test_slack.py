"""The Slack app in real servers and workers."""

import signal

import pytest

from tests.support.installation import free_port
from tests.support.mail import MailServer
from tests.support.slack import DRAFT, policy
from tests.support.waiting import until
from waypost.demo.fake_slack import Clock, FakeSlack, Hang


@pytest.fixture
def slack(stopped_site):
    """Its clock stands still, so no acknowledgement is late on a busy machine."""
    with FakeSlack(clock=Clock()) as slack:
        slack.rates.clear()
        slack.user = slack.add_user("reviewer-1", "reviewer-1@example.com")
        stopped_site.installation.environment.update(
            WAYPOST_SLACK_BOT_TOKEN=slack.bot_token, WAYPOST_SLACK_API_URL=slack.api_url
        )
        yield slack


def ask(site, slack, **fields):
    """The approval, and its direct message."""
    before = len(slack.direct_messages(slack.user))
    approval = site.shop.register(draft=DRAFT, policy=policy(), **fields)
    slack.wait_for(lambda: len(slack.direct_messages(slack.user)) > before, 60)
    return approval, slack.direct_messages(slack.user)[-1]


def approve_in_slack(site, slack):
    approval, message = ask(site, slack)
    assert slack.click(slack.user, message, "Approve").ok
    slack.wait_for(lambda: "reviewer-1 approved this." in slack.posted[message.ts].shown, 60)
    assert site.shop.read(approval)["decision"]["decided_by"]["id"] == "reviewer-1"


def test_two_instances_take_clicks_over_sockets_and_one_goes_on_alone(stopped_site, slack):
    installation = stopped_site.installation
    installation.environment["WAYPOST_SLACK_APP_TOKEN"] = slack.app_token
    installation.start()
    installation.spawn("second", [*installation.command, "serve", f"--port={free_port()}"])
    slack.wait_for(lambda: slack.sockets.count == 2, 60)
    # The fake gives each connection its turn.
    for _ in range(2):
        approve_in_slack(stopped_site, slack)

    installation.processes["second"].send_signal(signal.SIGTERM)
    installation.processes["second"].wait(60)
    slack.wait_for(lambda: slack.sockets.count == 1)

    approve_in_slack(stopped_site, slack)
    assert len(slack.direct_messages(slack.user)) == 3
    logs = installation.log("web") + installation.log("second")
    assert not [each for each in ("xapp-", "xoxb-", "ticket", "Traceback") if each in logs]


def test_clicks_come_by_http_and_a_slack_that_hangs_holds_up_nothing(stopped_site, slack, receiver):
    site, installation = stopped_site, stopped_site.installation
    installation.environment["WAYPOST_SLACK_SIGNING_SECRET"] = slack.signing_secret
    slack.request_url = f"{installation.url}/slack/interactions"
    with MailServer() as mail:
        installation.environment["EMAIL_URL"] = mail.url
        installation.start()
        approve_in_slack(site, slack)
        clicked, message = ask(site, slack, target=receiver.target)

        hang = slack.faults["*"] = Hang()
        voted = site.shop.register(title="While Slack hangs", target=receiver.target)
        assert hang.reached.wait(60)
        until(lambda: any("While Slack hangs" in each.text for each in mail.letters), 60)
        assert slack.click(slack.user, message, "Approve").ok
        assert site.reviewer.vote(voted).ok

        until(lambda: len(receiver.requests) >= 2, 60)
        assert [site.shop.read(each)["status"] for each in (clicked, voted)] == ["approved"] * 2


@pytest.mark.parametrize("stack", ["sqlite"], indirect=True)
def test_a_server_without_slack_does_not_import_its_libraries(stopped_site):
    installation = stopped_site.installation
    # Python then writes each import to the log.
    installation.environment["PYTHONPROFILEIMPORTTIME"] = "1"
    installation.may_fork = False
    installation.start()
    assert stopped_site.reviewer.vote(stopped_site.shop.register()).ok

    imported = {line.rpartition("|")[2].strip() for line in installation.log("web").splitlines()}
    assert "approvals.slack.socket_mode" in imported
    assert not imported & {"slack_sdk", "websockets.sync.client"}
