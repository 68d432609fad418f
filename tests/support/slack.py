"""The fake Slack, with this process as its app."""

from contextlib import contextmanager

from django.test import Client

from approvals.lifecycle.timers import Timers
from approvals.models import Group
from approvals.notices.announcing import Occasions
from approvals.notices.mail import Mail
from approvals.slack import api, interactions
from approvals.slack.manifest import manifest
from approvals.slack.senders import ChannelPosts, DirectMessages
from approvals.slack.updates import Updates
from approvals.work.drainer import Drainer
from approvals.work.threads import in_thread
from tests.support import cast
from waypost.demo.fake_slack import Clock, FakeSlack

DRAFT = {"text": "Refund 120 EUR to the card.", "data": {"order": 1042, "amount": "120.00"}}


def policy(*reviewers, **rules):
    return cast.policy(*reviewers, decide_in_slack=True, **rules)


class Slack(FakeSlack):
    """Its clock stands still and it limits no rate, unless a test says so."""

    def __init__(self):
        super().__init__(clock=Clock(), manifest=manifest(uses_socket_mode=False))
        self.rates.clear()
        self.request_url = self._post
        self.handling = []
        # Otherwise a click returns with its acknowledgement, while the app may still be at work.
        self.waits_for_the_app = True

    def _post(self, body, headers):
        answer = Client(enforce_csrf_checks=True).post(
            "/slack/interactions", body, headers["Content-Type"], headers=headers
        )
        if self.waits_for_the_app:
            self.wait_for_the_app()
        return answer

    def wait_for_the_app(self):
        while self.handling:
            self.handling.pop().result(30)

    def account_of(self, person, **fields):
        return self.add_user(person.username, person.email, **fields)

    def colleague(self, username, *groups):
        """The Slack account of a new person."""
        return self.account_of(cast.person(username, *groups, password=None))

    def connect(self, group, *members, **fields):
        channel = self.add_channel(group, *members)
        channels = Group.objects.get(name=group).channels
        channels.create(slack_channel=channel.id, label="Slack", **fields)
        return channel

    def catch_up(self):
        """Do all the background work that is due."""
        for queue in (Timers, Occasions, DirectMessages, ChannelPosts, Updates, Mail):
            Drainer(queue()).drain()

    def latest(self, user):
        self.catch_up()
        return self.direct_messages(user)[-1]

    def told(self, user):
        """The last private reply."""
        return self.private_replies(user)[-1].shown

    def called(self, method):
        return [call for call in self.calls if call.method == method]


@contextmanager
def installed(settings, monkeypatch):
    with Slack() as slack:

        def start(work):
            slack.handling.append(in_thread(work))

        settings.WAYPOST_SLACK_BOT_TOKEN = slack.bot_token
        settings.WAYPOST_SLACK_SIGNING_SECRET = slack.signing_secret
        settings.WAYPOST_SLACK_API_URL = slack.api_url
        monkeypatch.setattr(api, "_limited_until", {})
        monkeypatch.setattr(api, "_workspaces", {})
        monkeypatch.setattr(interactions, "in_thread", start)
        # So that no test depends on the speed of the machine.
        monkeypatch.setattr(interactions, "ANSWER_SECONDS", 30)
        monkeypatch.setattr(api, "HURRIED_SECONDS", 30)
        yield slack
    # Whatever a test is about, the app must have kept to Slack's limits on what it sends.
    assert [call for call in slack.refused if call.error in _OUR_FAULTS] == []


_OUR_FAULTS = ("invalid_blocks", "invalid_arguments", "msg_blocks_too_long", "missing_scope")
