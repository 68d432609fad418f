"""Where Waypost is, and who is calling it."""

import os
from collections.abc import Callable
from urllib.parse import urlsplit

from waypost_client.errors import WaypostError

# A service's token, or a function that gives a current one for each request.
Token = str | Callable[[], str]


def base_url(given: str | None) -> str:
    # The server's own setting may list further addresses after commas.
    url = (given or os.environ.get("WAYPOST_URL", "")).partition(",")[0].strip()
    if not url:
        raise WaypostError("Give Waypost's address, as `url` or in WAYPOST_URL.")
    if urlsplit(url).scheme not in ("http", "https") or not urlsplit(url).hostname:
        raise WaypostError("Waypost's address must begin with http:// or https://, then its host.")
    # httpx would send them in place of the token, and errors print the address.
    if "@" in urlsplit(url).netloc:
        raise WaypostError("Waypost's address must not have a name or password in it.")
    return url.rstrip("/").removesuffix("/api/v1")


def token_source(given: Token | None) -> Callable[[], str]:
    if callable(given):
        return lambda: _checked(given())
    token = _checked(os.environ.get("WAYPOST_TOKEN", "") if given is None else given)
    return lambda: token


def _checked(token: str) -> str:
    if not (token := token.strip()):
        raise WaypostError("Give a service's token, as `token` or in WAYPOST_TOKEN.")
    # Checked here, because httpx's own refusal would print it.
    if not (token.isascii() and token.isprintable()):
        raise WaypostError("The token has a line break or another character that none has.")
    if " " in token:
        raise WaypostError("Give the token alone, with no `Bearer` or other text around it.")
    return token


def headers(token: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
