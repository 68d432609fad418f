"""Waypost for programs outside the server. It needs no Django, and loads no integration."""

from waypost_client.calls import Fields
from waypost_client.clients import AsyncClient, Client
from waypost_client.errors import (
    AlreadyDone,
    BadSignature,
    Busy,
    Conflict,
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
from waypost_client.gating import gate
from waypost_client.progress import Progress
from waypost_client.records import Actor, Approval, Decision, Draft, Event, Run, Use
from waypost_client.webhooks import verify_webhook

__all__ = [
    "Actor",
    "AlreadyDone",
    "Approval",
    "AsyncClient",
    "BadSignature",
    "Busy",
    "Client",
    "Conflict",
    "Decision",
    "Draft",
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
    "Refused",
    "Run",
    "StillWaiting",
    "Unauthenticated",
    "Unavailable",
    "Use",
    "WaypostError",
    "gate",
    "verify_webhook",
]
