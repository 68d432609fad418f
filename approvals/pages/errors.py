"""Error pages. They use neither the session nor the database, since either may be at fault."""

import sys
from contextlib import suppress
from http import HTTPStatus

from django.core.exceptions import (
    BadRequest,
    DisallowedHost,
    RequestDataTooBig,
    SuspiciousOperation,
)
from django.http import HttpRequest, HttpResponse
from django.http.multipartparser import MultiPartParserError
from django.template.loader import render_to_string
from django.urls import Resolver404, resolve
from django.utils.cache import add_never_cache_headers

from approvals import outages
from approvals.problems import Problem

WRONG_HOST = (
    "Waypost does not answer to this address. Whoever runs it can set WAYPOST_URL to the "
    "address that people use, such as https://waypost.example.com."
)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    # Django takes a session that could not be saved for one that was deleted.
    if outage := outages.behind(exception):
        return _unavailable(request, outage)
    if isinstance(exception, DisallowedHost):
        return _page(HTTPStatus.BAD_REQUEST, "Unknown address", WRONG_HOST, has_way_on=False)
    if isinstance(exception, RequestDataTooBig):
        return _page(HTTPStatus.BAD_REQUEST, "Too much to send", "Go back, and shorten the text.")
    return misworded("Waypost could not read that request.")


def misworded(explanation: str) -> HttpResponse:
    return _page(HTTPStatus.BAD_REQUEST, "Bad request", explanation)


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    explanation = str(exception) or "Your account is not allowed to do that."
    return _page(HTTPStatus.FORBIDDEN, "Not allowed", explanation)


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    explanation = (
        "There is no such page, or it is about something that you were not asked to review."
    )
    return _page(HTTPStatus.NOT_FOUND, "Nothing here", explanation, **_unsent(request))


def too_many_requests(request: HttpRequest) -> HttpResponse:
    explanation = "Wait a minute, then try again."
    return _page(HTTPStatus.TOO_MANY_REQUESTS, "Too many attempts", explanation)


def server_error(request: HttpRequest) -> HttpResponse:
    if outage := outages.behind(sys.exception()):
        return _unavailable(request, outage)
    explanation = "Waypost failed, and has logged why. It is safe to try again."
    status = HTTPStatus.INTERNAL_SERVER_ERROR
    return _page(status, "Something went wrong", explanation, **_unsent(request))


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    explanation = "Nothing was changed. Allow cookies, open the page afresh, and try again."
    if reason.startswith(("Origin", "Referer")):
        explanation = (
            "Nothing was changed, because the form did not come from Waypost's own address. "
            "If it did, whoever runs Waypost must set WAYPOST_URL to that address."
        )
    return _page(
        HTTPStatus.FORBIDDEN, "That form was not accepted", explanation, **_unsent(request)
    )


def out_of_date(request: HttpRequest) -> HttpResponse:
    explanation = (
        "Nothing was changed, because someone signed in to Waypost in this browser after the page "
        "was opened. Open it afresh, and try again."
    )
    more = {"page_path": request.get_full_path(), **_unsent(request)}
    return _page(HTTPStatus.FORBIDDEN, "That page was out of date", explanation, **more)


def signed_out(request: HttpRequest) -> HttpResponse:
    explanation = "Nothing was decided. Sign in, and try again."
    return _page(HTTPStatus.UNAUTHORIZED, "You are signed out", explanation, **_unsent(request))


def sent_before(request: HttpRequest, explanation: str) -> HttpResponse:
    return _page(HTTPStatus.CONFLICT, "This form was already sent", explanation)


def no_file(status: HTTPStatus, explanation: str, approval_path: str) -> HttpResponse:
    return _page(status, "The file is not available", explanation, approval_path=approval_path)


def no_proof(heading: str, problem: Problem, approval_path: str) -> HttpResponse:
    explanation = problem.detail.replace("`waypost verifyaudit`", "“waypost verifyaudit”")
    return _page(HTTPStatus(problem.status), heading, explanation, approval_path=approval_path)


def not_let_in(request: HttpRequest, status: HTTPStatus, explanation: str) -> HttpResponse:
    heading = "Waypost cannot tell who you are"
    return _page(status, heading, explanation, has_way_on=False, **_unsent(request))


def not_run(request: HttpRequest, status: HTTPStatus, explanation: str) -> HttpResponse:
    """For a request that the server refused before it had a thread."""
    is_too_large = status == HTTPStatus.REQUEST_ENTITY_TOO_LARGE
    heading = "Too much to send" if is_too_large else "Waypost is unavailable"
    return _page(status, heading, explanation, **_unsent(request))


def _unavailable(request: HttpRequest, outage: BaseException) -> HttpResponse:
    explanation = f"{outages.describe(outage)} It is safe to try again."
    status = HTTPStatus.SERVICE_UNAVAILABLE
    return _page(status, "Waypost is unavailable", explanation, **_unsent(request))


def _unsent(request: HttpRequest) -> dict[str, str]:
    """What was typed as a comment, which a browser without JavaScript has nowhere else to keep."""
    # The fault may have come before the request had a route, and its form may be unreadable.
    with suppress(Resolver404, BadRequest, SuspiciousOperation, MultiPartParserError):
        route = resolve(request.path_info).url_name
        if request.method == "POST" and route in ("approval", "bulk"):
            typed = (request.POST.get(name) for name in ("comment", "remark", "hand_note"))
            path = request.path if route == "approval" else ""
            return {"comment": "\n\n".join(filter(None, typed)), "approval_path": path}
    return {}


def _page(status: HTTPStatus, heading: str, explanation: str, **more: object) -> HttpResponse:
    context = {"status": status.value, "heading": heading, "explanation": explanation}
    html = render_to_string("error.html", {**context, "has_way_on": True, **more})
    response = HttpResponse(html, status=status)
    add_never_cache_headers(response)
    return response
