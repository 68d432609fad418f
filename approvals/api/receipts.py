"""An approval's receipt, and the public keys that check it."""

from uuid import UUID

from rest_framework.request import Request
from rest_framework.response import Response

from approvals.access import visibility
from approvals.api import schema
from approvals.api.base import Route
from approvals.audit import keys, receipts
from approvals.snapshots import snapshot

# Short, so that a new key reaches receivers soon, and a withdrawn one leaves them soon.
_KEYS_KEPT_SECONDS = 300


class Receipt(Route):
    @schema.RECEIPT
    def get(self, request: Request, id: UUID) -> Response:
        with snapshot():
            readable = receipts.with_what_it_needs(visibility.readable_by(self.caller))
            return Response(receipts.of(visibility.find(readable, id)))


class PublicKeys(Route):
    """For anyone. It reads no token and no table, so it answers while the database is down."""

    authentication_classes = []

    @schema.PUBLIC_KEYS
    def get(self, request: Request) -> Response:
        caching = {"Cache-Control": f"public, max-age={_KEYS_KEPT_SECONDS}"}
        return Response(keys.jwks(), headers=caching)
