"""Links that set a password. None is stored, and only a person's newest one works."""

from typing import Any

from allauth.account.utils import user_pk_to_url_str
from django.conf import settings
from django.contrib.auth.tokens import PasswordResetTokenGenerator
from django.core.mail import EmailMessage
from django.db.models import F
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.crypto import salted_hmac

from approvals.models import Person


class LinkSecrets(PasswordResetTokenGenerator):
    """In place of allauth's, which copies each address into a table of its own.

    An address would go on signing in from there after an admin had changed it.
    """

    def check_token(self, user: Any, token: str | None) -> bool:
        return bool(user and user.is_active) and super().check_token(user, token)

    def _make_hash_value(self, user: Any, timestamp: int) -> str:
        # So that reactivating a person revives no old link.
        state = f"{super()._make_hash_value(user, timestamp)} {user.deactivated_at}"
        # Links from before they were numbered keep their secret.
        return f"{state} {user.password_link_number}" if user.password_link_number else state


def end_all(person: Person) -> None:
    """End the links that were made for them so far, and those that wait to be mailed."""
    Person.objects.filter(pk=person.pk).update(password_link_number=F("password_link_number") + 1)
    person.refresh_from_db(fields=["password_link_number"])


def link(person: Person) -> str:
    """It sets their password once, within `PASSWORD_RESET_TIMEOUT`."""
    key = {"uidb36": user_pk_to_url_str(person), "key": LinkSecrets().make_token(person)}
    return f"{settings.WAYPOST_URL}{reverse('account_reset_password_from_key', kwargs=key)}"


def stamp(person: Person) -> str:
    """Changes whenever their links end. It is safe to store: no link can be made from it."""
    state = LinkSecrets()._make_hash_value(person, 0)
    return salted_hmac("waypost.password-mail", state, algorithm="sha256").hexdigest()


def mail(person: Person) -> EmailMessage:
    content = {"username": person.username, "link": link(person)}
    text = render_to_string("account/email/password_link.txt", content)
    headers = {"Auto-Submitted": "auto-generated", "X-Auto-Response-Suppress": "All"}
    return EmailMessage("Set your Waypost password", text, to=[person.email], headers=headers)
