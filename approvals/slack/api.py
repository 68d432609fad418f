"""Calling Slack. Only the first call imports slack-sdk."""

from datetime import datetime, timedelta
from http import HTTPStatus
from http.client import HTTPException
from typing import TYPE_CHECKING, Any

from django.conf import settings

from approvals import clock, origins
from approvals.connections import give_connection_back
from approvals.notices import inert
from approvals.notices.sending import LONGEST_RETRY, Failure

if TYPE_CHECKING:
    from slack_sdk import WebClient

Json = dict[str, Any]

PATIENCE_SECONDS = 10
# While a click waits for its answer, which is due within three.
HURRIED_SECONDS = 1

POST, UPDATE = "chat.postMessage", "chat.update"
NO_PREVIEWS = {"unfurl_links": False, "unfurl_media": False}
_LONGEST_ERROR = 200
_USUAL_WAIT = timedelta(seconds=30)
_REINSTALL = "Install the app again, from the manifest that `waypost slackmanifest` prints."
_CHECK_TOKEN = "Check WAYPOST_SLACK_BOT_TOKEN."
_INVITE = "Check the channel's id. A private channel must invite the app."
_ADVICE = {
    **dict.fromkeys(("invalid_auth", "token_revoked", "account_inactive"), _CHECK_TOKEN),
    **dict.fromkeys(("channel_not_found", "not_in_channel"), _INVITE),
    **dict.fromkeys(("missing_scope", "messages_tab_disabled"), _REINSTALL),
}
_ABOUT_THE_CONTENT = ("invalid_blocks", "msg_too_long", "msg_blocks_too_long")

# By method, until when Slack has asked this process not to call it.
_limited_until: dict[str, datetime] = {}
# By token.
_workspaces: dict[str, str] = {}


class Trouble(Exception):
    """Slack refused a call, or did not answer it."""

    def __init__(self, error: str, code: str = "", wait: timedelta = timedelta()) -> None:
        super().__init__(error)
        # Slack's own name for its refusal, if it gave one.
        self.code = code
        self.is_about_the_content = code in _ABOUT_THE_CONTENT
        self.failure = Failure(error, is_final=self.is_about_the_content, wait=wait)


def client(patience: int = PATIENCE_SECONDS) -> "WebClient":
    from slack_sdk import WebClient

    # The SDK's own retry would post a message twice after a dropped connection.
    token, url = settings.WAYPOST_SLACK_BOT_TOKEN, settings.WAYPOST_SLACK_API_URL
    return WebClient(token, url, timeout=patience, retry_handlers=[])


def call(method: str, patience: int = PATIENCE_SECONDS, /, **arguments: Any) -> Json:
    from slack_sdk.errors import SlackApiError

    if wait := wait_for(method, clock.now()):
        raise _limited(method, wait)
    give_connection_back()
    # Slack reads JSON only for the methods that write.
    body: Json = {"params" if method.startswith("users.") else "json": arguments}
    try:
        answer = client(patience).api_call(method, **body).data
    except SlackApiError as refusal:
        raise _refused(method, refusal.response) from None
    except (OSError, HTTPException) as error:
        cause = inert.line(str(error), _LONGEST_ERROR).rstrip(".")
        raise Trouble(f"Slack did not answer {method}: {cause}.") from None
    assert isinstance(answer, dict)
    return answer


def wait_for(method: str, now: datetime) -> timedelta:
    wait = _limited_until.get(method, now) - now
    # Only a clock that was ahead can have made it longer.
    return wait if timedelta() < wait <= LONGEST_RETRY else timedelta()


def workspace(patience: int) -> str:
    """The id of the one that the app is installed in."""
    if (token := settings.WAYPOST_SLACK_BOT_TOKEN) not in _workspaces:
        _workspaces[token] = call("auth.test", patience)["team_id"]
    return _workspaces[token]


def reply(response_url: str, text: str) -> None:
    """To the one who clicked, and to nobody else."""
    from slack_sdk import WebhookClient

    if not _is_slacks(response_url):
        raise Trouble("The address for the reply to a click is not Slack's.")
    give_connection_back()
    webhook = WebhookClient(response_url, timeout=PATIENCE_SECONDS, retry_handlers=[])
    private = {"response_type": "ephemeral", "replace_original": False}
    try:
        answer = webhook.send_dict({"text": text, "parse": "none", **private, **NO_PREVIEWS})
    except (OSError, HTTPException) as error:
        raise Trouble(f"Slack did not take the reply to a click: {error}") from None
    if answer.status_code != HTTPStatus.OK:
        raise Trouble(f"Slack refused the reply to a click, with HTTP {answer.status_code}.")


def _is_slacks(url: str) -> bool:
    try:
        if origins.is_loopback(settings.WAYPOST_SLACK_API_URL):
            return origins.is_loopback(url)
        return origins.origin_of(url) == "https://hooks.slack.com"
    except ValueError:
        return False


def retry_after(response: Any, otherwise: timedelta) -> timedelta:
    seconds = str(response.headers.get("Retry-After", "")).strip()
    asked = timedelta(seconds=int(seconds[:9])) if seconds.isdecimal() else otherwise
    return min(asked, LONGEST_RETRY)


def _refused(method: str, response: Any) -> Trouble:
    if response.status_code == HTTPStatus.TOO_MANY_REQUESTS:
        wait = retry_after(response, _USUAL_WAIT)
        # The limit on posts is for each channel, so only that recipient waits.
        if method != POST:
            _limited_until[method] = clock.now() + wait
        return _limited(method, wait)
    if response.status_code != HTTPStatus.OK:
        return Trouble(f"Slack answered {method} with HTTP {response.status_code}.")
    code = inert.line(str(response.get("error")), _LONGEST_ERROR)
    return Trouble(f"Slack refused {method}: {code}. {_ADVICE.get(code, '')}".rstrip(), code)


def _limited(method: str, wait: timedelta) -> Trouble:
    error = f"Slack is limiting the rate of {method}. Waypost waits for as long as it asks."
    return Trouble(error, "ratelimited", wait)
