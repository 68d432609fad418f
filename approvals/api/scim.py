"""The route at which a company's directory manages people and groups."""

from typing import Any

from django.conf import settings
from django.core.exceptions import RequestDataTooBig
from django.http import HttpResponse, HttpResponseBase, JsonResponse
from rest_framework.request import Request

from approvals.access.tokens import Caller
from approvals.api import errors
from approvals.api.base import BearerAuthentication, Route
from approvals.models import Service
from approvals.problems import NotGranted, TooLarge

_MEDIA_TYPE = "application/scim+json"


class _DirectoryAuthentication(BearerAuthentication):
    def admit(self, caller: Caller) -> None:
        if not (isinstance(caller, Service) and caller.scim):
            raise NotGranted(
                "Only a service with the grant --scim may use SCIM. "
                "`waypost addservice directory --scim` adds one."
            )


class Scim(Route):
    authentication_classes = [_DirectoryAuthentication]
    # It describes itself, at /Schemas.
    schema = None

    def get(self, request: Request, path: str = "") -> HttpResponse:
        # Not before, so that a server without a directory never loads the SCIM libraries.
        from approvals.directory.scim import handler

        try:
            body = request.body
        except RequestDataTooBig:
            raise TooLarge("The body may be 2 MB at most.") from None
        base_url, query = f"{settings.WAYPOST_URL}/scim/v2", request.query_params.dict()
        method = request.method or ""
        said = handler.answer(self.service, method, base_url, f"/{path}", query, body)
        content = "" if said.body is None else JsonResponse(said.body).content
        return HttpResponse(content, status=said.status, headers=said.headers)

    post = put = patch = delete = get

    def handle_exception(self, exc: Exception) -> HttpResponseBase:  # type: ignore[override]
        return refusal(exc)


def refusal(error: Exception) -> HttpResponse:
    """What the API would answer, in SCIM's form."""
    problem = errors.as_problem(error)
    body: dict[str, Any] = {
        "schemas": ["urn:ietf:params:scim:api:messages:2.0:Error"],
        "status": str(problem.status),
        "detail": problem.detail,
    }
    headers = errors.headers_of(problem)
    return JsonResponse(body, status=problem.status, content_type=_MEDIA_TYPE, headers=headers)
