"""Noticing a vote that Waypost failed, however early: it is known by its route and its form."""

import re
from collections.abc import Iterator
from contextlib import suppress
from http import HTTPStatus
from uuid import UUID

from django.core.exceptions import BadRequest, SuspiciousOperation
from django.db import Error
from django.http import HttpRequest, HttpResponse
from django.http.multipartparser import MultiPartParserError

from approvals.api.middleware import Handler
from approvals.converters import IdConverter
from approvals.pages import claims, conferring, previewing, spot_checks
from approvals.pages.listing import PAGE_SIZE
from approvals.slack import views as slack
from approvals.uptime import failed_votes

_ID = IdConverter.regex
_ROUTES = re.compile(
    f"/api/v1/approvals/(?P<api>{_ID})/votes/?|/approvals/(?P<page>{_ID})|/bulk"
    f"|(?P<slack>{slack.PATH})/?"
)


def may_be_one(method: str | None, path: str) -> bool:
    return method == "POST" and _ROUTES.fullmatch(path) is not None


def note_failure(request: HttpRequest) -> None:
    # No view could have made a vote of a form that cannot be read.
    with suppress(BadRequest, SuspiciousOperation, MultiPartParserError):
        failed_votes.note(_as_ids(_approvals_in(request)))


def _approvals_in(request: HttpRequest) -> list[str]:
    if not (route := _ROUTES.fullmatch(request.path_info)):
        return []
    if route["api"]:
        return [route["api"]]
    if route["slack"]:
        return [click.approval_id.hex] if (click := slack.click_in(request)) else []
    if route["page"]:
        others = (claims, conferring, previewing, spot_checks)
        return [] if any(each.is_wanted(request) for each in others) else [route["page"]]
    items = request.POST.getlist("item")[:PAGE_SIZE]
    return [id for item in items for id in item.split()[:1]]


def _as_ids(texts: list[str]) -> Iterator[UUID]:
    for text in texts:
        with suppress(ValueError):
            yield UUID(text)


def watch(handle: Handler) -> Handler:
    """For a plain WSGI server. Waypost's own does this before the request has a thread."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if "asgi.scope" in request.META:
            return handle(request)
        if may_be_one(request.method, request.path_info):
            with failed_votes.under_way():
                response = handle(request)
                if response.status_code >= HTTPStatus.INTERNAL_SERVER_ERROR:
                    note_failure(request)
        else:
            response = handle(request)
        # With no heartbeat to do it, each request tries.
        with suppress(Error):
            failed_votes.store()
        return response

    return middleware
