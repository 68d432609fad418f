"""The methods that Waypost calls, and the `response_url`, with Slack's own error codes."""

import json
import secrets
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from waypost.demo.fake_slack import blocks, markup
from waypost.demo.fake_slack.blocks import Json
from waypost.demo.fake_slack.workspace import Channel, Message, User, View, Workspace

# Characters of JSON in one message. Slack documents the error but not the number, which its
# users have measured at a little over this.
LONGEST_BLOCKS = 13_000
# Waypost sends none of these. They are refused, so that no test passes by ignoring one.
_NOT_MODELLED = ("attachments", "delete_original", "metadata", "thread_ts")


class Refusal(Exception):
    def __init__(self, code: str, *problems: str, status: int = 200, **extra: Any) -> None:
        self.status = status
        self.body = {"ok": False, "error": code, **extra}
        if problems:
            self.body["response_metadata"] = {"messages": [f"[ERROR] {p}" for p in problems]}


def auth_test(slack: Workspace, args: Json) -> Json:
    return {
        "url": "https://fake.slack.invalid/",
        "team": "Fake Slack",
        "team_id": slack.team_id,
        "user": slack.bot.name,
        "user_id": slack.bot.id,
        "bot_id": slack.bot_id,
        "is_enterprise_install": False,
    }


def users_info(slack: Workspace, args: Json) -> Json:
    return {"user": _user_json(slack, _user(slack, args.get("user")))}


def users_lookup_by_email(slack: Workspace, args: Json) -> Json:
    email = _required(args, "email").lower()
    for user in slack.users.values():
        if (user.email or "").lower() == email and not (user.deleted or slack.is_outsider(user)):
            return {"user": _user_json(slack, user)}
    raise Refusal("users_not_found")


def conversations_open(slack: Workspace, args: Json) -> Json:
    if not args.get("users"):
        raise Refusal("users_list_not_supplied")
    user = _user(slack, args["users"])
    if user.deleted:
        raise Refusal("user_disabled")
    return {"channel": {"id": _direct_channel(slack, user).id}}


def chat_post_message(slack: Workspace, args: Json) -> Json:
    message = _post(slack, destination(slack, args), args)
    return {"channel": message.channel, "ts": message.ts, "message": message_json(slack, message)}


def chat_update(slack: Workspace, args: Json) -> Json:
    old = _message(slack, args)
    if slack.channels[old.channel].is_archived:
        raise Refusal("is_inactive")
    if len(str(args.get("text") or "")) > 4000:
        raise Refusal("msg_too_long")
    # New text without blocks removes the old blocks.
    kept = {} if args.get("text") else {"text": old.text, "blocks": old.blocks}
    # This method has no arguments that stop unfurling.
    ignored = {"unfurl_links": True, "unfurl_media": True}
    new = _rewrite(slack, old, kept | args | ignored)
    return {
        "channel": new.channel,
        "ts": new.ts,
        "text": new.text,
        "message": message_json(slack, new),
    }


def views_open(slack: Workspace, args: Json) -> Json:
    trigger = slack.triggers.get(_required(args, "trigger_id"))
    if trigger is None:
        raise Refusal("invalid_trigger_id")
    if not trigger.uses_left:
        raise Refusal("exchanged_trigger_id")
    if slack.clock() > trigger.expires:
        raise Refusal("expired_trigger_id")
    view = show_view(slack, trigger.user, slack.new_id("V"), _decoded(args, "view"))
    trigger.uses_left = 0
    return {"view": view_json(slack, view)}


# Each method, and the scope that it needs.
METHODS: dict[str, tuple[Callable[[Workspace, Json], Json], str | None]] = {
    "auth.test": (auth_test, None),
    "users.info": (users_info, "users:read"),
    "users.lookupByEmail": (users_lookup_by_email, "users:read.email"),
    "conversations.open": (conversations_open, "im:write"),
    "chat.postMessage": (chat_post_message, "chat:write"),
    "chat.update": (chat_update, "chat:write"),
    "views.open": (views_open, None),
}


def respond(slack: Workspace, key: str, args: Json) -> Json:
    grant = slack.response_urls.get(key)
    if grant is None or grant.message is None:
        raise Refusal("invalid_token", status=404)
    if slack.clock() > grant.expires:
        raise Refusal("expired_url", status=404)
    if not grant.uses_left:
        raise Refusal("used_url", status=404)
    grant.uses_left -= 1
    if _flag(args, "replace_original"):
        # The message keeps its audience, whatever `response_type` says.
        _rewrite(slack, slack.posted[grant.message.ts], args)
    else:
        only_for = None if args.get("response_type") == "in_channel" else grant.user
        _post(slack, slack.channels[grant.message.channel], args, only_for)
    return {}


def destination(slack: Workspace, args: Json) -> Channel:
    """A new message may name a channel's id, its name, or a user's id."""
    name = _required(args, "channel")
    if name in slack.users:
        return _direct_channel(slack, slack.users[name])
    named = (c for c in slack.channels.values() if c.name == name.lstrip("#") and not c.is_im)
    channel = slack.channels.get(name) or next(named, None)
    if channel is None or (channel.is_private and slack.bot.id not in channel.members):
        raise Refusal("channel_not_found")
    if channel.is_archived:
        raise Refusal("is_archived")
    if slack.bot.id not in channel.members and not slack.has_scope("chat:write.public"):
        raise Refusal("not_in_channel")
    return channel


def show_view(slack: Workspace, user: str, id: str, modal: Any) -> View:
    if problems := blocks.modal_problems(modal):
        raise Refusal("invalid_arguments", *problems)
    if len(json.dumps(modal, ensure_ascii=False).encode()) > 250_000:
        raise Refusal("view_too_large")
    rest = {key: value for key, value in modal.items() if key != "blocks"}
    slack.views[user] = View(id, secrets.token_hex(8), user, blocks.with_ids(modal["blocks"]), rest)
    return slack.views[user]


def message_json(slack: Workspace, message: Message) -> Json:
    return {
        "type": "message",
        "user": slack.bot.id,
        "bot_id": slack.bot_id,
        "app_id": slack.app_id,
        "team": slack.team_id,
        "ts": message.ts,
        "text": message.text,
    } | ({"blocks": message.blocks} if message.blocks else {})


def view_json(slack: Workspace, view: View, values: Json | None = None) -> Json:
    return {
        "private_metadata": "",
        "callback_id": "",
        "external_id": "",
        **view.modal,
        "id": view.id,
        "root_view_id": view.id,
        "previous_view_id": None,
        "hash": view.hash,
        "team_id": slack.team_id,
        "app_id": slack.app_id,
        "bot_id": slack.bot_id,
        "blocks": view.blocks,
        "state": {"values": values or {}},
    }


def _user_json(slack: Workspace, user: User) -> Json:
    profile = {"real_name": user.name, "display_name": user.name, "team": user.team_id}
    if user.email and slack.has_scope("users:read.email") and not slack.is_outsider(user):
        profile["email"] = user.email
    found: Json = {
        "id": user.id,
        "team_id": user.team_id,
        "name": user.name,
        "deleted": user.deleted,
        "is_bot": user.is_bot,
        "is_app_user": False,
        "profile": profile,
    }
    # Slack leaves these out for a deactivated account.
    if not user.deleted:
        found["real_name"] = user.name
        found["is_restricted"] = user.is_restricted
        found["is_ultra_restricted"] = user.is_ultra_restricted
        found["is_email_confirmed"] = user.is_email_confirmed
    if user.other_teams:
        found["enterprise_user"] = {"id": user.id, "teams": [user.team_id, *user.other_teams]}
    return found


def _user(slack: Workspace, id: object) -> User:
    if not isinstance(id, str) or id not in slack.users:
        raise Refusal("user_not_found")
    return slack.users[id]


def _direct_channel(slack: Workspace, user: User) -> Channel:
    if user.is_bot:
        raise Refusal("cannot_dm_bot")
    return slack.direct_channel(user)


def _message(slack: Workspace, args: Json) -> Message:
    """Only a channel's id will do here, and ephemeral messages cannot be reached."""
    channel = slack.channels.get(_required(args, "channel"))
    if channel is None or (channel.is_private and slack.bot.id not in channel.members):
        raise Refusal("channel_not_found")
    message = slack.posted.get(_required(args, "ts"))
    if message is None or message.channel != channel.id or message.only_for:
        raise Refusal("message_not_found")
    return message


def _post(slack: Workspace, channel: Channel, args: Json, only_for: str | None = None) -> Message:
    home = (slack.manifest or {}).get("features", {}).get("app_home", {})
    if channel.is_im and home.get("messages_tab_enabled") is False:
        raise Refusal("messages_tab_disabled")
    blank = Message(channel.id, slack.new_ts(), "", [], [], [], [], only_for)
    return _rewrite(slack, blank, args)


def _rewrite(slack: Workspace, old: Message, args: Json) -> Message:
    text = str(args.get("text") or "")[:40_000]
    content = _decoded(args, "blocks", "invalid_blocks_format") or []
    if not isinstance(content, list):
        raise Refusal("invalid_blocks_format")
    if problems := blocks.message_problems(content):
        raise Refusal("invalid_blocks", *problems)
    if len(json.dumps(content, ensure_ascii=False)) > LONGEST_BLOCKS:
        raise Refusal("msg_blocks_too_long")
    if unknown := [name for name in _NOT_MODELLED if args.get(name)]:
        raise Refusal("invalid_arguments", f"this fake does not know {unknown[0]}")
    if not text and not content:
        raise Refusal("no_text")
    parse = args.get("parse")
    names = parse == "full" or _flag(args, "link_names")
    live = [
        *markup.live_in_text(text, bare_links=parse != "none", bare_names=names),
        *markup.live_in_blocks(content),
    ]
    links = [target for kind, target in live if kind == "link"]
    unfurls = _flag(args, "unfurl_links", True) or _flag(args, "unfurl_media", True)
    slack.posted[old.ts] = replace(
        old,
        text=text,
        blocks=blocks.with_ids(content),
        mentions=[target for kind, target in live if kind == "mention"],
        links=links,
        unfurls=links if unfurls else [],
    )
    return slack.posted[old.ts]


def _required(args: Json, name: str) -> str:
    value = args.get(name)
    if not value or not isinstance(value, str):
        raise Refusal("invalid_arguments", f"missing required field: {name}")
    return value


def _flag(args: Json, name: str, default: bool = False) -> bool:
    return str(args.get(name, default)).lower() in ("true", "1")


def _decoded(args: Json, name: str, code: str = "invalid_arguments") -> Any:
    """A form carries nested values as JSON text."""
    value = args.get(name)
    try:
        return json.loads(value) if isinstance(value, str) else value
    except ValueError:
        raise Refusal(code) from None
