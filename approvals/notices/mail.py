"""Notices by mail, as text and HTML."""

from datetime import datetime
from smtplib import (
    SMTPDataError,
    SMTPNotSupportedError,
    SMTPRecipientsRefused,
    SMTPResponseException,
    SMTPServerDisconnected,
)
from ssl import SSLCertVerificationError, SSLError
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.core.mail import EmailMessage, EmailMultiAlternatives
from django.db.models import QuerySet
from django.template.loader import render_to_string

from approvals.access import password_links
from approvals.models import Mailbox, Notice, Person, Reason
from approvals.notices import freshness, inert, paused_rules
from approvals.notices.digests import Medium, digest, spell_time, zone_of
from approvals.notices.sending import HAS_A_NOTICE, Failure, Sender

_MEDIUM = Medium(most_items=20, longest_title=160, quote=inert.line)
_LONGEST_ERROR = 200


class Mail(Sender[Mailbox]):
    name = Mailbox.queue
    # Mail servers limit the connections from one client.
    capacity = 4
    addressed_by = "mailbox"
    sweep_condition = HAS_A_NOTICE.format("mailbox_id = person_id")

    def recipients(self) -> QuerySet[Mailbox]:
        return Mailbox.objects.select_related("person")

    def still_current(
        self, recipient: Mailbox, notices: list[Notice], now: datetime
    ) -> list[Notice]:
        return freshness.for_person(recipient.person, notices, now)

    def send(self, recipient: Mailbox, notices: list[Notice]) -> Failure | None:
        if not settings.WAYPOST_SENDS_MAIL:
            return Failure("EMAIL_URL is not set in the process that serves the mail queue.")
        try:
            _compose(recipient.person, notices).send()
        except OSError as error:
            return failure_of(error)
        return None


def failure_of(error: OSError) -> Failure:
    """What to tell an operator, and whether to give up. smtplib's errors are all `OSError`s."""
    match error:
        case SMTPRecipientsRefused():
            code, answer = next(iter(error.recipients.values()))
            return _refused("the address", code, answer, is_final=code >= 500)
        case SMTPDataError(smtp_code=code):
            return _refused("the message", code, error.smtp_error, is_final=code >= 500)
        case SMTPResponseException():
            # The fault is in the settings, and the notices wait for it to be mended.
            return _refused("Waypost", error.smtp_code, error.smtp_error, is_final=False)
    cause = inert.line(str(error), _LONGEST_ERROR).rstrip(".")
    return Failure(f"Could not send through EMAIL_URL: {cause}.{_advice(error)}")


def _advice(error: OSError) -> str:
    """For the failures that a wrong scheme or a private certificate causes."""
    is_plain = not (settings.EMAIL_USE_SSL or settings.EMAIL_USE_TLS)
    port = settings.EMAIL_PORT
    match error:
        case SSLCertVerificationError():
            return " Check the host's name, or name a private authority in SSL_CERT_FILE."
        case SSLError() if settings.EMAIL_USE_SSL:
            return f" If port {port} expects STARTTLS, write smtp+tls://."
        case SMTPServerDisconnected() if not settings.EMAIL_USE_SSL:
            return f" If port {port} expects TLS from the start, write smtp+ssl://."
        case SMTPNotSupportedError() if is_plain:
            return " If the server takes a password only over TLS, write smtp+tls://."
    return ""


def _refused(what: str, code: int, answer: bytes | str, *, is_final: bool) -> Failure:
    text = answer.decode(errors="replace") if isinstance(answer, bytes) else answer
    said = inert.line(text, _LONGEST_ERROR)
    return Failure(f"The mail server refused {what}: {code} {said}", is_final)


def _compose(person: Person, notices: list[Notice]) -> EmailMessage:
    if notices[0].reason == Reason.PASSWORD_LINK:
        return password_links.mail(person)
    if notices[0].reason == Reason.STAND_IN:
        return _to_a_stand_in(person, notices)
    if notices[0].reason == Reason.RULE_PAUSED:
        return _about_pauses(person, notices)
    told = digest(notices, _MEDIUM, zone_of(person))
    headers = _headers(notices, is_about_one=bool(told.only))
    return _message(person, told.headline, "mail", {"digest": told}, headers)


def _to_a_stand_in(person: Person, notices: list[Notice]) -> EmailMessage:
    delegations = [each.delegation for each in notices if each.delegation]
    absences = [
        {
            "person": inert.line(str(each.person), _MEDIUM.longest_title),
            "start": spell_time(each.starts_at, zone_of(person)),
            "end": spell_time(each.ends_at, zone_of(person)),
        }
        for each in delegations[: _MEDIUM.most_items]
    ]
    absent = {each.person_id for each in delegations}
    whom = absences[0]["person"] if len(absent) == 1 else f"{len(absent)} people"
    content = {"absences": absences, "left_out": len(delegations) - len(absences)}
    headers = _headers(notices, is_about_one=False)
    return _message(person, f"You are the stand-in for {whom}", "stand_in", content, headers)


def _about_pauses(person: Person, notices: list[Notice]) -> EmailMessage:
    first, *others = sorted({str(each.rule_state) for each in notices})
    subject = f"{len(others) + 1} rules are paused" if others else f"Rule paused in {first}"
    content = {
        "sentences": paused_rules.sentences(notices, _MEDIUM),
        "disagreements": paused_rules.disagreements(notices),
        "has_role": bool(person.role),
    }
    headers = _headers(notices, is_about_one=False)
    subject = inert.line(subject, _MEDIUM.longest_title)
    return _message(person, subject, "paused_rules", content, headers)


def _message(
    person: Person, subject: str, template: str, content: dict[str, Any], headers: dict[str, str]
) -> EmailMessage:
    content = {**content, "subject": subject, "site": settings.WAYPOST_URL}
    text = render_to_string(f"notices/{template}.txt", content)
    message = EmailMultiAlternatives(subject, text, to=[person.email], headers=headers)
    message.attach_alternative(render_to_string(f"notices/{template}.html", content), "text/html")
    return message


def _headers(notices: list[Notice], *, is_about_one: bool) -> dict[str, str]:
    host = urlsplit(settings.WAYPOST_URL).hostname
    newest = max(notices, key=lambda notice: notice.pk)
    about = newest.approval_id.hex if newest.approval_id else newest.reason
    return {
        # The same if a crash has it sent twice, so that a mail program can drop the copy.
        "Message-ID": f"<{about}.{newest.pk}.{len(notices)}@{host}>",
        **({"References": f"<{about}@{host}>"} if is_about_one else {}),
        # No out-of-office replies.
        "Auto-Submitted": "auto-generated",
        "X-Auto-Response-Suppress": "All",
    }
