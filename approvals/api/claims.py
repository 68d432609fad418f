"""The routes that take, claim and release an approval."""

from http import HTTPStatus
from uuid import UUID

from rest_framework.request import Request
from rest_framework.response import Response

from approvals.api import schema
from approvals.api.views import ApprovalRoute
from approvals.lifecycle import claims


class Take(ApprovalRoute):
    @schema.TAKE
    def post(self, request: Request) -> Response:
        if approval := claims.take(self.person, self.read_body(may_be_empty=True)):
            return Response(self.show(approval))
        return Response(status=HTTPStatus.NO_CONTENT)


class Claim(ApprovalRoute):
    @schema.CLAIM
    def post(self, request: Request, id: UUID) -> Response:
        approval = claims.claim(self.person_of(id), id, self.read_body(may_be_empty=True))
        return Response(self.show(approval))

    @schema.RELEASE
    def delete(self, request: Request, id: UUID) -> Response:
        return Response(self.show(claims.release(self.person_of(id), id)))
