"""Waypost's token, which the wrapped server must never get."""

import os

# A real token is longer. A short one, as in a trial, would be found inside any text.
_SHORTEST_TOKEN = 16


def has_token(text: str) -> bool:
    token = os.environ.get("WAYPOST_TOKEN", "").strip()
    return token in (text if len(token) >= _SHORTEST_TOKEN else text.split())


def environment_for_server() -> dict[str, str]:
    return {
        name: value
        for name, value in os.environ.items()
        if not name.upper().startswith("WAYPOST_") and not has_token(value)
    }
