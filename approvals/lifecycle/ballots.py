"""What a person sends to vote."""

from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator

from approvals.documents import Document, Folded, NotBlank, Storable, at_most
from approvals.lifecycle.editing import Edit
from approvals.models import Action

LONGEST_COMMENT = 10_000
LARGEST_ANSWERS = 64 * 1024


def _tidy(comment: Any) -> Any:
    """A browser sends CRLF where a script sends LF, and they are the same comment."""
    return comment.replace("\r\n", "\n").strip() if isinstance(comment, str) else comment


CommentText = Annotated[str, Field(max_length=LONGEST_COMMENT), Storable, BeforeValidator(_tidy)]
_Reason = Annotated[
    str, Field(max_length=LONGEST_COMMENT), AfterValidator(lambda typed: _tidy(typed) or None)
]
_AS_EDIT = PlainValidator(lambda sent: Edit.model_validate(sent), Edit | str)


class Ballot(Document):
    action: Folded[Action]
    draft_hash: Folded[Annotated[str, NotBlank]]
    """The `draft_hash` of the approval as the voter saw it."""
    comment: CommentText = ""
    reason: _Reason | None = None
    """One of the approval's `reasons`. Only with `reject`, which needs one if there are any."""
    draft: Annotated[Edit, _AS_EDIT] | None = None
    """An edit, within `editable`. Only with `approve`."""
    answers: Annotated[dict[str, Any], at_most(LARGEST_ANSWERS)] = {}
    """To the approval's `form`, over any earlier answers. A null withdraws one of those."""
