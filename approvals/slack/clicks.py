"""What a button or a dialog carries, and reading it back from Slack's payload."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any, Self
from uuid import UUID

from approvals import jsontext
from approvals.models import Action, Approval

# The names of a dialog's inputs.
ACTION, REASON, COMMENT = "action", "reason", "comment"


class Button(StrEnum):
    """By `action_id`. The first two vote at once, and the others open the dialog."""

    APPROVE = "approve"
    REJECT = "reject"
    REJECT_WITH_REASON = "reject_with_reason"
    REQUEST_CHANGES = "request_changes"
    REVIEW = "review"


def value_of(approval: Approval, *, is_shown: bool) -> str:
    """With the hash of the draft, where that is shown."""
    return f"{approval.id.hex} {approval.draft_hash if is_shown else ''}".rstrip()


@dataclass(frozen=True)
class Click:
    user_id: str
    approval_id: UUID
    # Empty if no draft was shown.
    draft_hash: str
    # None if it only opens the dialog.
    action: Action | None
    comment: str = ""
    reason: str | None = None
    # The rest are None or empty for a dialog that was sent.
    button: Button | None = None
    trigger_id: str = ""
    response_url: str = ""
    conversation: str = ""
    ts: str = ""

    @classmethod
    def read(cls, payload: Any) -> Self | None:
        """None for what needs only an acknowledgement, such as a link that was opened."""
        try:
            if payload["type"] == "block_actions":
                return cls._of_a_button(payload)
            return cls._of_a_dialog(payload) if payload["type"] == "view_submission" else None
        except (AttributeError, LookupError, TypeError, ValueError):
            return None

    @classmethod
    def in_form(cls, payload: str) -> Self | None:
        try:
            return cls.read(jsontext.loads(payload))
        except ValueError:
            return None

    @classmethod
    def _of_a_button(cls, payload: Any) -> Self:
        pressed, container = payload["actions"][0], payload.get("container", {})
        button = Button(pressed["action_id"])
        return cls(
            payload["user"]["id"],
            *_read_value(pressed["value"]),
            action=Action(button) if button in (Button.APPROVE, Button.REJECT) else None,
            button=button,
            trigger_id=payload.get("trigger_id", ""),
            response_url=payload.get("response_url", ""),
            conversation=container.get("channel_id", ""),
            ts=container.get("message_ts", ""),
        )

    @classmethod
    def _of_a_dialog(cls, payload: Any) -> Self:
        view = payload["view"]
        typed = {
            name: (given.get("selected_option") or given).get("value")
            for block in view["state"]["values"].values()
            for name, given in block.items()
        }
        return cls(
            payload["user"]["id"],
            *_read_value(view["private_metadata"]),
            action=Action(typed[ACTION]),
            comment=typed.get(COMMENT) or "",
            reason=typed.get(REASON),
        )


def _read_value(value: str) -> tuple[UUID, str]:
    id, _, draft_hash = value.partition(" ")
    return UUID(id), draft_hash
