"""Showing times in the reader's zone: the one that they chose, else their browser's, else UTC."""

from collections.abc import Callable
from contextlib import suppress
from urllib.parse import unquote

from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from approvals.policy.calendars import read_zone

Handler = Callable[[HttpRequest], HttpResponse]

# `zone.js` sets it on every page, the sign-in page included.
COOKIE = "zone"


def in_the_readers_zone(respond: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponse:
        with timezone.override(_zone_of(request)):
            return respond(request)

    return middleware


def _zone_of(request: HttpRequest) -> str | None:
    if chosen := getattr(request.user, "time_zone", ""):
        return str(chosen)
    with suppress(KeyError, ValueError):
        return read_zone(unquote(request.COOKIES[COOKIE]))
    return None
