"""Every route."""

import logging

from django.contrib import admin
from django.core.exceptions import DisallowedHost
from django.http import Http404, HttpRequest, HttpResponse
from django.urls import include, path, re_path

from approvals.api import errors as api_errors
from approvals.api.receipts import PublicKeys
from approvals.api.scim import Scim
from approvals.pages import errors as error_pages
from approvals.problems import Invalid
from approvals.slack import views as slack

logger = logging.getLogger(__name__)

urlpatterns = [
    path("api/v1/", include("approvals.api.urls")),
    path(".well-known/jwks.json", PublicKeys.as_view()),
    path(slack.PATH.removeprefix("/"), slack.receive),
    re_path(r"^scim/v2(?:/(?P<path>.*))?$", Scim.as_view()),
    path("", include("runs.api.urls")),
    re_path(r"^(?:api|steps)(?:/|$)", api_errors.no_such_route),
    # Before the admin, some of whose routes it takes over.
    path("", include("approvals.pages.accounts")),
    # Django's "view on site" redirect: unused here, and it fails on an id that is not a UUID.
    re_path(r"^admin/r/", error_pages.not_found, {"exception": Http404()}),
    path("", include("waypost.operations.urls")),
    path("admin/", admin.site.urls),
    path("", include("runs.pages.urls")),
    path("", include("approvals.pages.urls")),
]


def handler400(request: HttpRequest, exception: Exception) -> HttpResponse:
    if isinstance(exception, DisallowedHost):
        host = request.headers.get("Host", "")
        logger.warning("Refused a request for %.200r, which is not the host of WAYPOST_URL.", host)
        if request.path_info.startswith("/api/"):
            return api_errors.answer(Invalid(error_pages.WRONG_HOST))
    return error_pages.bad_request(request, exception)


handler403 = error_pages.forbidden
handler404 = error_pages.not_found
handler429 = error_pages.too_many_requests
handler500 = error_pages.server_error
