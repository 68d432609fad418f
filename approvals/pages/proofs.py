"""Sending a reader the evidence for an approval as a file, or a page that says why not."""

from uuid import UUID

from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404
from django.utils.http import content_disposition_header

from approvals import jsontext
from approvals.access import visibility
from approvals.audit import evidence
from approvals.models import Person
from approvals.pages import errors
from approvals.problems import NotFound, RecordAltered, TooLarge, Unavailable

_HEADINGS = {
    Unavailable: "The evidence is not ready yet",
    RecordAltered: "The record has been altered",
    TooLarge: "The evidence is too large",
}


def send_evidence(person: Person, id: UUID) -> HttpResponse:
    approval = get_object_or_404(visibility.readable_by(person).only("pk"), pk=id)
    try:
        text = jsontext.dumps(evidence.of(id, with_spot_check=True))
    except NotFound as problem:
        raise Http404 from problem
    except (Unavailable, RecordAltered, TooLarge) as problem:
        return errors.no_proof(_HEADINGS[type(problem)], problem, approval.get_absolute_url())
    disposition = content_disposition_header(True, f"evidence-{id.hex}.json")
    return HttpResponse(
        text, content_type="application/json", headers={"Content-Disposition": disposition}
    )
