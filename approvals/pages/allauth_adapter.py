"""How allauth behaves in Waypost."""

from typing import Any
from urllib.parse import urlsplit

from allauth.account.adapter import DefaultAccountAdapter
from django.conf import settings
from django.db import transaction
from django.http import HttpRequest
from django.utils.http import url_has_allowed_host_and_scheme

from approvals.access import people
from approvals.models import Person
from approvals.notices import password_mail

_MISMATCH = "That username or email and password do not match."


class Adapter(DefaultAccountAdapter):
    error_messages = {
        **DefaultAccountAdapter.error_messages,
        "email_password_mismatch": _MISMATCH,
        "username_password_mismatch": _MISMATCH,
        "too_many_login_attempts": "Too many failed attempts. Try again in five minutes.",
    }

    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return False

    def is_safe_url(self, url: str) -> bool:
        # allauth's would allow every port of every allowed host, and localhost is one of those.
        hosts = {urlsplit(base).netloc for base in settings.WAYPOST_URLS}
        return url_has_allowed_host_and_scheme(url, hosts, settings.SESSION_COOKIE_SECURE)

    def get_password_change_redirect_url(self, request: HttpRequest) -> str:
        return "/"

    @transaction.atomic
    def set_password(self, user: Person, password: str) -> None:
        super().set_password(user, password)
        people.record_new_password(user, by=user.actor)

    def send_password_reset_mail(self, user: Person, email: str, context: dict[str, Any]) -> None:
        password_mail.queue(user)

    def _get_login_attempts_cache_key(self, request: HttpRequest, **credentials: str) -> str:
        # allauth's includes the Host header, so each port named there would get its own attempts.
        return credentials.get("email", credentials.get("username", "")).lower()
