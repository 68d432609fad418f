"""Taking the content out of the rows of finished approvals and runs, under their locks."""

import json
from collections.abc import Collection
from datetime import datetime
from typing import Any
from uuid import UUID

from django.contrib.admin.models import LogEntry
from django.db.models import Model

from approvals import jsontext
from approvals.audit import removals
from approvals.delivery.kinds import is_own
from approvals.files import attachments
from approvals.lifecycle import budgets
from approvals.models import (
    Actor,
    Approval,
    Delivery,
    File,
    Notice,
    Occasion,
    Probe,
    SlackMessage,
    SpotCheck,
    Use,
    Vote,
)
from approvals.models.pruned import erased_forms_of
from approvals.notices import slack_messages
from approvals.policy.definition import Policy
from runs.models import Run, SentSignal, SessionEvent, SharedState, StoredCheckpoint, StoredSession
from waypost.operations.metrics import details, tallies

# By model, what each column that holds nothing but content becomes.
EMPTIED: dict[Any, dict[str, Any]] = {
    Approval: {
        **dict.fromkeys(("title", "request_digest", "draft_hash", "seating"), ""),
        **dict.fromkeys(("context", "draft", "edited_draft", "attachments", "form", "subjects")),
        **dict.fromkeys(("requested_by", "requester")),
        **{"metadata": {}, "answers": {}, "warnings": [], "editable": False},
    },
    Vote: {"comment": "", "draft_hash": "", "reason": None, "draft": None, "answers": {}},
    Use: {"detail": None, "executed": None},
    SpotCheck: {"comment": ""},
    # Without its content, the decision must not be sent again for want of an acknowledgement.
    Delivery: {"last_error": None, "expects_ack": False},
    Probe: {"finding": ""},
    # Its update then takes the content out of Slack.
    SlackMessage: {"draft_hash": "", "shown": ""},
    Run: {"request_digest": "", **dict.fromkeys(("input", "subjects", "execution", "error"))},
    StoredCheckpoint: {"gates": [], **dict.fromkeys(("result", "item", "error", "unfinished"))},
    SentSignal: {"data": None},
}
_FAILED = "Its error was erased."


def erase_approvals(ids: Collection[UUID], by: Actor, reason: str, now: datetime) -> list[File]:
    """It gives their files, as `attachments.erase` does."""
    words, files = details.words_of(ids), attachments.erase(ids)
    budgets.rename_accounts(Approval.objects.filter(pk__in=ids).only("policy_name", "rule"))
    tallies.take_details_away(words)
    for id in ids:
        with removals.erasing_approval(id, by, reason, now):
            row = Approval.objects.filter(pk=id)
            approval = row.only(
                "key", "run", "target", "policy_name", "rules", "rule", "decision_text"
            ).get()
            row.update(**EMPTIED[Approval], **_remains_of(approval), erased_at=now)
            Vote.objects.filter(approval=id).update(**EMPTIED[Vote])
    for model in (Use, SpotCheck, Delivery, Probe):
        model.objects.filter(pk__in=ids).update(**EMPTIED[model])
    Use.objects.filter(pk__in=ids, by__isnull=False).update(by="")
    _rename_in_history(Delivery, ids, "Delivery of an erased approval")
    slack_messages.erase(ids, now, **EMPTIED[SlackMessage])
    # In this order, because the first become the second.
    for news in (Occasion, Notice):
        news.objects.filter(approval__in=ids).delete()
    return files


def _remains_of(approval: Approval) -> dict[str, Any]:
    """The columns of which something stays."""
    key = next(iter(erased_forms_of(approval.key)), approval.key)
    # A local run's id and its steps' paths are Waypost's own. An agent's code names its gates.
    run, target = (
        (approval.run, {**approval.target, "gate": ""}) if is_own(approval) else (None, None)
    )
    decision = approval.decision
    decision |= {
        **{"key": key, "run": run, "comment": "", "answers": {}, "metadata": {}, "reason": None},
        **{"draft": None, "draft_hash": "", "attachments": [], "rule": approval.rule},
        # So that no reader takes it for an approval that never had a draft.
        "draft_omitted": decision["draft_omitted"] or decision["draft"] is not None,
    }
    remains = {"key": key, "run": run, "target": target, "decision_text": jsontext.dumps(decision)}
    return remains if approval.policy_name else {**remains, "rules": _bare_policy(approval)}


def _bare_policy(approval: Approval) -> Any:
    """A service wrote an inline policy. Who was to be asked stays, and the rule that decided."""
    fields = approval.policy.model_dump(mode="json", exclude={"rules", "reasons"})
    fields["stages"] = [{**stage, "when": None} for stage in fields["stages"]]
    if rule := approval.policy.rule(approval.rule):
        fields["rules"] = [{"name": rule.name, "then": rule.then}]
    return Policy.parse(fields).unparsed


def erase_run(run: Run, by: Actor, reason: str, now: datetime) -> None:
    call = {"executionId": "", "step": ""} if run.endpoint else None
    Run.objects.filter(pk=run.id).update(**EMPTIED[Run], call=call, erased_at=now)
    SentSignal.objects.filter(run=run.id).update(**EMPTIED[SentSignal])
    steps = StoredCheckpoint.objects.filter(run=run.id)
    steps.update(**EMPTIED[StoredCheckpoint])
    for id, asked, endings in steps.values_list("pk", "approvals", "attempt_endings"):
        if asked or any(error for *_, error in endings):
            steps.filter(pk=id).update(
                approvals={str(number): each for number, each in enumerate(asked.values(), 1)},
                attempt_endings=[[number, at, error and _FAILED] for number, at, error in endings],
            )
    sessions = StoredSession.objects.filter(checkpoint__run=run.id).defer("state")
    for session in sessions:
        _erase_user_state(session)
    sessions.delete()
    _rename_in_history(Run, [run.id], "Erased run")
    removals.erase_run(run.id, by, reason, now)


def _rename_in_history(model: type[Model], ids: Collection[UUID], name: str) -> None:
    """The admin logs each fix under its record's name, which holds a title or an execution's id."""
    kind = {
        "content_type__app_label": model._meta.app_label,
        "content_type__model": model._meta.model_name,
    }
    LogEntry.objects.filter(**kind, object_id__in=map(str, ids)).update(object_repr=name)


def _erase_user_state(session: StoredSession) -> None:
    """A service's runs share their `user:` keys. One goes if it still has what this session put."""
    events = SessionEvent.objects.filter(session=session, body__contains='"user:')
    shared = SharedState.objects.filter(app_name=session.app_name, user_id=session.user_id)
    for body in events.values_list("body", flat=True).iterator(chunk_size=20):
        for key, value in json.loads(body)["actions"]["state_delta"].items():
            if key.startswith("user:"):
                shared.filter(key=key, value=json.dumps(value)).delete()
