"""One SCIM request, from its body to its answer."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from http import HTTPStatus
from typing import Any

from django.db import IntegrityError, transaction
from scim2_models import (
    ConflictException,
    InvalidFilterException,
    InvalidSyntaxException,
    InvalidValueException,
    SCIMException,
)
from scim2_server.handler import ScimHandler
from scim2_server.requests import ScimRequest
from scim2_server.responses import ScimResponse
from scim2_server.routing import Operation
from scim2_server.service import ScimService

from approvals.directory.scim import groups, members, records, users, withdrawals
from approvals.directory.scim.members import LONGEST_FILTER, attribute, by_name
from approvals.directory.scim.resources import PROVIDER
from approvals.directory.scim.storage import Storage
from approvals.models import Actor, Service
from approvals.problems import Busy

MOST_OPERATIONS = 100

_SERVICE = ScimService(PROVIDER)
_WRITES = {Operation.create, Operation.replace, Operation.patch, Operation.delete}
_PAUSED = "An operator has paused this service. Until it is resumed, it can only take access away."


def answer(
    service: Service, method: str, base_url: str, path: str, query: Mapping[str, str], body: bytes
) -> ScimResponse:
    # No headers: the body is JSON whatever it is called, and there are no versions to match.
    request = ScimRequest(method, base_url, path, query, body=body)
    try:
        with PROVIDER:
            handler = _Handler(service.actor, request)
            if handler.operation not in _WRITES:
                return handler.handle(request)
            if service.is_paused:
                raise Busy(_PAUSED + handler.withdraw(request), limit="paused", retry_after=60)
            return handler.write(request)
    except SCIMException as error:
        return _SERVICE.error_response(error)


class _Handler(ScimHandler):
    def __init__(self, actor: Actor, request: ScimRequest) -> None:
        super().__init__(_SERVICE, Storage(actor))
        target = _SERVICE.match(request)
        self.actor, self.operation, self.id = actor, target.operation, target.resource_id or ""
        self.is_user = attribute(target.endpoint) == "users"
        self.is_group = attribute(target.endpoint) == "groups"

    def write(self, request: ScimRequest) -> ScimResponse:
        try:
            with _directory_lock():
                return self.handle(request)
        except IntegrityError:
            refusal: SCIMException = ConflictException(
                detail="Someone took the same name or email at this moment. Send this again."
            )
        except SCIMException as error:
            refusal = error
        response = _SERVICE.error_response(refusal)
        if response.body:
            response.body["detail"] += self.withdraw(request)
        return response

    def withdraw(self, request: ScimRequest) -> str:
        """Do the part of a refused request that takes access away, and say what that was."""
        carry_out = withdrawals.from_user if self.is_user else withdrawals.from_group
        # If this is refused as well, the first refusal is the one to tell.
        with suppress(SCIMException), _directory_lock():
            body = {} if self.operation is Operation.delete else by_name(_read(request))
            if done := carry_out(self.operation, self.id, body, by=self.actor):
                return f" {done}, and nothing else was changed."
        return ""

    def create(self, request: ScimRequest) -> ScimResponse:
        body = _read(request)
        return super().create(_with(request, _with_email(body) if self.is_user else body))

    def replace(self, request: ScimRequest) -> ScimResponse:
        body = _read(request)
        if self.is_user:
            return super().replace(_with(request, _with_email(body)))
        if not self.is_group:
            return super().replace(request)
        change = members.replacement(by_name(body).get("members"))
        rest = {key: value for key, value in body.items() if attribute(key) != "members"}
        super().replace(_with(request, rest))
        groups.change_members(self._group(), change, by=self.actor)
        return self.query(replace(request, method="GET"))

    def patch(self, request: ScimRequest) -> ScimResponse:
        body = by_name(_read(request))
        if not isinstance(operations := body.get("operations"), list) or not operations:
            raise InvalidValueException(detail="Operations must be a list of at least one.")
        if not self.is_group:
            return self._patch(request, operations)
        change = members.Change()
        others = [other for each in operations for other in change.take(each)]
        if others:
            self._patch(request, others)
        groups.change_members(self._group(), change, by=self.actor)
        if {"attributes", "excludedAttributes"} & request.query.keys():
            return self.query(replace(request, method="GET"))
        return ScimResponse(HTTPStatus.NO_CONTENT)

    def search(self, request: ScimRequest) -> ScimResponse:
        _refuse_long_filter(request.query)
        return super().search(request)

    def search_with_body(self, request: ScimRequest) -> ScimResponse:
        _refuse_long_filter(by_name(body := _read(request)))
        return super().search_with_body(_with(request, body))

    def _patch(self, request: ScimRequest, operations: list[Any]) -> ScimResponse:
        paths = (attribute(by_name(each).get("path")) for each in operations)
        if len(operations) > MOST_OPERATIONS or max(map(len, paths)) > LONGEST_FILTER:
            raise InvalidValueException(
                detail=f"A PATCH may have {MOST_OPERATIONS} operations, besides those on members, "
                f"and a path may have {LONGEST_FILTER:,} characters."
            )
        schemas = ["urn:ietf:params:scim:api:messages:2.0:PatchOp"]
        return super().patch(_with(request, {"schemas": schemas, "Operations": operations}))

    def _group(self) -> Any:
        return records.find(groups.listed(), self.id)


@contextmanager
def _directory_lock() -> Iterator[None]:
    """A transaction. One change at a time keeps names unique, and loses no update."""
    with transaction.atomic():
        list(Service.objects.filter(scim=True).order_by("pk").select_for_update(no_key=True))
        yield


def _read(request: ScimRequest) -> dict[str, Any]:
    """More leniently than the library, so that a deactivation is found beside a bad value."""
    try:
        body = json.loads(request.body)
    except (ValueError, RecursionError) as error:
        raise InvalidSyntaxException(detail=f"The body is not JSON: {error}.") from None
    if not isinstance(body, dict):
        raise InvalidSyntaxException(detail="The body must be a JSON object.")
    return body


def _with(request: ScimRequest, body: Mapping[str, Any]) -> ScimRequest:
    return replace(request, body=json.dumps(body).encode())


def _with_email(user: dict[str, Any]) -> dict[str, Any]:
    """Entra sends no email for someone who has no mailbox."""
    name = by_name(user).get("username")
    if by_name(user).get("emails") or not isinstance(name, str):
        return user
    if not users.is_address(name.strip()):
        raise InvalidValueException(
            detail="Waypost needs an email address. Send emails, or a userName that is one."
        )
    rest = {key: value for key, value in user.items() if attribute(key) != "emails"}
    return {**rest, "emails": [{"value": name, "type": "work", "primary": True}]}


def _refuse_long_filter(parameters: Mapping[str, Any]) -> None:
    if len(str(parameters.get("filter"))) > LONGEST_FILTER:
        raise InvalidFilterException(detail=f"A filter may have {LONGEST_FILTER:,} characters.")
