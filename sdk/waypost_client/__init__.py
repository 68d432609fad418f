"""Waypost for programs outside the server. It needs no Django, and loads no integration."""

from importlib import import_module
from typing import TYPE_CHECKING

from waypost_client.errors import (
    AlreadyDone,
    BadEvidence,
    BadReceipt,
    BadSignature,
    Busy,
    Conflict,
    Erased,
    Invalid,
    KeyReused,
    NotApproved,
    NotFound,
    NotGranted,
    NotJson,
    Pruned,
    Refused,
    StillWaiting,
    Unauthenticated,
    Unavailable,
    WaypostError,
)
from waypost_client.progress import Progress
from waypost_client.records import Actor, Approval, Attachment, Decision, Draft, Event, Run, Use

# These load other packages, so each is imported at its first use. `waypost-hook` starts anew for
# every call of a tool, and needs none of them.
_MODULES = {
    "AsyncClient": "clients",
    "Client": "clients",
    "Fields": "calls",
    "Receipt": "proof.receipts",
    "ToolCall": "tools.calls",
    "gate": "gating",
    "read_receipt": "proof.receipts",
    "verify_evidence": "proof.evidence",
    "verify_receipt": "proof.receipts",
    "verify_webhook": "webhooks",
}

if TYPE_CHECKING:
    from waypost_client.calls import Fields
    from waypost_client.clients import AsyncClient, Client
    from waypost_client.gating import gate
    from waypost_client.proof.evidence import verify_evidence
    from waypost_client.proof.receipts import Receipt, read_receipt, verify_receipt
    from waypost_client.tools.calls import ToolCall
    from waypost_client.webhooks import verify_webhook
else:

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)

    def __dir__() -> list[str]:
        return [*globals(), *_MODULES]


__all__ = [
    "Actor",
    "AlreadyDone",
    "Approval",
    "AsyncClient",
    "Attachment",
    "BadEvidence",
    "BadReceipt",
    "BadSignature",
    "Busy",
    "Client",
    "Conflict",
    "Decision",
    "Draft",
    "Erased",
    "Event",
    "Fields",
    "Invalid",
    "KeyReused",
    "NotApproved",
    "NotFound",
    "NotGranted",
    "NotJson",
    "Progress",
    "Pruned",
    "Receipt",
    "Refused",
    "Run",
    "StillWaiting",
    "ToolCall",
    "Unauthenticated",
    "Unavailable",
    "Use",
    "WaypostError",
    "gate",
    "read_receipt",
    "verify_evidence",
    "verify_receipt",
    "verify_webhook",
]
