"""Waypost's own Google access token, from Application Default Credentials."""

import threading
import time
from functools import partial
from typing import Any

_TIMEOUT_SECONDS = 10
_SCOPE = "https://www.googleapis.com/auth/cloud-platform"


class NoCredentials(Exception):
    pass


class AccessTokens:
    """google-auth's `AuthorizedSession` is not used, because it follows redirects and resends."""

    def __init__(self) -> None:
        # google-auth has no lock of its own around a refresh.
        self._lock = threading.Lock()
        self._credentials: Any = None
        self._failure = ""
        self._failed_at = float("-inf")

    def get(self) -> str:
        asked_at = time.monotonic()
        with self._lock:
            # Those who queued behind a failing refresh share its failure, not repeat its wait.
            if self._failed_at > asked_at:
                raise NoCredentials(self._failure)
            try:
                return self._fresh_token()
            # Besides its own errors, google-auth lets through those of files and of parsers.
            except Exception as error:
                self._credentials = None
                self._failure = f"Waypost could not get a Google access token: {str(error)[:300]}"
                self._failed_at = time.monotonic()
                raise NoCredentials(self._failure) from None

    def discard(self, token: str) -> None:
        """Start again from the credentials' source, which an operator may since have mended."""
        with self._lock:
            if self._credentials and self._credentials.token == token:
                self._credentials = None

    def _fresh_token(self) -> str:
        # Only now, because it takes megabytes.
        import google.auth
        from google.auth.credentials import TokenState
        from google.auth.transport.requests import Request

        if self._credentials is None:
            self._credentials, _ = google.auth.default(scopes=[_SCOPE])
        if self._credentials.token_state is not TokenState.FRESH:
            self._credentials.refresh(partial(Request(), timeout=_TIMEOUT_SECONDS))
        return str(self._credentials.token)


access_tokens = AccessTokens()
