"""The Slack app's queues. They run, and are watched, only while the app is on."""

from typing import Any

from approvals.slack.senders import ChannelPosts, DirectMessages
from approvals.slack.updates import Updates
from approvals.work.queues import Queue

# Each with what happens while nobody drains it.
SLACK_QUEUES: dict[type[Queue[Any, Any]], str] = {
    DirectMessages: "No direct message is sent in Slack.",
    ChannelPosts: "Nothing is posted to Slack's channels.",
    Updates: "Messages in Slack are not updated.",
}
