"""The kinds of target: those that a registration may name, and Waypost's own."""

from typing import Annotated, Any

from pydantic import PlainValidator, ValidationError
from pydantic_core import InitErrorDetails, PydanticCustomError

from approvals.delivery.cloud_workflows import CloudWorkflowsTarget
from approvals.delivery.targets import Target
from approvals.delivery.temporal import TemporalTarget
from approvals.delivery.webhook import WebhookTarget
from approvals.documents import fold
from approvals.models import Approval
from approvals.problems import quoted, suggestion

_KINDS: dict[str, type[Target]] = {
    "cloud_workflows": CloudWorkflowsTarget,
    "temporal": TemporalTarget,
    "webhook": WebhookTarget,
}
_OWN_KINDS: dict[str, type[Target]] = {}


def add_own_kind(name: str, kind: type[Target]) -> None:
    _OWN_KINDS[name] = kind


def target_of(approval: Approval) -> Target | None:
    if approval.target is None:
        return None
    return _kind_of(approval).model_validate(approval.target)


def can_be_probed(approval: Approval) -> bool:
    return approval.target is not None and _kind_of(approval).can_be_probed


def warning_about_changes(approval: Approval) -> str | None:
    """It costs a query only for a revisable approval of one of Waypost's own runs."""
    target = target_of(approval) if approval.revisable and approval.is_pending else None
    return target.warning_about_changes() if target else None


def _kind_of(approval: Approval) -> type[Target]:
    return (_KINDS | _OWN_KINDS)[approval.target["type"]]


def is_own(approval: Approval) -> bool:
    """Whether it resumes something inside Waypost, which then sees to it and never gives up."""
    return approval.target is not None and approval.target["type"] in _OWN_KINDS


def _read_target(value: Any) -> Target:
    if not isinstance(value, dict):
        raise ValueError('Must be an object, such as {"type": "webhook", "url": "https://…"}.')
    name = str(fold(value.get("type") or ""))
    if name in _KINDS:
        return _KINDS[name].model_validate(value)
    cause = f"{quoted(name)} is not a kind of target." if name else "This field is required."
    detail = f"{cause} {suggestion(name, _KINDS)}"
    error = PydanticCustomError("worded", "{detail}", {"detail": detail})
    raise ValidationError.from_exception_data(
        "Target", [InitErrorDetails(type=error, loc=("type",), input=None)]
    )


AnyTarget = Annotated[
    Target,
    PlainValidator(
        _read_target, json_schema_input_type=CloudWorkflowsTarget | TemporalTarget | WebhookTarget
    ),
]
