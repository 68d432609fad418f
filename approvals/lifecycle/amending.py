"""What a vote changes in the draft and the answers, and which approvals that voids."""

from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from typing import Any, Self

from approvals import audit
from approvals.audit import Entry
from approvals.jsonvalues import same
from approvals.lifecycle import editing
from approvals.lifecycle.ballots import Ballot
from approvals.models import Actor, Approval, EventType, Vote
from approvals.models.approvals import with_answers
from approvals.problems import pointer_to

_MOST_CHANGES_NAMED = 100
# A key may be as long as the draft, and is repeated for each change beneath it.
_LONGEST_POINTER = 1000


@dataclass(frozen=True)
class Effect:
    """What an amendment does to who must agree."""

    stages: list[int]
    voids: bool

    def apply(self, approval: Approval, now: datetime) -> list[Vote]:
        """In memory only. It returns the votes that no longer count."""
        voided = approval.standing_votes if self.voids else []
        for vote in voided:
            vote.voided_at = now
        approval.stages_applying = self.stages
        return voided


@dataclass(frozen=True)
class Amendment:
    # What the approval's own fields would become.
    edited_draft: dict[str, Any] | None
    answers: dict[str, Any]
    changes_draft: bool
    changed_answers: list[str]

    @classmethod
    def of(cls, approval: Approval, ballot: Ballot) -> Self:
        edited = approval.edited_draft
        if ballot.draft:
            edited = editing.edited_draft(approval, ballot.draft)
        return cls._of(approval, edited, ballot.answers)

    @classmethod
    def leading_to(cls, approval: Approval, draft: Any, answers: dict[str, Any]) -> Self:
        """That of a vote which would leave this draft and these answers."""
        edited = None if same(draft, approval.draft) else draft
        return cls._of(approval, edited, dict.fromkeys(approval.answers) | answers)

    @classmethod
    def _of(cls, approval: Approval, edited: Any, given: dict[str, Any]) -> Self:
        changes_draft, earlier = not same(edited, approval.edited_draft), approval.answers
        changed = [
            name for name in given if name in earlier and not same(given[name], earlier[name])
        ]
        answers = with_answers(earlier, given)
        return cls(
            edited if changes_draft else approval.edited_draft, answers, changes_draft, changed
        )

    def effect_on(self, approval: Approval) -> Effect:
        stages = approval.policy.stages_for(self.edited_draft or approval.draft)
        return Effect(stages, voids=self.changes_draft or bool(self.changed_answers))


def amend(approval: Approval, amendment: Amendment, by: Actor, now: datetime) -> list[Vote]:
    """Apply it to a locked approval, and return the votes that no longer count."""
    if not amendment.changes_draft and same(amendment.answers, approval.answers):
        return []
    effect = amendment.effect_on(approval)
    before, seen = approval.current_draft, approval.draft_hash
    if voided := effect.apply(approval, now):
        Vote.objects.filter(pk__in=[vote.pk for vote in voided]).update(voided_at=now)
    approval.edited_draft, approval.answers = amendment.edited_draft, amendment.answers
    # Chained, so that a draft that is changed and changed back does not get its old name again,
    # under which a voided vote that was sent once more would count.
    approval.draft_hash = approval.hash_of_draft(after=seen)
    approval.save(update_fields=["edited_draft", "answers", "draft_hash", "stages_applying"])
    if effect.voids:
        changed = [*islice(editing.changes(before, approval.current_draft), _MOST_CHANGES_NAMED)]
        changed += [("answers", name) for name in amendment.changed_answers]
        said = {
            "changed": [
                pointer_to(path)[:_LONGEST_POINTER] for path in changed[:_MOST_CHANGES_NAMED]
            ],
            "previous_draft_hash": seen,
            "draft_hash": approval.draft_hash,
            "voided": [vote.actor["id"] for vote in voided],
        }
        audit.record(Entry(EventType.EDITED, by, now, said, approval.id))
    return voided
