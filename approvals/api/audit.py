"""The routes that give proof: the audit log's seal, and the evidence for one approval."""

from uuid import UUID

from django.http import HttpResponse, JsonResponse
from rest_framework.request import Request

from approvals.access import visibility
from approvals.api import schema
from approvals.api.base import Route
from approvals.audit import evidence, sealer
from approvals.audit.refusals import refuse_if_log_is_damaged
from approvals.models import Service


class Seal(Route):
    @schema.SEAL
    def get(self, request: Request) -> HttpResponse:
        """Any token will do, because a witness needs no other right."""
        with refuse_if_log_is_damaged():
            seal = sealer.current_seal()
        return HttpResponse(str(seal), content_type="text/plain; charset=utf-8")


class Evidence(Route):
    @schema.EVIDENCE
    def get(self, request: Request, id: UUID) -> JsonResponse:
        """In ASCII, because a Windows shell would save other letters by its own code page."""
        visibility.find(visibility.readable_by(self.caller).only("pk"), id)
        return JsonResponse(evidence.of(id, with_spot_check=not isinstance(self.caller, Service)))
