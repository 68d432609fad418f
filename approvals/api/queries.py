"""The query strings that the API takes."""

from datetime import datetime
from typing import Annotated, Any, Self

from django.db.models import Q
from django.http import QueryDict
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PlainValidator,
    ValidationInfo,
    field_validator,
)

from approvals.dates import read_moment
from approvals.documents import Document, Folded, NotBlank, Storable, fold
from approvals.files.uploads import FileName
from approvals.models import Service, Status
from approvals.policy.durations import read_seconds
from approvals.policy.names import read_name
from approvals.problems import Invalid, pointer_to, quoted

LONGEST_WAIT_SECONDS = 60


class Query(Document):
    @classmethod
    def read(cls, parameters: QueryDict) -> Self:
        for name, values in parameters.lists():
            if len(set(values)) > 1:
                raise Invalid.at(pointer_to([name]), "Must be given once at most.")
        return cls.parse(parameters.dict())


class PageQuery(Query):
    cursor: str | None = None
    """Taken from `next`."""
    limit: Annotated[int, Field(ge=1, le=200)] = 50


# Were a blank ignored, a script with an unset variable would read another run's decision.
Exact = Annotated[str, Storable, NotBlank]
AnyIfBlank = BeforeValidator(lambda typed: fold(typed) or None)
_Name = Annotated[Exact, AfterValidator(lambda typed: read_name(typed))]
_Moment = Annotated[datetime, PlainValidator(read_moment, json_schema_input_type=str)]


class ListQuery(PageQuery):
    status: Annotated[Status | None, AnyIfBlank] = None
    run: Exact | None = None
    key: Exact | None = None
    policy: _Name | None = None
    """The name of its policy."""
    service: _Name | None = None
    """The name of its service."""
    rule: _Name | None = None
    """The name of the rule that decided it."""
    edited: Folded[bool] | None = None
    """Whether a reviewer changed its draft."""
    since: _Moment | None = None
    """Registered at or after this RFC 3339 time. A date stands for its start in UTC."""
    until: _Moment | None = None
    """Registered before this time or date."""

    @field_validator("until")
    @classmethod
    def _is_not_before_since(cls, until: datetime, info: ValidationInfo) -> datetime:
        if until < (info.data.get("since") or until):
            raise ValueError("Must not be before `since`.")
        return until

    @property
    def span(self) -> Q:
        return _given(created_at__gte=self.since, created_at__lt=self.until)

    @property
    def filters(self) -> Q:
        """All but the span."""
        wanted = _given(
            status=self.status,
            run=self.run,
            key=self.key,
            policy_name=self.policy,
            rule=self.rule,
            edited_draft__isnull=None if self.edited is None else not self.edited,
        )
        if self.service:
            # By its id, or the database would not walk that service's index.
            ids = Service.objects.filter(name=self.service).values_list("pk", flat=True)
            wanted &= Q(service__in=list(ids))
        return wanted


def _given(**lookups: Any) -> Q:
    return Q(**{lookup: value for lookup, value in lookups.items() if value is not None})


def _read_wait(value: Any) -> float:
    if not 0 <= (seconds := read_seconds(value)) <= LONGEST_WAIT_SECONDS:
        raise ValueError(f"Must be 0 to {LONGEST_WAIT_SECONDS} seconds, not {quoted(value)}.")
    return seconds


class UploadQuery(Query):
    name: FileName
    """As reviewers are to see it, such as `receipt.jpg`."""


class ReadQuery(Query):
    wait: Annotated[float, PlainValidator(_read_wait, json_schema_input_type=float)] = 0
    """Answer as soon as it has ended, or after this many seconds, 60 at most."""
