"""The part of a request that takes access away. It is done even if the request is refused.

Each function runs under the directory's lock, and says what it did, if anything.
"""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from pydantic import TypeAdapter, ValidationError
from scim2_models import SCIMException
from scim2_server.routing import Operation

from approvals.directory.scim import groups, members, records, users
from approvals.directory.scim.members import attribute, by_name
from approvals.models import Actor

_BOOLEAN = TypeAdapter(bool)


def from_user(operation: Operation, id: str, body: Mapping[str, Any], *, by: Actor) -> str:
    active = _last_active(body) if operation is Operation.patch else body.get("active")
    if not (operation is Operation.delete or _is_false(active)):
        return ""
    record = records.find(users.listed(), id)
    users.deactivate(record, by=by)
    return f"{record.person.username} was deactivated"


def from_group(operation: Operation, id: str, body: Mapping[str, Any], *, by: Actor) -> str:
    change = members.Change()
    if operation is Operation.patch:
        for each in _operations(body):
            with suppress(SCIMException):
                change.take(each)
    # A body that forgot its members is no reason to empty the group in spite of an error.
    elif "members" in body:
        change = members.replacement(body["members"])
    if not (change.removed or change.is_whole):
        return ""
    groups.remove_members(records.find(groups.listed(), id), change, by=by)
    return "The members to be removed were removed"


def _operations(body: Mapping[str, Any]) -> list[Any]:
    return operations if isinstance(operations := body.get("operations"), list) else []


def _last_active(body: Mapping[str, Any]) -> Any:
    active = None
    for operation in map(by_name, _operations(body)):
        path, value = attribute(operation.get("path")), operation.get("value")
        if attribute(operation.get("op")) in ("add", "replace"):
            active = ({path: value} if path else by_name(value)).get("active", active)
    return active


def _is_false(value: Any) -> bool:
    try:
        return not _BOOLEAN.validate_python(value)
    except ValidationError:
        return False
