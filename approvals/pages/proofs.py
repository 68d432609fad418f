"""Sending a reader an approval's evidence or receipt as a file, or a page that says why not."""

from collections.abc import Callable
from uuid import UUID

from django.http import Http404, HttpResponse
from django.urls import reverse
from django.utils.http import content_disposition_header

from approvals import jsontext
from approvals.access import visibility
from approvals.audit import evidence, receipts
from approvals.models import Person
from approvals.pages import errors
from approvals.problems import NotFound, Problem, RecordAltered, TooLarge, Unavailable
from approvals.snapshots import snapshot

_HEADINGS: dict[type[Problem], str] = {
    Unavailable: "The evidence is not ready yet",
    RecordAltered: "Waypost cannot vouch for this record",
    TooLarge: "The evidence is too large",
}


def send_evidence(person: Person, id: UUID) -> HttpResponse:
    def make() -> evidence.Evidence:
        visibility.find(visibility.readable_by(person).only("pk"), id)
        return evidence.of(id, with_spot_check=True)

    return _send("evidence", id, make)


@snapshot()
def send_receipt(person: Person, id: UUID) -> HttpResponse:
    readable = receipts.with_what_it_needs(visibility.readable_by(person))
    return _send("receipt", id, lambda: receipts.of(visibility.find(readable, id)))


def _send(kind: str, id: UUID, make: Callable[[], object]) -> HttpResponse:
    try:
        text = jsontext.dumps(make())
    except NotFound as problem:
        raise Http404 from problem
    except Problem as problem:
        heading = _HEADINGS.get(type(problem), f"There is no {kind}")
        return errors.no_proof(heading, problem, reverse("approval", kwargs={"id": id}))
    headers = {"Content-Disposition": content_disposition_header(True, f"{kind}-{id.hex}.json")}
    return HttpResponse(text, content_type="application/json", headers=headers)
