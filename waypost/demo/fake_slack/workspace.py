"""What the fake Slack holds: accounts, channels, messages and dialogs."""

import itertools
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from waypost.demo.fake_slack import markup
from waypost.demo.fake_slack.blocks import Json, nodes


class Clock:
    """A clock that moves only when it is told to."""

    def __init__(self) -> None:
        self._now = time.time()

    def __call__(self) -> float:
        return self._now

    def advance(self, seconds: float) -> None:
        self._now += seconds


@dataclass
class User:
    id: str
    name: str
    email: str | None
    team_id: str
    is_restricted: bool = False
    is_ultra_restricted: bool = False
    is_bot: bool = False
    deleted: bool = False
    is_email_confirmed: bool = True
    # On Enterprise Grid, the further workspaces that the account belongs to.
    other_teams: tuple[str, ...] = ()


@dataclass
class Channel:
    id: str
    name: str
    members: set[str]
    is_private: bool = False
    is_archived: bool = False

    @property
    def is_im(self) -> bool:
        return self.id.startswith("D")


class _Surface:
    blocks: list[Json]

    @property
    def buttons(self) -> list[str]:
        return [node["text"]["text"] for node in nodes(self.blocks) if node.get("type") == "button"]


@dataclass(frozen=True)
class Message(_Surface):
    channel: str
    ts: str
    text: str
    blocks: list[Json]
    # User ids, names, "here", "channel" and the like.
    mentions: list[str]
    # Live links in the text. A button's `url` is not among them.
    links: list[str]
    unfurls: list[str]
    # The id of the one user who sees an ephemeral message.
    only_for: str | None = None

    @property
    def shown(self) -> str:
        return markup.shown(self.blocks or {"type": "mrkdwn", "text": self.text})


@dataclass(frozen=True)
class View(_Surface):
    id: str
    hash: str
    user: str
    blocks: list[Json]
    # The rest of what the app sent: title, submit, private_metadata and so on.
    modal: Json

    @property
    def title(self) -> str:
        return str(self.modal["title"]["text"])

    @property
    def shown(self) -> str:
        return markup.shown(self.blocks)

    @property
    def mentions(self) -> list[str]:
        return [target for kind, target in markup.live_in_blocks(self.blocks) if kind == "mention"]

    @property
    def links(self) -> list[str]:
        return [target for kind, target in markup.live_in_blocks(self.blocks) if kind == "link"]


@dataclass
class Grant:
    """A `trigger_id` or a `response_url`: what a click lets the app do for a while."""

    user: str
    expires: float
    uses_left: int
    message: Message | None = None


class Workspace:
    team_id = "T0FAKE"
    app_id = "A0FAKE"
    bot_id = "B0FAKE"

    def __init__(self, clock: Callable[[], float], manifest: Json | None) -> None:
        self.clock = clock
        self.manifest = manifest
        # Guards all that follows. It is never held while the app is called.
        self.changed = threading.Condition()
        self.users: dict[str, User] = {}
        self.channels: dict[str, Channel] = {}
        # By `ts`, oldest first.
        self.posted: dict[str, Message] = {}
        # By user id: a person has one dialog open at most.
        self.views: dict[str, View] = {}
        self.triggers: dict[str, Grant] = {}
        self.response_urls: dict[str, Grant] = {}
        self._serial = itertools.count(1)
        self.bot = self.add_user("waypost", is_bot=True)

    def add_user(self, name: str, email: str | None = None, **fields: Any) -> User:
        """Takes any field of User. A test may change the fields later."""
        defaults: Json = {"id": self.new_id("U"), "team_id": self.team_id}
        user = User(name=name, email=email, **defaults | fields)
        user.is_restricted |= user.is_ultra_restricted
        with self.changed:
            self.users[user.id] = user
        return user

    def add_channel(
        self, name: str, *members: User, is_private: bool = False, with_bot: bool = True
    ) -> Channel:
        ids = {user.id for user in members} | ({self.bot.id} if with_bot else set())
        channel = Channel(self.new_id("C"), name, ids, is_private)
        with self.changed:
            self.channels[channel.id] = channel
        return channel

    def direct_channel(self, user: User) -> Channel:
        id = f"D{user.id[1:]}"
        with self.changed:
            channel = Channel(id, "directmessage", {user.id, self.bot.id}, is_private=True)
            return self.channels.setdefault(id, channel)

    def messages(self, channel: Channel) -> list[Message]:
        """What every member sees, oldest first."""
        with self.changed:
            return [m for m in self.posted.values() if m.channel == channel.id and not m.only_for]

    def direct_messages(self, user: User) -> list[Message]:
        return self.messages(self.direct_channel(user))

    def private_replies(self, user: User) -> list[Message]:
        """The user's ephemeral messages in all channels, oldest first."""
        with self.changed:
            return [message for message in self.posted.values() if message.only_for == user.id]

    def dialog(self, user: User) -> View | None:
        return self.views.get(user.id)

    def wait_for(self, condition: Callable[[], object], timeout: float = 30) -> None:
        """Checks the condition after each call to the fake, and each change of connections."""
        with self.changed:
            if not self.changed.wait_for(condition, timeout):
                raise TimeoutError("The fake Slack never reached the awaited state.")

    def has_scope(self, scope: str) -> bool:
        return self.manifest is None or scope in self.manifest["oauth_config"]["scopes"]["bot"]

    def is_outsider(self, user: User) -> bool:
        return self.team_id not in (user.team_id, *user.other_teams)

    def new_id(self, prefix: str) -> str:
        return f"{prefix}{next(self._serial):010}"

    def new_ts(self) -> str:
        return f"{int(self.clock())}.{next(self._serial):06}"
