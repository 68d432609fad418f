"""Every form acts once. A double click or a reload gets the first answer again.

Django masks the CSRF token afresh for each page, so a token with the same fields is the same
submission, and the same fields from a fresh page are a new one. The first request to store its
name runs. If it changes nothing, it is forgotten, so a refused form can be sent again.
So is one after which nobody is signed in, or anyone could fill the table.

An answer may hold a secret. It is stored encrypted, with a key that is made from the request's
token, fields and cookies, which are not stored.
"""

import json
import logging
import re
import zlib
from base64 import urlsafe_b64encode
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from http import HTTPStatus
from typing import Any

from cryptography.fernet import Fernet
from django.conf import settings
from django.contrib.sessions.models import Session
from django.db import Error, IntegrityError, connection
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.middleware.csrf import CSRF_TOKEN_LENGTH
from django.utils.crypto import salted_hmac
from django.utils.http import escape_leading_slashes

from approvals import clock
from approvals.api.middleware import Handler
from approvals.models import Person, Submission
from approvals.pages import claims, conferring, errors
from approvals.work import long_polls
from waypost import vote_requests

logger = logging.getLogger(__name__)

ANSWER_KEPT = timedelta(minutes=10)
# Shorter than a proxy's patience.
WAIT_SECONDS = 25

# Even a refusal may write to the session, or count towards a rate limit.
_CHANGE = re.compile(
    r"\s*(WITH\b.*?\(\s*)?(INSERT INTO|UPDATE|DELETE FROM) "
    r'(?!"(django_session|waypost_cache)")',
    re.DOTALL,
)
_NO_ANSWER_YET = (
    "Waypost has not finished with it, or was stopped halfway. "
    "Open the page again to see whether it was done."
)
_ANSWER_GONE = (
    "Its result can no longer be shown, and it has not been done again. "
    "Open the page again to see how things stand."
)


@dataclass(frozen=True)
class _Sent:
    name: str
    page: str
    cipher: Fernet = field(compare=False)


def _finished_among(awaited: Sequence[_Sent]) -> Iterable[_Sent]:
    unanswered = Submission.objects.filter(is_answered=False).values_list("name", flat=True)
    running = set(unanswered.filter(name__in=[sent.name for sent in awaited]))
    return [sent for sent in awaited if sent.name not in running]


_finishes = long_polls.Watch(_finished_among)


def act_once(handle: Handler) -> Handler:
    """Outside the session's middleware: the first answer may have replaced the session's cookie."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if isinstance(awaited := long_polls.held_for(request), _Sent):
            return _after_waiting(request, awaited)
        if not (sent := _read(request)):
            return handle(request)
        if not (earlier := _claim(sent)):
            return _run(handle, request, sent)
        if earlier.is_answered:
            return _answer_again(request, sent, earlier)
        if long_polls.hold(request, _finishes, sent, WAIT_SECONDS):
            return HttpResponse(status=HTTPStatus.NO_CONTENT)
        return _after_waiting(request, sent)

    return middleware


def _after_waiting(request: HttpRequest, sent: _Sent) -> HttpResponse:
    if not _finished_among([sent]):
        return errors.sent_before(request, _NO_ANSWER_YET)
    # The server keeps no body while a request waits, so the browser must send it again.
    return HttpResponseRedirect(
        escape_leading_slashes(request.get_full_path()), preserve_request=True
    )


def _read(request: HttpRequest) -> _Sent | None:
    """None for what is safe to repeat, and for a script, which reuses a page's token."""
    cookies = [
        request.COOKIES.get(name)
        for name in (settings.CSRF_COOKIE_NAME, settings.SESSION_COOKIE_NAME)
    ]
    if request.method != "POST" or not cookies[0] or "HX-Request" in request.headers:
        return None
    token = request.POST.get("csrfmiddlewaretoken", "")
    if len(token) != CSRF_TOKEN_LENGTH or _is_safe_to_repeat(request):
        return None
    whole = json.dumps([cookies, request.get_full_path(), sorted(request.POST.lists())])
    cipher = Fernet(urlsafe_b64encode(_digest("key", whole)))
    return _Sent(_digest("name", whole).hex(), _digest("page", token).hex(), cipher)


def _is_safe_to_repeat(request: HttpRequest) -> bool:
    """A vote counts once anyway, and a renewal only keeps what the person has."""
    if not vote_requests.may_be_one(request.method, request.path_info):
        return False
    if claims.is_wanted(request):
        return claims.is_renewal(request)
    return not conferring.is_wanted(request)


def _digest(purpose: str, text: str) -> bytes:
    return salted_hmac(f"waypost.submissions.{purpose}", text, algorithm="sha256").digest()


def _claim(sent: _Sent) -> Submission | None:
    """None if this request is the one to run. Otherwise, the submission that came first."""
    try:
        earlier, is_new = Submission.objects.get_or_create(
            name=sent.name, defaults={"page": sent.page, "sent_at": clock.now()}
        )
    except IntegrityError:
        # Another request stored it, was refused and removed it, all between two queries.
        return _claim(sent)
    return None if is_new else earlier


def _run(handle: Handler, request: HttpRequest, sent: _Sent) -> HttpResponse:
    has_changed = False

    def watch(execute: Callable[..., Any], sql: str, *rest: Any) -> Any:
        nonlocal has_changed
        has_changed = has_changed or bool(_CHANGE.match(sql))
        return execute(sql, *rest)

    with connection.execute_wrapper(watch):
        response = handle(request)
    is_done = has_changed and response.status_code < HTTPStatus.BAD_REQUEST
    try:
        if is_done and isinstance(request.user, Person):
            _keep(sent, _pack(request.user, request, response))
        else:
            Submission.objects.filter(name=sent.name).delete()
        _finishes.announce(sent)
    except Error:
        # The person must still get this answer, which may be their only sight of a secret.
        logger.exception("The answer to a form could not be stored.")
    return response


def _keep(sent: _Sent, answer: bytes) -> None:
    now, others = clock.now(), Submission.objects.exclude(name=sent.name)
    Submission.objects.filter(name=sent.name).update(
        is_answered=True, answer=sent.cipher.encrypt(answer)
    )
    # Going back to one page to save A, then B, then A again is three changes.
    others.filter(page=sent.page, is_answered=True).delete()
    # No sign-in, and so no open page, lasts longer.
    others.filter(sent_at__lt=now - timedelta(seconds=settings.SESSION_COOKIE_AGE)).delete()
    others.filter(sent_at__lt=now - ANSWER_KEPT, answer__isnull=False).update(answer=None)


def _pack(person: Person, request: HttpRequest, response: HttpResponse) -> bytes:
    answer = {
        "reader": {"session": request.session.session_key, "id": person.pk, "role": person.role},
        "status": response.status_code,
        "headers": dict(response.items()),
        "cookies": [cookie.OutputString() for cookie in response.cookies.values()],
        "text": response.text,
    }
    return zlib.compress(json.dumps(answer).encode())


def _answer_again(request: HttpRequest, sent: _Sent, earlier: Submission) -> HttpResponse:
    if earlier.answer is None or earlier.sent_at + ANSWER_KEPT < clock.now():
        return errors.sent_before(request, _ANSWER_GONE)
    answer = json.loads(zlib.decompress(sent.cipher.decrypt(bytes(earlier.answer))))
    if not _may_still_read(**answer["reader"]):
        return errors.sent_before(request, _ANSWER_GONE)
    onward = answer["headers"].get("Location")
    kind, content = (HttpResponseRedirect, onward) if onward else (HttpResponse, answer["text"])
    response = kind(content, status=answer["status"], headers=answer["headers"])
    for cookie in answer["cookies"]:
        response.cookies.load(cookie)
    return response


def _may_still_read(session: str, id: int, role: str) -> bool:
    is_signed_in = Session.objects.filter(pk=session, expire_date__gt=clock.now()).exists()
    return is_signed_in and Person.objects.filter(pk=id, role=role, is_active=True).exists()
