"""The answers for requests that the server refuses before they have a thread."""

import logging
from http import HTTPStatus

from django.http import HttpRequest
from rest_framework.request import Request

from approvals.api import errors as api_errors
from approvals.api import preferences, scim
from approvals.pages import errors as error_pages
from approvals.problems import Problem
from waypost.pool import Answer, encoded

logger = logging.getLogger(__name__)

_FOR_PROGRAMS = ("/api/", "/steps/", "/metrics", "/ready")
# No middleware has run.
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
}


def answer(request: HttpRequest, problem: Problem) -> Answer:
    # Not the path: a password link is a secret.
    logger.warning("Refused a %s request with %s. %s", request.method, problem.status, problem)
    if request.path_info.startswith("/scim/"):
        response = scim.refusal(problem)
    elif request.path_info.startswith(_FOR_PROGRAMS):
        response = api_errors.answer(problem)
        if preferences.refuses_problem_type(Request(request)):
            response["Content-Type"] = "application/json"
    else:
        response = error_pages.not_run(request, HTTPStatus(problem.status), problem.detail)
    headers = {**response.headers, **_HEADERS, "Content-Length": str(len(response.content))}
    if problem.retry_after:
        headers["Retry-After"] = str(problem.retry_after)
    if "Expect" in request.headers:
        # The caller may never send its body, and its next request would be taken for that.
        headers["Connection"] = "close"
    return Answer(problem.status, encoded(headers.items()), response.content)
