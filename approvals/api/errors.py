"""Refusals as RFC 9457 problems."""

import logging
from http import HTTPStatus
from typing import NotRequired

from django.core.exceptions import SuspiciousOperation
from django.db import OperationalError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.csrf import csrf_exempt
from rest_framework.exceptions import MethodNotAllowed
from typing_extensions import TypedDict

from approvals import outages
from approvals.problems import Busy, Claimed, Invalid, NotFound, Problem, Unavailable, quoted

logger = logging.getLogger(__name__)

MEDIA_TYPE = "application/problem+json"


class FaultBody(TypedDict):
    pointer: str
    detail: str


class ProblemBody(TypedDict):
    type: str
    title: str
    status: int
    code: str
    detail: str
    errors: NotRequired[list[FaultBody]]
    limit: NotRequired[str]
    holders: NotRequired[list[dict[str, str]]]


class _WrongMethod(Problem):
    status, code = 405, "method_not_allowed"


class _Unexpected(Problem):
    status, code = 500, "internal_error"


def answer(error: Exception) -> HttpResponse:
    problem = as_problem(error)
    body = ProblemBody(
        type="about:blank",
        title=HTTPStatus(problem.status).phrase,
        status=problem.status,
        code=problem.code,
        detail=problem.detail,
    )
    if problem.faults:
        body["errors"] = [FaultBody(pointer=f.pointer, detail=f.detail) for f in problem.faults]
    if isinstance(problem, Busy):
        body["limit"] = problem.limit
    if isinstance(problem, Claimed):
        body["holders"] = problem.holders
    headers = headers_of(problem)
    return JsonResponse(body, status=problem.status, content_type=MEDIA_TYPE, headers=headers)


def headers_of(problem: Problem) -> dict[str, str]:
    headers = {}
    if problem.status == HTTPStatus.UNAUTHORIZED:
        headers["WWW-Authenticate"] = "Bearer"
    if problem.retry_after:
        headers["Retry-After"] = str(problem.retry_after)
    return headers


def as_problem(error: Exception) -> Problem:
    match error:
        case Problem():
            return error
        case MethodNotAllowed():
            return _WrongMethod(str(error.detail))
        case SuspiciousOperation():
            return Invalid(str(error))
    # A deadlock is no outage, but sending again is its remedy too.
    if (outage := outages.behind(error)) or isinstance(error, OperationalError):
        logger.error("The database is unavailable: %s", outage or error)
        return Unavailable(f"{outages.describe(outage or error)} It is safe to send this again.")
    logger.error("An API request failed.", exc_info=error)
    return _Unexpected("Waypost failed, and has logged why. It is safe to send this again.")


@csrf_exempt
def no_such_route(request: HttpRequest) -> HttpResponse:
    return answer(NotFound(f"There is nothing at {quoted(request.path)}. See /api/v1/docs."))
