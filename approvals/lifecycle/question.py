"""What a registration asks, apart from where the answer goes. Reading it needs no Django."""

from typing import Annotated, Any, Literal
from uuid import UUID

from pydantic import Field, PlainValidator, StrictBool

from approvals.documents import Document, Folded, NotBlank, Storable, at_most
from approvals.policy.definition import Policy
from approvals.policy.durations import Deadline
from approvals.policy.names import read_name
from approvals.subjects import Subjects

MOST_ATTACHMENTS = 20
LARGEST_METADATA = 16 * 1024
LARGEST_SCHEMAS = 64 * 1024


class Draft(Document):
    """What the reviewer decides on: text, data or both. A bare string means `text`."""

    text: str | None = None
    format: Folded[Literal["markdown", "plain", "diff"]] = "markdown"
    data: Any = None

    @classmethod
    def expand(cls, value: Any) -> Any:
        return {"text": value} if isinstance(value, str) else value


def _read_draft(value: Any) -> Draft:
    if not isinstance(value, str | dict):
        raise ValueError('Must be text, or an object with "text", "data" or both.')
    draft = Draft.model_validate(value)
    if draft.text is None and draft.data is None:
        raise ValueError('Must have "text", "data" or both.')
    return draft


def _read_policy(value: Any) -> str | Policy:
    if isinstance(value, dict):
        return Policy.model_validate(value)
    if isinstance(value, str):
        return read_name(value)
    raise ValueError("Must be the name of a policy, or a policy as an object.")


def _read_editable(value: Any) -> bool | dict[str, Any]:
    if not isinstance(value, bool | dict):
        raise ValueError('Must be true, or JSON pointers with a schema for each: {"/text": {}}.')
    return value


def _id_of(what: str) -> PlainValidator:
    def read(value: Any) -> UUID:
        try:
            return UUID(value.strip())
        except (AttributeError, ValueError):
            raise ValueError(f"Must be the id of {what}.") from None

    return PlainValidator(read, json_schema_input_type=str)


_Label = Annotated[str, Field(max_length=500), Storable]
_Draft = Annotated[Draft, PlainValidator(_read_draft, json_schema_input_type=Draft | str)]
_Policy = Annotated[str | Policy, PlainValidator(_read_policy, json_schema_input_type=str | Policy)]
_FileId = Annotated[UUID, _id_of("a file, which POST /files gives")]
_Editable = Annotated[
    bool | dict[str, Any],
    PlainValidator(_read_editable, json_schema_input_type=bool | dict[str, dict[str, Any]]),
    at_most(LARGEST_SCHEMAS),
]


class Question(Document):
    key: Annotated[_Label, NotBlank]
    """Your name for this approval. Sending it again returns the same approval."""
    title: Annotated[_Label, NotBlank]
    run: _Label | None = None
    """Your id for the run that waits."""
    context: Annotated[str, Storable] | None = None
    """Markdown that explains the request."""
    draft: _Draft | None = None
    attachments: Annotated[tuple[_FileId, ...], Field(max_length=MOST_ATTACHMENTS)] = ()
    """The ids of files that this service has uploaded, for reviewers to see."""
    requested_by: Annotated[str, Field(max_length=254), Storable] | None = None
    """The username or email of the person who asks. They cannot vote."""
    policy: _Policy | None = None
    """A name or an inline policy. The default is the first that the service was granted."""
    deadline: Deadline | None = None
    """A duration or an RFC 3339 time, in place of the policy's deadline."""
    editable: _Editable = False
    """True, or JSON pointers into the draft with a JSON Schema for each. The rest is locked."""
    revisable: StrictBool = False
    """Offers reviewers `request_changes`."""
    revises: Annotated[UUID, _id_of("an approval")] | None = None
    """The id of the ended, unapproved approval of which this is the next round."""
    form: Annotated[dict[str, Any], at_most(LARGEST_SCHEMAS)] | None = None
    """A JSON Schema for an object: the answers that the reviewer gives."""
    metadata: Annotated[dict[str, Any], at_most(LARGEST_METADATA)] = {}
    """Returned with the decision, and not shown in the inbox."""
    subjects: Subjects = ()
    """Whom its content is about, such as `customer:4711`, so that it can be found and erased."""
