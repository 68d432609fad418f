"""Recognising a service by a Google ID token, as a workflow's OIDC call sends one."""

import logging
import threading
import time
from collections.abc import Callable, Mapping
from typing import Any

import requests
from django.conf import settings

from approvals.models import Grant, GrantKind, Service
from approvals.problems import NotGranted, Unauthenticated, Unavailable, quoted

logger = logging.getLogger(__name__)

_ISSUERS = ("accounts.google.com", "https://accounts.google.com")
_CLOCK_SKEW_SECONDS = 30
_FOR_A_CLIENT = " Behind IAP, the OAuth client's id must be in WAYPOST_IAP_CLIENT_ID."


class Certificates:
    """Google's signing certificates, cached so that junk tokens cannot cause a fetch each."""

    KEEP_SECONDS = 3600
    REFETCH_SECONDS = 5

    def __init__(self, url_setting: str = "WAYPOST_GOOGLE_CERTS_URL") -> None:
        self._url_setting = url_setting
        self._lock = threading.Lock()
        self._by_key_id: dict[str, str] = {}
        self._fetched_at = self._tried_at = float("-inf")

    def get(self, key_id: str) -> str | None:
        """None if Google has no such key; `Unavailable` if that cannot be found out."""
        if self._is_cached(key_id):
            return self._by_key_id.get(key_id)
        with self._lock:
            if time.monotonic() - self._tried_at >= self.REFETCH_SECONDS:
                self._fetch()
            if self._fetched_at < self._tried_at:
                raise Unavailable("Google's certificates could not be fetched. Try again shortly.")
            return self._by_key_id.get(key_id)

    def _is_cached(self, key_id: str) -> bool:
        return key_id in self._by_key_id and time.monotonic() - self._fetched_at < self.KEEP_SECONDS

    def _fetch(self) -> None:
        try:
            response = requests.get(getattr(settings, self._url_setting), timeout=5)
            response.raise_for_status()
            self._by_key_id = dict(response.json())
        except (requests.RequestException, ValueError, TypeError) as error:
            logger.error("Fetching Google's certificates failed: %s", error)
            self._tried_at = time.monotonic()
        else:
            self._fetched_at = self._tried_at = time.monotonic()


certificates = Certificates()


def looks_like_id_token(secret: str) -> bool:
    return secret.count(".") == 2


def service_of(id_token: str, path: str) -> Service:
    """The service whose Google account the token proves, for a request to `path`."""
    return service_proved_by(lambda: str(_verified_claims(id_token, path)["email"]))


def service_proved_by(verified_email: Callable[[], str]) -> Service:
    accounts = Grant.objects.filter(kind=GrantKind.GOOGLE_ACCOUNT).select_related("service")
    if not accounts.exists():
        # An installation that does not use Google never contacts it.
        raise Unauthenticated(
            "This looks like a Google ID token, but no service has a --google-account grant."
        )
    email = verified_email().lower()
    grant = accounts.filter(value=email).first()
    if grant is None:
        raise NotGranted(
            f"The Google account {quoted(email)} belongs to no service. "
            f"The grant that would allow it is --google-account {email}."
        )
    if not grant.service.is_active:
        raise Unauthenticated(f"The service {grant.service.name!r} has been deactivated.")
    return grant.service


def signed_claims(id_token: str, keys: Certificates, audiences: list[str]) -> Mapping[str, Any]:
    """The claims, if the signature, the times and the audience are right."""
    # Only now, because it takes megabytes.
    from google.auth import jwt
    from google.auth.exceptions import GoogleAuthError

    try:
        certificate = keys.get(str(jwt.decode_header(id_token).get("kid")))
        if certificate is None:
            raise Unauthenticated("The ID token is not signed by one of Google's keys.")
        claims: Mapping[str, Any] = jwt.decode(
            id_token, certificate, audience=audiences, clock_skew_in_seconds=_CLOCK_SKEW_SECONDS
        )
    except (GoogleAuthError, ValueError, TypeError, RecursionError) as error:
        hint = _FOR_A_CLIENT if ".apps.googleusercontent.com" in str(error) else ""
        raise Unauthenticated(f"The ID token is not valid: {quoted(error)}.{hint}") from None
    return claims


def _verified_claims(id_token: str, path: str) -> Mapping[str, Any]:
    # Unless told otherwise, a workflow uses the whole URL that it calls as the audience.
    audiences = [base + rest for base in settings.WAYPOST_URLS for rest in ("", "/", path)]
    # IAP lets a token through only if it is made out to an OAuth client.
    if settings.WAYPOST_IAP_CLIENT_ID:
        audiences.append(settings.WAYPOST_IAP_CLIENT_ID)
    claims = signed_claims(id_token, certificates, audiences)
    # google-auth checks neither of these.
    if claims.get("iss") not in _ISSUERS:
        raise Unauthenticated(f"The ID token's issuer is {quoted(claims.get('iss'))}, not Google.")
    if claims.get("email_verified") is not True or not claims.get("email"):
        raise Unauthenticated("The ID token carries no verified email address.")
    return claims
