"""Sending a reader an attachment or an image of its preview, or a page that says why not."""

from http import HTTPStatus
from uuid import UUID

from django.http import Http404, HttpResponseBase
from django.shortcuts import get_object_or_404

from approvals.access import visibility
from approvals.files import attachments, downloads
from approvals.models import Person
from approvals.pages import errors
from approvals.problems import FileMissing, NotFound, Unavailable

_OUTAGE = "The storage for files cannot be reached. Try again in a moment."


def send(person: Person, id: UUID, file_id: UUID, page: int | None) -> HttpResponseBase:
    approval = get_object_or_404(visibility.readable_by(person).only("attachments"), pk=id)
    try:
        file = attachments.find(approval, file_id)
        return downloads.original(file) if page is None else downloads.page(file, page)
    except NotFound as problem:
        raise Http404 from problem
    except FileMissing as problem:
        return errors.no_file(
            HTTPStatus(problem.status), problem.detail, approval.get_absolute_url()
        )
    except Unavailable as problem:
        return errors.no_file(HTTPStatus(problem.status), _OUTAGE, approval.get_absolute_url())
