"""One SCIM request, from its body to its answer."""

import json
from collections.abc import Callable, Mapping
from dataclasses import replace
from http import HTTPStatus
from typing import Any

from django.db import IntegrityError, transaction
from pydantic import TypeAdapter, ValidationError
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

from approvals.directory.scim import groups, members, records, users
from approvals.directory.scim.members import LONGEST_FILTER, attribute, by_name
from approvals.directory.scim.resources import PROVIDER
from approvals.directory.scim.storage import Storage
from approvals.models import Actor, Service
from approvals.problems import Busy

MOST_OPERATIONS = 100

_SERVICE = ScimService(PROVIDER)
_WRITES = {Operation.create, Operation.replace, Operation.patch, Operation.delete}
_PAUSED = "An operator has paused this service. It can change nothing until it is resumed."
_BOOLEAN = TypeAdapter(bool)


def answer(
    service: Service, method: str, base_url: str, path: str, query: Mapping[str, str], body: bytes
) -> ScimResponse:
    # No headers: the body is JSON whatever it is called, and there are no versions to match.
    request = ScimRequest(method, base_url, path, query, body=body)
    handler = _Handler(service.actor)
    try:
        with PROVIDER:
            if _SERVICE.match(request).operation not in _WRITES:
                return handler.handle(request)
            if service.is_paused:
                raise Busy(_PAUSED, limit="paused", retry_after=60)
            return handler.write(request)
    except SCIMException as error:
        return _SERVICE.error_response(error)


class _Handler(ScimHandler):
    def __init__(self, actor: Actor) -> None:
        super().__init__(_SERVICE, Storage(actor))
        self.actor = actor
        # The part of the request that takes access away, which nothing else in it may hold up.
        self._withdrawal: Callable[[], str] | None = None

    @transaction.atomic
    def write(self, request: ScimRequest) -> ScimResponse:
        # The directory's lock. One change at a time keeps names unique, and loses no update.
        list(Service.objects.filter(scim=True).order_by("pk").select_for_update(no_key=True))
        try:
            with transaction.atomic():
                return self.handle(request)
        except IntegrityError:
            refusal: SCIMException = ConflictException(
                detail="Someone took the same name or email at this moment. Send this again."
            )
        except SCIMException as error:
            refusal = error
        response = _SERVICE.error_response(refusal)
        if self._withdrawal and response.body:
            response.body["detail"] += f" {self._withdrawal()}"
        return response

    def create(self, request: ScimRequest) -> ScimResponse:
        body = _read(request)
        return super().create(_with(request, _with_email(body) if _is_user(request) else body))

    def replace(self, request: ScimRequest) -> ScimResponse:
        body = _read(request)
        if _is_user(request):
            self._note_deactivation(request, by_name(body).get("active"))
            return super().replace(_with(request, _with_email(body)))
        if not _is_group(request):
            return super().replace(request)
        change = members.replacement(by_name(body).get("members"))
        # A body that forgot its members is no reason to empty the group in spite of an error.
        if "members" in by_name(body):
            self._note_removals(request, change)
        rest = {key: value for key, value in body.items() if attribute(key) != "members"}
        super().replace(_with(request, rest))
        groups.change_members(self._group(request), change, by=self.actor)
        return self.query(replace(request, method="GET"))

    def patch(self, request: ScimRequest) -> ScimResponse:
        body = by_name(_read(request))
        if not isinstance(operations := body.get("operations"), list) or not operations:
            raise InvalidValueException(detail="Operations must be a list of at least one.")
        if not _is_group(request):
            self._note_deactivation(request, _last_active(operations))
            return self._patch(request, operations)
        change, others = members.split(operations)
        self._note_removals(request, change)
        if others:
            self._patch(request, others)
        groups.change_members(self._group(request), change, by=self.actor)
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

    def _group(self, request: ScimRequest) -> Any:
        return records.find(groups.listed(), _id(request))

    def _note_deactivation(self, request: ScimRequest, active: Any) -> None:
        if not (_is_user(request) and _is_false(active)):
            return
        person = records.find(users.listed(), _id(request)).person

        def deactivate() -> str:
            users.deactivate(person, by=self.actor)
            return f"{person.username} was deactivated, and nothing else was changed."

        self._withdrawal = deactivate

    def _note_removals(self, request: ScimRequest, change: members.Change) -> None:
        if not (change.removed or change.is_whole):
            return
        record = self._group(request)

        def remove() -> str:
            groups.remove_members(record, change, by=self.actor)
            return "The members to be removed were removed, and nothing else was changed."

        self._withdrawal = remove


def _is_user(request: ScimRequest) -> bool:
    return attribute(_SERVICE.match(request).endpoint) == "users"


def _is_group(request: ScimRequest) -> bool:
    return attribute(_SERVICE.match(request).endpoint) == "groups"


def _id(request: ScimRequest) -> str:
    return _SERVICE.match(request).resource_id or ""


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


def _last_active(operations: list[Any]) -> Any:
    active = None
    for operation in map(by_name, operations):
        path, value = attribute(operation.get("path")), operation.get("value")
        if attribute(operation.get("op")) in ("add", "replace"):
            active = ({path: value} if path else by_name(value)).get("active", active)
    return active


def _is_false(value: Any) -> bool:
    try:
        return not _BOOLEAN.validate_python(value)
    except ValidationError:
        return False


def _refuse_long_filter(parameters: Mapping[str, Any]) -> None:
    if len(str(parameters.get("filter"))) > LONGEST_FILTER:
        raise InvalidFilterException(detail=f"A filter may have {LONGEST_FILTER:,} characters.")
