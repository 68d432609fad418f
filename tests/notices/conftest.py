import json

import pytest

from approvals.lifecycle.timers import Timers
from approvals.models import Channel, Group
from approvals.notices.announcing import Occasions
from approvals.notices.chat import Chat
from approvals.notices.mail import Mail
from approvals.work.drainer import Drainer
from tests.support.peers import Receiver


@pytest.fixture
def frozen(time_machine):
    time_machine.move_to("2030-01-07T09:00:00Z", tick=False)
    return time_machine


@pytest.fixture
def send(db):
    def drain():
        for queue in (Timers(), Occasions(), Mail(), Chat()):
            Drainer(queue).drain()

    return drain


@pytest.fixture
def mail(frozen, smtp, send):
    """Do what is due, and return the letters that it brought."""

    def fetch():
        send()
        return smtp.take()

    return fetch


class Room(Receiver):
    """A chat service."""

    def url(self, scheme="json"):
        return f"{self.origin.replace('http', scheme)}/a-secret-token-0123456789"

    def connect(self, group, scheme="json", **fields):
        group, _ = Group.objects.get_or_create(name=group)
        return Channel.objects.create(group=group, url=self.url(scheme), label=scheme, **fields)

    def take(self):
        posts = [json.loads(request.body) for request in self.requests]
        self.requests.clear()
        return [post.get("message") or post["text"] for post in posts]


@pytest.fixture
def room():
    with Room() as server:
        yield server


@pytest.fixture
def chat(frozen, room, send):
    """Do what is due, and return the messages that it brought."""

    def fetch():
        send()
        return room.take()

    return fetch
