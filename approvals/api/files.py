"""The routes for files: a service uploads one, and whoever may read its approval downloads it."""

import shutil
from dataclasses import dataclass
from http import HTTPStatus
from tempfile import TemporaryFile
from typing import IO
from urllib.parse import unquote
from uuid import UUID

from django.conf import settings
from django.http import FileResponse, HttpResponseBase, HttpResponseRedirect
from rest_framework.request import Request
from rest_framework.response import Response

from approvals.access import visibility
from approvals.api import schema
from approvals.api.base import Route
from approvals.api.queries import UploadQuery
from approvals.files import attachments, downloads, uploads
from approvals.problems import Invalid, Unauthenticated

SCOPE_KEY = "waypost.transfer"


@dataclass
class Transfer:
    """Waypost's server runs an upload twice, so that no thread waits for its bytes.

    The first run has no body, and either refuses or sets `service_id`. The server then receives the
    bytes into `content`, and the second run stores them.
    """

    # None for a chunked request.
    stated_size: int | None
    service_id: int | None = None
    content: IO[bytes] | None = None


class Files(Route):
    @schema.UPLOAD
    def post(self, request: Request) -> Response:
        service, name = self.service, UploadQuery.read(request.GET).name
        try:
            unquote(request.META["QUERY_STRING"], errors="strict")
        except UnicodeDecodeError:
            raise Invalid.at("/name", "Must be percent-encoded as UTF-8.") from None
        if request.content_type.lower().startswith("multipart/form-data"):
            raise Invalid("Send the file's bytes as the body, not in a form: use `--data-binary`.")
        transfer: Transfer | None = request.META.get("asgi.scope", {}).get(SCOPE_KEY)
        if transfer is None:
            # A plain WSGI server, such as `runserver`, can only wait in the request's thread.
            uploads.admit(service, name, int(request.META.get("CONTENT_LENGTH") or 0))
            with TemporaryFile() as content:
                shutil.copyfileobj(request, content)
                return self._store(name, content)
        if transfer.content:
            return self._store(name, transfer.content)
        uploads.admit(service, name, transfer.stated_size)
        transfer.service_id = service.pk
        return Response(status=HTTPStatus.NO_CONTENT)

    def _store(self, name: str, content: IO[bytes]) -> Response:
        file, is_new = uploads.upload(self.service, name, content)
        return Response(file.as_json(), status=HTTPStatus.CREATED if is_new else HTTPStatus.OK)


class Original(Route):
    @schema.DOWNLOAD
    def get(self, request: Request, id: UUID, file_id: UUID) -> FileResponse:
        approval = visibility.find(visibility.readable_by(self.caller).only("attachments"), id)
        return downloads.original(attachments.find(approval, file_id))

    def handle_exception(self, exc: Exception) -> HttpResponseBase:  # type: ignore[override]
        """Someone who opens an attachment's `url` in a browser is sent to the page's own route."""
        headers, cookies = self.request.headers, self.request.COOKIES
        is_browser = "text/html" in headers.get("Accept", "") or (
            settings.SESSION_COOKIE_NAME in cookies
        )
        if isinstance(exc, Unauthenticated) and is_browser and "Authorization" not in headers:
            return HttpResponseRedirect(self.request.path_info.removeprefix("/api/v1"))
        return super().handle_exception(exc)
