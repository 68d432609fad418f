"""The options that `addservice` and `grant` share."""

import re
from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError
from collections.abc import Mapping
from typing import Any

from approvals.documents import fold
from approvals.models import GrantKind
from approvals.models.services import HIGHEST_LIMIT
from approvals.problems import quoted

_GRANTS = {
    GrantKind.WORKFLOWS_PROJECT: ("NUMBER", "Send to Cloud Workflows callbacks in this project."),
    GrantKind.WEBHOOK_ORIGIN: ("URL", "Send webhooks to this scheme, host and port."),
    GrantKind.GOOGLE_ACCOUNT: ("EMAIL", "Accept this account's ID tokens as the service."),
    GrantKind.POLICY: ("NAME", "Use this policy. The first is the default; with none, `default`."),
    GrantKind.TEMPORAL_NAMESPACE: ("NAME", "Signal Temporal workflows in this namespace."),
    GrantKind.FLOW: ("NAME", "Start runs of this flow."),
    GrantKind.ENDPOINT: ("NAME", "Call this step endpoint."),
}
_LIMITS = {
    "--rate": "At most N registrations and run starts a minute.",
    "--max-pending": "At most N approvals and runs, together, that have not ended.",
}


def add_to(parser: ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME")
    for kind, (metavar, about) in _GRANTS.items():
        parser.add_argument(f"--{kind}", action="append", default=[], metavar=metavar, help=about)
    parser.add_argument(
        "--inline-policies",
        action="store_true",
        default=SUPPRESS,
        help="Send policies of its own, and so choose its reviewers.",
    )
    parser.add_argument(
        "--scim",
        action="store_true",
        default=SUPPRESS,
        help="Manage people and groups at /scim/v2, and do nothing else.",
    )
    for option, about in _LIMITS.items():
        about = f"{about} `none` means no limit."
        parser.add_argument(option, type=_read_limit, default=SUPPRESS, metavar="N", help=about)


def grants_in(options: Mapping[str, Any]) -> list[tuple[GrantKind, str]]:
    return [(kind, value) for kind in _GRANTS for value in options[kind.replace("-", "_")]]


def settings_in(options: Mapping[str, Any]) -> dict[str, Any]:
    """Only those that were given, by the names of the service's fields."""
    names = ("inline_policies", "scim", "rate", "max_pending")
    return {name: options[name] for name in names if name in options}


def _read_limit(typed: str) -> int | None:
    text = fold(typed)
    if text in ("none", "unlimited"):
        return None
    if re.fullmatch("[0-9]{1,10}", text) and 1 <= int(text) <= HIGHEST_LIMIT:
        return int(text)
    advice = " To let a service begin nothing, pause it in the admin." if text == "0" else ""
    raise ArgumentTypeError(
        f"Must be a whole number from 1 to {HIGHEST_LIMIT} without a unit, or `none` for no limit, "
        f"not {quoted(typed)}.{advice}"
    )
