"""The data set: a record for each ended approval, with what was asked and what became of it.

One that is erased has no record, because it would read as a question that had no draft.
"""

from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Any
from uuid import UUID

from django import forms
from django.db.models import Q, QuerySet, Value
from django.db.models.functions import Coalesce

from approvals import clock, jsontext
from approvals.batches import Bytes, batches, windows
from approvals.models import Approval, NamedPolicy, SpotCheck
from approvals.policy.names import read_name
from approvals.problems import quoted, suggestion
from waypost.operations import exports
from waypost.operations.exports import Record
from waypost.operations.moments import Period

_FIELDS = [
    *("approval_id", "service", "policy", "title", "context", "draft", "final_draft", "edited"),
    *("outcome", "reason", "comment", "answers", "rule", "check", "decided_by", "seconds"),
]
_LARGE = ("context", "draft", "edited_draft", "decision_text")
_SMALL = ("pk", "service__name", "policy_name", "title", "created_at", "decided_at")
_OF_THE_CHECK = ("spot_check__status", "spot_check__lapses_at")


class Selection(Period):
    """Which decisions are wanted. With `owned`, only those of these policies can be."""

    policy = forms.CharField(required=False)

    def __init__(self, given: Mapping[str, Any], owned: list[str] | None = None) -> None:
        super().__init__(given)
        self._owned = owned

    def clean_policy(self) -> str:
        if not (typed := self.cleaned_data["policy"]):
            return ""
        try:
            name = read_name(typed)
        except ValueError as error:
            raise forms.ValidationError(str(error)) from None
        if self._owned is None:
            known, lack = list(NamedPolicy.objects.values_list("name", flat=True)), "There is"
        else:
            known, lack = self._owned, "You own"
        if name not in known:
            hint = f" {suggestion(name, known)}" if known else ""
            raise forms.ValidationError(f"{lack} no policy {quoted(name)}.{hint}")
        return name

    def count(self) -> int:
        return self._narrowed(Approval.objects.filter(self._in_period())).count()

    def batches(self) -> Iterator[list[Record]]:
        """In order of decision, up to the last that there was at the start.

        Between two batches it keeps no transaction, cursor or row: a download may stall there.
        """
        first, *others = map(Bytes, _LARGE)
        for window in windows(self._in_period()):
            wanted = self._narrowed(window).order_by("decided_at", "created_at", "pk")
            for ids in batches(dict(wanted.values_list("pk", sum(others, first)))):
                yield _records(ids)

    def _in_period(self) -> Q:
        since, until = self.cleaned_data["since"], self.cleaned_data["until"]
        limits = {"decided_at__gte": since, "decided_at__lt": until}
        return Q(decided_at__isnull=False, **{name: at for name, at in limits.items() if at})

    def _narrowed(self, approvals: QuerySet[Approval]) -> QuerySet[Approval]:
        names = [chosen] if (chosen := self.cleaned_data["policy"]) else self._owned
        approvals = approvals.filter(erased_at=None)
        if names is None:
            return approvals
        # As an expression, or the database might read all of a policy's approvals for each window.
        return approvals.alias(name=Coalesce("policy_name", Value(""))).filter(name__in=names)


def _records(ids: list[UUID]) -> list[Record]:
    rows = Approval.objects.filter(pk__in=ids, erased_at=None).values(
        *_SMALL, *_LARGE, *_OF_THE_CHECK
    )
    by_id, now = {row["pk"]: row for row in rows}, clock.now()
    # One may have been pruned or erased since its window was read.
    return [_record(by_id[id], now) for id in ids if id in by_id]


def _record(row: Any, now: datetime) -> Record:
    # A decision leaves out a draft that is too large for its target, so this is not read there.
    final_draft = row["edited_draft"] or row["draft"]
    decision = _without(final_draft, row["decision_text"])
    status, lapses_at = (row[name] for name in _OF_THE_CHECK)
    return {
        "approval_id": row["pk"].hex,
        "service": row["service__name"],
        "policy": row["policy_name"],
        "title": row["title"],
        "context": row["context"],
        "draft": row["draft"],
        "final_draft": final_draft,
        "edited": row["edited_draft"] is not None,
        "outcome": decision["outcome"],
        "reason": decision.get("reason"),
        "comment": decision["comment"],
        "answers": decision["answers"],
        "rule": decision.get("rule"),
        "check": status
        and {"status": SpotCheck(status=status, lapses_at=lapses_at).status_at(now)},
        "decided_by": decision["decided_by"],
        "seconds": (row["decided_at"] - row["created_at"]).total_seconds(),
        **({"attachments": files} if (files := decision.get("attachments")) else {}),
    }


def _without(draft: jsontext.Verbatim | None, decision_text: str) -> Any:
    """The decision. Parsing its copy of the draft could take forty times the room of the text."""
    copy = f',"draft":{jsontext.dumps(draft)},"edited":'
    before, found, after = decision_text.rpartition(copy)
    return jsontext.loads(f'{before},"edited":{after}' if found else decision_text)


def _flat(record: Record) -> Record:
    as_json = ("draft", "final_draft", "edited", "answers")
    return {
        **record,
        **{name: jsontext.dumps(record[name]) for name in as_json if record[name] is not None},
        "check": record["check"] and record["check"]["status"],
        "decided_by": record["decided_by"]["id"],
    }


FORMATS = exports.formats(_FIELDS, _flat)
