"""Reading the Slack app's settings. No message repeats a token."""

from approvals import origins
from waypost import environment as env


def bot_token(text: str) -> str:
    return _token(text, "xoxb-", "the Bot User OAuth Token, under OAuth & Permissions")


def app_token(text: str) -> str:
    return _token(text, "xapp-", "an App-Level Token, under Basic Information")


def secret(text: str) -> str:
    # Some ways of setting a variable, such as Docker's --env-file, keep the quotes.
    if '"' in text or "'" in text:
        raise ValueError("Must not have quotes in it.")
    return env.one_line(text)


def _token(text: str, prefix: str, where: str) -> str:
    is_another_kind = text.startswith(("xox", "xapp-")) and not text.startswith(prefix)
    if is_another_kind or not (text.isascii() and text.isprintable()):
        raise ValueError(f"Must begin with {prefix}. It is {where}.")
    return secret(text)


def api_url(text: str) -> str:
    """Each method's name is added to it. A bare address means its `/api/`, as Slack's own does."""
    if not origins.is_loopback(env.url(text)):
        raise ValueError(f"Must be on loopback, as the app's tokens go there, not {text!r}.")
    has_path = (origins.split(text).path or "").strip("/")
    return text.rstrip("/") + ("/" if has_path else "/api/")
