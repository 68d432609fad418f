"""What a person does in Slack, and how it reaches the app."""

import hmac
import json
import secrets
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import urlencode

import httpx

from waypost.demo.fake_slack import blocks, methods
from waypost.demo.fake_slack.blocks import Json
from waypost.demo.fake_slack.sockets import Sockets
from waypost.demo.fake_slack.workspace import Grant, Message, User, View, Workspace

ACK_SECONDS = 3

# Takes the body and the headers. Gives a response that has `status_code` and `content`.
Receiver = Callable[[bytes, dict[str, str]], Any]


class Impossible(Exception):
    """Slack's own client would not let a person do this."""


@dataclass(frozen=True)
class Ack:
    # What was sent to the app.
    payload: Json
    # None if the app did not answer. An acknowledgement over Socket Mode counts as 200.
    status: int | None
    body: Json = field(default_factory=dict)
    # Why Slack would show the person a warning.
    problem: str | None = None

    @property
    def ok(self) -> bool:
        return self.problem is None

    @property
    def errors(self) -> dict[str, str]:
        """What the dialog shows beside its inputs, by `block_id`."""
        shown = self.ok and self.body.get("response_action") == "errors"
        return dict(self.body["errors"]) if shown else {}


class Interactions(Workspace):
    origin: str
    signing_secret = "fake-signing-secret"

    def __init__(self, clock: Callable[[], float], manifest: Json | None) -> None:
        super().__init__(clock, manifest)
        self.request_url: str | Receiver | None = None
        self.sockets = Sockets(self)
        # Real seconds to wait for an acknowledgement. Only `clock` says whether it was late.
        self.patience = 30.0
        # Every acknowledgement that was late, missing or not valid.
        self.missed: list[Ack] = []

    def click(self, user: User, on: Message | View | None, label: str) -> Ack:
        """Presses the first button with this label, or with this `action_id`."""
        if on is None:
            raise Impossible("No dialog is open.")
        for block in on.blocks:
            for control in blocks.controls(block):
                is_button = control["type"] == "button"
                if is_button and label in (control["text"]["text"], control["action_id"]):
                    return self.press(user, on, block, control)
        raise Impossible(f"There is no button {label!r}, only {on.buttons}.")

    def press(self, user: User, on: Message | View, block: Json, button: Json) -> Ack:
        action = {key: value for key, value in button.items() if key != "confirm"}
        action |= {"block_id": block["block_id"], "action_ts": self.new_ts()}
        if isinstance(on, View):
            self._check_dialog(user, on)
            view = methods.view_json(self, on, _state(on, {}, complete=False))
            place = {"container": {"type": "view", "view_id": on.id}, "view": view}
        else:
            place = self._place(user, on)
        return self._note(
            self.deliver(self._payload("block_actions", user, actions=[action], **place))
        )

    def submit(self, user: User, view: View | None, values: Mapping[str, str] | None = None) -> Ack:
        """Names each input by its label or `block_id`, and each option by its text or value."""
        if view is None or "submit" not in view.modal:
            raise Impossible("No dialog that can be sent is open.")
        self._check_dialog(user, view)
        sent = methods.view_json(self, view, _state(view, values or {}, complete=True))
        ack = self.deliver(self._payload("view_submission", user, view=sent, response_urls=[]))
        with self.changed:
            return self._note(replace(ack, problem=ack.problem or self._apply(view, ack.body)))

    def close_dialog(self, user: User) -> None:
        with self.changed:
            self.views.pop(user.id, None)

    def deliver(self, payload: Json) -> Ack:
        """Sends any payload, such as `ack.payload` a second time."""
        began = self.clock()
        status, content = self._send(payload)
        if status is None:
            return Ack(payload, None, problem="The app did not answer.")
        if status != 200:
            return Ack(payload, status, problem=f"The app answered with status {status}.")
        if self.clock() - began > ACK_SECONDS:
            return Ack(payload, status, problem="The app took more than three seconds.")
        try:
            return Ack(payload, status, {**json.loads(content or "{}")})
        except (ValueError, TypeError):
            # Slack reads the body only after a dialog was sent.
            matters = payload["type"] == "view_submission"
            return Ack(
                payload, status, problem="The answer is no JSON object." if matters else None
            )

    def _send(self, payload: Json) -> tuple[int | None, bytes | str]:
        if self.request_url is None:
            ack = self.sockets.deliver(payload, self.patience)
            return (200, json.dumps(ack.get("payload") or {})) if ack else (None, "")
        body = urlencode({"payload": json.dumps(payload)}).encode()
        # The app compares this with its own clock, not with the fake's.
        timestamp = str(int(time.time()))
        signed = f"v0:{timestamp}:".encode() + body
        signature = hmac.new(self.signing_secret.encode(), signed, "sha256").hexdigest()
        headers = {
            "Content-Type": "application/x-www-form-urlencoded",
            "X-Slack-Request-Timestamp": timestamp,
            "X-Slack-Signature": f"v0={signature}",
        }
        if callable(self.request_url):
            response = self.request_url(body, headers)
        else:
            try:
                with httpx.Client(timeout=self.patience, trust_env=False) as client:
                    response = client.post(self.request_url, content=body, headers=headers)
            except httpx.TransportError:
                return None, ""
        return response.status_code, response.content

    def _note(self, ack: Ack) -> Ack:
        if not ack.ok:
            self.missed.append(ack)
        return ack

    def _apply(self, view: View, answer: Json) -> str | None:
        """Does what the answer to a dialog asks, or says why it cannot."""
        match answer:
            case {"response_action": "errors", "errors": dict(errors)} if errors:
                inputs = {block["block_id"] for block in view.blocks if block["type"] == "input"}
                if errors.keys() - inputs or not all(isinstance(e, str) for e in errors.values()):
                    return "Each error must be text, under the block_id of an input."
            case {"response_action": "update", "view": modal}:
                try:
                    methods.show_view(self, view.user, view.id, modal)
                except methods.Refusal as refusal:
                    return f"The new view is not valid: {refusal.body}"
            case _ if not answer or answer == {"response_action": "clear"}:
                if (current := self.views.get(view.user)) and current.id == view.id:
                    del self.views[view.user]
            case _:
                return f"This fake does not know the answer {answer}."
        return None

    def _check_dialog(self, user: User, view: View) -> None:
        if view.user != user.id:
            raise Impossible(f"{user.name} cannot see another person's dialog.")

    def _place(self, user: User, message: Message) -> Json:
        channel = self.channels[message.channel]
        # Full members can read a public channel without joining it.
        may_browse = not (channel.is_private or user.is_restricted or self.is_outsider(user))
        if message.only_for not in (None, user.id) or not (
            user.id in channel.members or may_browse
        ):
            raise Impossible(f"{user.name} cannot see this message.")
        key = secrets.token_hex(16)
        self.response_urls[key] = Grant(user.id, self.clock() + 30 * 60, 5, message)
        place: Json = {
            "container": {
                "type": "message",
                "message_ts": message.ts,
                "channel_id": channel.id,
                "is_ephemeral": bool(message.only_for),
            },
            "channel": {"id": channel.id, "name": channel.name},
            "state": {"values": {}},
            "response_url": f"{self.origin}/actions/{key}",
        }
        # Slack does not store an ephemeral message, so it cannot send it back.
        if not message.only_for:
            place["message"] = methods.message_json(self, message)
        return place

    def _payload(self, type: str, user: User, **rest: Any) -> Json:
        settings = (self.manifest or {}).get("settings", {})
        if self.manifest and not settings.get("interactivity", {}).get("is_enabled"):
            raise Impossible("The app's manifest does not turn interactivity on.")
        trigger_id = f"{self.new_ts()}.{secrets.token_hex(8)}"
        self.triggers[trigger_id] = Grant(user.id, self.clock() + ACK_SECONDS, 1)
        return {
            "type": type,
            "api_app_id": self.app_id,
            "token": "deprecated-verification-token",
            "team": {"id": self.team_id, "domain": "fake"},
            "enterprise": None,
            "is_enterprise_install": False,
            "user": {
                "id": user.id,
                "username": user.name,
                "name": user.name,
                "team_id": user.team_id,
            },
            "trigger_id": trigger_id,
            **rest,
        }


def _state(view: View, values: Mapping[str, str], *, complete: bool) -> Json:
    unused = dict(values)
    state = {}
    for block in view.blocks:
        if block["type"] != "input":
            continue
        label, element = block["label"]["text"], block["element"]
        typed = unused.pop(block["block_id"], unused.pop(label, None))
        if element["type"] == "plain_text_input":
            key, value = "value", _text(label, element, typed, complete)
        else:
            key, value = "selected_option", _option(label, element, typed)
        if complete and value is None and not block.get("optional"):
            raise Impossible(f"{label} is required.")
        state[block["block_id"]] = {element["action_id"]: {"type": element["type"], key: value}}
    if unused:
        raise Impossible(f"The dialog has no input {list(unused)}.")
    return state


def _text(label: str, element: Json, typed: str | None, complete: bool) -> Any:
    text = element.get("initial_value") if typed is None else typed
    shortest, longest = element.get("min_length", 0), element.get("max_length", 3000)
    if complete and text and not shortest <= len(text) <= longest:
        raise Impossible(f"{label} takes {shortest} to {longest} characters.")
    return text or None


def _option(label: str, element: Json, chosen: str | None) -> Any:
    if not chosen:
        return element.get("initial_option")
    for option in element["options"]:
        if chosen in (option["value"], option["text"]["text"]):
            return option
    raise Impossible(f"{label} has no option {chosen!r}.")
