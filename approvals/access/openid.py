"""The round trip to the company's OpenID provider.

allauth does discovery, state, PKCE and the exchange of the code. Its own views are left out,
because they go on to sign people up and to connect accounts.
"""

import logging
import secrets
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from typing import Any

import jwt
import requests
from allauth.socialaccount.adapter import get_adapter
from allauth.socialaccount.models import SocialApp
from allauth.socialaccount.providers.oauth2.client import OAuth2Error
from allauth.socialaccount.providers.openid_connect.provider import OpenIDConnectProvider
from allauth.socialaccount.providers.openid_connect.views import OpenIDConnectOAuth2Adapter
from django.conf import settings
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest
from django.urls import reverse
from django.utils.functional import cached_property

from approvals import origins
from approvals.access import vouching
from approvals.access.company_accounts import Identity
from approvals.problems import Unavailable, quoted

logger = logging.getLogger(__name__)

_CLOCK_SKEW_SECONDS = 30
# A provider that hangs must leave web threads for the people who are signed in, and for the API.
_turns = threading.BoundedSemaphore(4)
_TURN_WAIT_SECONDS = 1


@dataclass(frozen=True)
class Departure:
    """What was put by in the browser's session when it left for the provider."""

    next: str | None
    nonce: str
    verifier: str


@dataclass(frozen=True)
class Arrival:
    """Who came back from the provider, and what else it says about them."""

    identity: Identity
    # Those of the ID token.
    claims: dict[str, Any]
    # Asks the provider, unless that was already done. Gives None if it fails, which is logged.
    userinfo: Callable[[], dict[str, Any] | None]


def depart(request: HttpRequest, next_url: str | None, *, ask_again: bool) -> str:
    """Where to send the browser. `ask_again` stops the provider from reusing its own sign-in."""
    nonce = secrets.token_urlsafe(24)
    parameters = {"nonce": nonce}
    if ask_again:
        is_google = settings.WAYPOST_OIDC_ISSUER == vouching.GOOGLE
        parameters["prompt"] = "select_account" if is_google else "login"
    with _talking():
        provider = _Provider(request)
        scope = provider.get_scope()
        # Okta sends no groups without this scope, and Entra refuses a scope that it does not list.
        listed = provider.endpoints.openid_config.get("scopes_supported") or ()
        if settings.WAYPOST_OIDC_GROUPS_CLAIM and "groups" in listed:
            scope.append("groups")
        redirect = provider.redirect(
            request, "login", next_url, data=nonce, auth_params=parameters, scope=scope
        )
    return str(redirect.url)


def departure_of(request: HttpRequest) -> Departure | None:
    """Given once, and only to the browser that left within the last ten minutes."""
    try:
        state = _Provider(request).unstash_redirect_state(request, request.GET.get("state", ""))
    except PermissionDenied:
        return None
    return Departure(state.get("next"), state["data"], state["pkce_code_verifier"])


def arrival_of(request: HttpRequest, departure: Departure) -> Arrival:
    provider = _Provider(request)
    endpoints = provider.endpoints

    @cache
    def userinfo() -> dict[str, Any]:
        if "userinfo_endpoint" not in endpoints.openid_config:
            return {}
        answer = _fetch(endpoints.profile_url, tokens["access_token"])
        if answer.get("sub") != claims["sub"]:
            raise ValueError("The user info is about another account than the ID token.")
        return answer

    @cache
    def optional_userinfo() -> dict[str, Any] | None:
        with suppress(Unavailable), _talking("Reading the provider's user info"):
            return userinfo()
        return None

    with _talking():
        client = endpoints.get_client(request, provider.app)
        tokens = client.get_access_token(request.GET["code"], departure.verifier)
        claims = _verified_claims(tokens["id_token"], endpoints.openid_config)
        if claims.get("nonce") != departure.nonce:
            raise ValueError("The ID token was made for another sign-in: its nonce differs.")
        is_complete = claims.get("email") and vouching.has_verdict(claims)
        about_email = claims if is_complete else _with_userinfo(claims, userinfo())
    email = vouching.vouched_email(about_email, settings.WAYPOST_OIDC_TRUSTED_DOMAINS)
    identity = Identity(settings.WAYPOST_OIDC_ISSUER, claims["sub"], email)
    return Arrival(identity, claims, optional_userinfo)


def _verified_claims(id_token: str, config: dict[str, Any]) -> dict[str, Any]:
    """allauth either skips the signature, or allows no difference between the clocks."""
    key_id = jwt.get_unverified_header(id_token).get("kid")
    keys = jwt.PyJWKSet.from_dict(_fetch(config["jwks_uri"]))
    key = keys[key_id] if key_id else keys.keys[0]
    claims = jwt.decode(
        id_token,
        key.key,
        algorithms=[key.algorithm_name],
        issuer=config["issuer"],
        audience=settings.WAYPOST_OIDC_CLIENT_ID,
        leeway=_CLOCK_SKEW_SECONDS,
        options={"require": ["exp", "sub"]},
    )
    if not claims["sub"]:
        raise ValueError("The ID token names no account.")
    return claims


def _with_userinfo(claims: dict[str, Any], userinfo: dict[str, Any]) -> dict[str, Any]:
    # A verdict on one address must never pass for a verdict on another.
    if not claims.get("email"):
        return {**userinfo, "iss": claims["iss"]}
    return {**userinfo, **claims} if claims["email"] == userinfo.get("email") else claims


def _fetch(url: str, access_token: str | None = None) -> dict[str, Any]:
    headers = {"Authorization": f"Bearer {access_token}"} if access_token else {}
    with get_adapter().get_requests_session() as session:
        response = session.get(url, headers=headers)
    response.raise_for_status()
    return dict(response.json())


@contextmanager
def _talking(purpose: str = "Company sign-in") -> Iterator[None]:
    """Whatever goes wrong at the provider is `Unavailable`, with the details in the log."""
    name = settings.WAYPOST_OIDC_NAME or "Your company's sign-in service"
    unreachable = Unavailable(f"{name} is not answering. Try again in a minute.")
    if not _turns.acquire(timeout=_TURN_WAIT_SECONDS):
        raise unreachable
    try:
        yield
    except (requests.ConnectionError, requests.Timeout) as error:
        _log(purpose, error)
        raise unreachable from None
    # The built-in ones are how allauth and PyJWT meet an answer of the wrong shape.
    except (
        *(requests.RequestException, OAuth2Error, jwt.PyJWTError),
        *(ValueError, LookupError, TypeError, AttributeError),
    ) as error:
        _log(purpose, error)
        raise Unavailable(
            f"{name} gave an answer that Waypost could not accept. Waypost's log says why."
        ) from None
    finally:
        _turns.release()


def _log(purpose: str, error: Exception) -> None:
    cause = str(error).replace(settings.WAYPOST_OIDC_CLIENT_SECRET, "…")
    logger.error("%s failed: %s: %.500r", purpose, type(error).__name__, cause)


class _Provider(OpenIDConnectProvider):
    def __init__(self, request: HttpRequest) -> None:
        app = SocialApp(
            provider=self.id,
            provider_id="company",
            client_id=settings.WAYPOST_OIDC_CLIENT_ID,
            secret=settings.WAYPOST_OIDC_CLIENT_SECRET,
            settings={"server_url": settings.WAYPOST_OIDC_ISSUER, "oauth_pkce_enabled": True},
        )
        super().__init__(request, app=app)
        self.endpoints = _Endpoints(request, self)

    def get_oauth2_adapter(self, request: HttpRequest) -> "_Endpoints":
        return self.endpoints


class _Endpoints(OpenIDConnectOAuth2Adapter):
    def __init__(self, request: HttpRequest, provider: _Provider) -> None:
        super().__init__(request, provider.app.provider_id)
        self._provider = provider

    def get_provider(self) -> _Provider:
        return self._provider

    def get_callback_url(self, request: HttpRequest, app: SocialApp) -> str:
        # The browser must come back to the address that has its cookie.
        here = [url for url in settings.WAYPOST_URLS if url.endswith(f"//{request.get_host()}")]
        return f"{here[0] if here else settings.WAYPOST_URL}{reverse('company_return')}"

    @cached_property
    def openid_config(self) -> dict[str, Any]:
        config: dict[str, Any] = super().openid_config
        if config["issuer"].rstrip("/") != settings.WAYPOST_OIDC_ISSUER:
            raise ValueError(f"WAYPOST_OIDC_ISSUER calls itself {quoted(config['issuer'])}.")
        for name in ("authorization_endpoint", "token_endpoint", "jwks_uri", "userinfo_endpoint"):
            url = config.get(name)
            if url and origins.split(url).scheme != "https" and not origins.is_loopback(url):
                raise ValueError(f"The provider's {name} is not https: {quoted(url)}.")
        # The specification's default, which is not allauth's.
        return {"token_endpoint_auth_methods_supported": ["client_secret_basic"], **config}
