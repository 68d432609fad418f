"""What changed since an earlier reviewer's version, where several have edited the draft."""

from dataclasses import dataclass

from approvals.models import Approval, Person, Vote
from approvals.pages.rendering import changes
from approvals.pages.rendering.changes import Changes


@dataclass(frozen=True)
class LaterEdits:
    editors: list[Vote]
    # The vote that approved the version with which the draft is compared.
    since: Vote
    changes: Changes


def later_edits(approval: Approval, reader: Person) -> LaterEdits | None:
    """Since the edited version that the reader approved, or else since the edit before the last.

    It is one comparison, because each version may be megabytes long.
    """
    edits = [vote for vote in approval.cast_votes if vote.changed_draft]
    if len(edits) < 2:
        return None
    own = (vote for vote in reversed(approval.cast_votes) if vote.person_id == reader.pk)
    since = next(own, None)
    if not (since and edits[0].pk <= since.pk < edits[-1].pk):
        since = edits[-2]
    version = next(edit for edit in reversed(edits) if edit.pk <= since.pk)
    editors = {edit.person_id: edit for edit in edits if edit.pk > since.pk}
    compared = changes.render(changes.between_drafts(version.draft, approval.current_draft))
    return LaterEdits([*editors.values()], since, compared) if compared else None
