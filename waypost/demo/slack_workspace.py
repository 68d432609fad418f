"""The demo's people and channel in the fake Slack, and the first messages to them."""

from collections.abc import Iterable, Mapping
from typing import Any

from django.conf import settings

from approvals.models import Group, Person
from approvals.notices.announcing import Occasions
from approvals.slack.manifest import manifest
from approvals.slack.senders import ChannelPosts, DirectMessages
from approvals.slack.views import PATH
from approvals.work.drainer import Drainer
from waypost.demo.fake_slack import FakeSlack


def set_up(slack: FakeSlack, people: Iterable[Person], sample: Mapping[str, Any]) -> None:
    slack.manifest = manifest(uses_socket_mode=False)
    slack.request_url = settings.WAYPOST_URL + PATH
    slack.page.tips = sample["tips"]
    # The page opens as the first account.
    in_order = sorted(people, key=lambda person: person.username != sample["opens_as"])
    accounts = [slack.add_user(person.username, person.email) for person in in_order]
    guest = slack.add_user(sample["guest"], f"{sample['guest']}@example.com", is_restricted=True)
    channel = slack.add_channel(sample["channel"], *accounts, guest)
    Group.objects.get(name=channel.name).channels.create(
        slack_channel=channel.id, label="A fake Slack"
    )


def send_waiting() -> None:
    """Before the server runs. It would put all that waits for a person into one digest."""
    Drainer(Occasions()).drain()
    Drainer(DirectMessages()).drain()
    Drainer(ChannelPosts()).drain()
