"""A strict stand-in for Slack on loopback, written from Slack's docs, for tests and the demo.

    clock = Clock()  # It stands still until `clock.advance(seconds)`. The default is real time.
    with FakeSlack(clock=clock, manifest=manifest) as slack:
        # The app needs slack.api_url, .bot_token, and .signing_secret or .app_token.
        slack.rates.clear()  # No rate limits. Or: slack.rates["chat.update"] = Rate(60, burst=1)
        user = slack.add_user("finance-1", "finance-1@example.com")
        guest = slack.add_user("guest-1", "guest-1@example.com", is_restricted=True)
        outsider = slack.add_user("partner-1", team_id="T0OTHER")
        channel = slack.add_channel("finance", user, guest, outsider)

        # Clicks are signed and sent to a URL or a function. With neither, Socket Mode is used.
        slack.request_url = lambda body, headers: client.post(
            "/slack/interactions", body, headers["Content-Type"], headers=headers
        )

        [message] = slack.direct_messages(user)  # Or .messages(channel), .private_replies(user)
        assert "Refund" in message.shown and message.buttons == ["Approve", "Reject"]
        assert not (message.mentions or message.links or message.unfurls)
        assert slack.click(user, message, "Reject").ok
        ack = slack.submit(user, slack.dialog(user), {"Reason": "Too much"})  # By label or block_id
        assert not ack.errors
        slack.click(user, message, "Approve")  # A Message never changes, so this is an old copy.

        slack.faults["chat.update"] = Down()  # Or RateLimited(30), Error("code"), Dropped(), Hang()
        slack.faults.clear()  # The key is a method, "response_url" or "*".
        slack.wait_for(lambda: slack.sockets.count == 1)  # For work in other threads.
        assert not slack.refused and not slack.missed  # Every call is in slack.calls.

What a person could not do in Slack, such as to press a button that is not there, raises Impossible.
A browser at `slack.origin` shows the same messages, with buttons and dialogs that work.
"""

from waypost.demo.fake_slack.faults import Down, Dropped, Error, Hang, Rate, RateLimited
from waypost.demo.fake_slack.interactions import Ack, Impossible
from waypost.demo.fake_slack.server import Call, FakeSlack
from waypost.demo.fake_slack.workspace import Channel, Clock, Message, User, View

__all__ = [
    "Ack",
    "Call",
    "Channel",
    "Clock",
    "Down",
    "Dropped",
    "Error",
    "FakeSlack",
    "Hang",
    "Impossible",
    "Message",
    "Rate",
    "RateLimited",
    "User",
    "View",
]
