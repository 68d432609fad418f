"""A precedent is a request that people decided. Replay and suggestions learn from these."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Any
from uuid import UUID

from approvals import jsontext
from approvals.policy.rules import Then
from approvals.policy.rulings import Case


class Outcome(StrEnum):
    """What people did, in words that follow "people"."""

    APPROVED = "approved it"
    EDITED = "edited it"
    SENT_BACK = "sent it back"
    REJECTED = "rejected it"

    def contradicts(self, then: Then) -> bool:
        if then is Then.APPROVE:
            return self is not Outcome.APPROVED
        return then is Then.REJECT and self in (Outcome.APPROVED, Outcome.EDITED)


@dataclass(frozen=True)
class Precedent:
    approval_id: UUID
    registered_at: datetime
    outcome: Outcome
    # As it was registered, before any edit. It may be `Verbatim`, which takes far less room.
    draft: Any
    is_revision: bool = False
    needs_answers: bool = False

    def case(self) -> Case:
        """As if its service were granted the policy, and no rule were paused."""
        draft = jsontext.parsed(self.draft)
        return Case(draft, is_revision=self.is_revision, needs_answers=self.needs_answers)
