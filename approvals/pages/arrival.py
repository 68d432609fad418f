"""Whether the run got the decision, in a reviewer's words."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from approvals.models import Approval, Delivery, DeliveryStatus, Status
from approvals.models.uses import use_of


@dataclass(frozen=True)
class Arrival:
    tone: Literal["good", "busy", "bad", "quiet"]
    headline: str
    explanation: str = ""
    at: datetime | None = None


_COLLECTED = Arrival("good", "Collected by the run", "The service has fetched the decision.")


def arrival(approval: Approval) -> Arrival:
    """For an approval that has ended."""
    delivery: Delivery | None = getattr(approval, "delivery", None)
    if delivery is None:
        if use_of(approval):
            return _COLLECTED
        if approval.status == Status.CANCELLED or approval.erased_at:
            return Arrival("quiet", "Nothing to deliver")
        return Arrival("quiet", "Ready for the run", "The service asks for the decision itself.")
    match delivery.status:
        case DeliveryStatus.DEAD | DeliveryStatus.UNCONFIRMED if delivery.handled_at:
            return Arrival("quiet", "Handled by an operator", at=delivery.handled_at)
        case DeliveryStatus.DELIVERED:
            return Arrival("good", "Delivered to the run", at=delivery.delivered_at)
        case DeliveryStatus.PENDING if delivery.last_error:
            return Arrival("busy", "Not delivered yet", "The decision is safe, and being retried.")
        case DeliveryStatus.PENDING:
            return Arrival("busy", "On its way to the run")
        case DeliveryStatus.UNCONFIRMED:
            doubt = "It was sent, but the run never answered. An operator can check."
            return Arrival("bad", "Delivery not confirmed", doubt)
        case DeliveryStatus.DEAD:
            remedy = "The run could not be reached. An operator can send it again."
            return Arrival("bad", "Not delivered", remedy)
    if delivery.acknowledged_at:
        return _COLLECTED
    return Arrival("quiet", "Nothing to deliver", "The run is no longer waiting.")
