"""What every API view shares: bearer tokens in, JSON out, and refusals as problems."""

import time
from collections.abc import Mapping
from typing import Any, TypeVar, cast

from django.core.exceptions import RequestDataTooBig
from django.http import HttpResponseBase
from rest_framework.authentication import BaseAuthentication
from rest_framework.negotiation import BaseContentNegotiation
from rest_framework.renderers import BaseRenderer
from rest_framework.request import Request
from rest_framework.views import APIView

from approvals import jsontext
from approvals.access import google_identity, iap, tokens
from approvals.access.tokens import Caller
from approvals.api import errors, pacing, preferences
from approvals.documents import Document
from approvals.models import Person, Service, Tombstone
from approvals.problems import (
    Busy,
    Invalid,
    NotEligible,
    NotFound,
    NotGranted,
    Problem,
    TooLarge,
    Unauthenticated,
    quoted,
)
from approvals.work import long_polls

Body = TypeVar("Body", bound=Document)


class BearerAuthentication(BaseAuthentication):
    """Cookies count for nothing here, so no page can make a browser call the API."""

    def authenticate(self, request: Request) -> tuple[Caller, None]:
        self.admit(caller := self._identify(request))
        return caller, None

    def admit(self, caller: Caller) -> None:
        if isinstance(caller, Service) and caller.scim:
            raise NotGranted("A service with the grant --scim can use /scim/v2, and nothing else.")

    def _identify(self, request: Request) -> Caller:
        match request.META.get("HTTP_AUTHORIZATION", "").split():
            case [scheme, secret] if scheme.lower() == "bearer":
                if google_identity.looks_like_id_token(secret):
                    return google_identity.service_of(secret, request.path)
                return tokens.holder_of(secret)
            case [] if iap.may_name_a_service(request):
                return iap.service_of(request)
        raise Unauthenticated("Send a token in the header `Authorization: Bearer TOKEN`.")


class ExactJSONRenderer(BaseRenderer):
    media_type = "application/json"
    format = "json"
    charset = None

    def render(
        self,
        data: Any,
        accepted_media_type: str | None = None,
        renderer_context: Mapping[str, Any] | None = None,
    ) -> bytes:
        # A 204 has no data, and must have no body.
        return b"" if data is None else jsontext.dumps(data).encode()


class AlwaysJSON(BaseContentNegotiation):
    def select_renderer(self, request: Request, renderers: Any, format_suffix: Any = None) -> Any:
        return renderers[0], renderers[0].media_type


class Route(APIView):
    authentication_classes = [BearerAuthentication]
    permission_classes = []
    renderer_classes = [ExactJSONRenderer]
    content_negotiation_class = AlwaysJSON
    metadata_class = None

    # Only for a service that can be refused for a limit of its own.
    _cost: pacing.Stopwatch | None = None

    def perform_authentication(self, request: Request) -> None:
        if isinstance(self.caller, Service) and (self.caller.has_limits or self.caller.is_paused):
            self._cost = pacing.Stopwatch()

    @property
    def caller(self) -> Caller:
        return cast(Caller, self.request.user)

    @property
    def service(self) -> Service:
        if not isinstance(self.caller, Service):
            raise NotGranted("Only a service may do this, and this token is a person's.")
        return self.caller

    @property
    def person(self) -> Person:
        if isinstance(self.caller, Service):
            raise NotEligible("Only a person can do this, and this token is a service's.")
        return self.caller

    def read_body(self, *, may_be_empty: bool = False) -> dict[str, Any]:
        """The body as JSON whatever its Content-Type, since `curl -d` calls it a form."""
        try:
            sent = self.request.body
            body = {} if may_be_empty and not sent.strip() else jsontext.read(sent)
        except RequestDataTooBig:
            raise TooLarge("The body may be 2 MB at most.") from None
        if not isinstance(body, dict):
            raise Invalid("The body must be a JSON object.")
        return body

    def salvage_body(self, kind: type[Body]) -> tuple[Body, list[str]]:
        """For a route that takes any body. What it cannot use is named in the warnings."""
        try:
            return kind.salvage(self.read_body())
        except Problem as problem:
            was_sent = isinstance(problem, TooLarge) or self.request.body.strip()
            return kind(), [f"Ignored the body. {problem.detail}"] if was_sent else []

    def read_keyed_body(self) -> dict[str, Any]:
        """The body, in which an Idempotency-Key header may stand for `key`."""
        body = self.read_body()
        # WSGI hands over a header's bytes as Latin-1, and the header's specification quotes it.
        sent = self.request.META.get("HTTP_IDEMPOTENCY_KEY", "").encode("latin-1")
        key = sent.decode(errors="backslashreplace")
        key = key[1:-1] if key.startswith('"') and key.endswith('"') else key
        if key and body.get("key") not in (None, key):
            detail = f"Differs from the Idempotency-Key header, {quoted(key)}. Give one."
            raise Invalid.at("/key", detail)
        return {**body, "key": key} if key else body

    def handle_exception(self, exc: Exception) -> HttpResponseBase:  # type: ignore[override]
        if isinstance(exc, NotFound) and "id" in self.kwargs and isinstance(self.caller, Service):
            pruned = Tombstone.objects.filter(pk=self.kwargs["id"], service=self.caller).first()
            exc = pruned.refusal() if pruned else exc
        if isinstance(exc, Busy) and self._cost:
            seconds = pacing.refusals.delay(self.service.pk, self._cost.seconds(), time.monotonic())
            long_polls.delay(self.request, seconds)
        response = errors.answer(exc)
        if preferences.refuses_problem_type(self.request):
            response["Content-Type"] = ExactJSONRenderer.media_type
        return response
