"""Each remedy: its button, what it warns of, and the lifecycle function that it calls."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar
from uuid import UUID

from django.conf import settings
from django.db.models import Model, QuerySet

from approvals.files import attachments
from approvals.lifecycle import extending, reassigning, retrying, uses
from approvals.models import Approval, Channel, Delivery, Mailbox, Person, SlackAccount
from approvals.notices import failures
from approvals.problems import Invalid
from approvals.snapshots import snapshot
from runs.engine import mending
from runs.models import Run
from waypost.operations.diagnosis.causes import Finding, Remedy
from waypost.operations.stuck.forms import AddReviewersForm, ExtendForm, FixForm

M = TypeVar("M", bound=Model)
# Raises a `Problem` that says why, if it can change nothing.
Apply = Callable[[Person, Finding, Mapping[str, Any]], None]
# Those of the findings on which it would be refused as things stand, each with the reason.
# `doctor` asks for no operator in particular.
Obstacles = Callable[[Collection[Finding], Person | None], dict[Finding, str]]

_APPROVALS = Approval.objects.only("target", "requester", "created_at", "deadline_at")
_DELIVERIES = Delivery.objects.select_related("approval").only(
    *(field.name for field in Delivery._meta.fields), "approval__target"
)
_RUNS = Run.objects.defer("input", "call")
_RECIPIENTS: dict[str, type[Mailbox | SlackAccount | Channel]] = {
    "mailbox": Mailbox,
    "channel": Channel,
    "slack_account": SlackAccount,
    "slack_channel": Channel,
}


def _none(findings: Collection[Finding], operator: Person | None) -> dict[Finding, str]:
    return {}


@dataclass(frozen=True)
class Fix:
    label: str
    consequence: str
    apply: Apply
    form: type[FixForm] = FixForm
    warning: str = ""
    # Left out where being listed under the cause is all that the fix needs.
    obstacles: Obstacles = _none
    # What is still to be seen once it has been applied.
    sequel: str = ""


def obstacles_to(
    remedies: Iterable[Remedy], findings: Collection[Finding], operator: Person | None = None
) -> dict[Remedy, dict[Finding, str]]:
    return {remedy: FIXES[remedy].obstacles(findings, operator) for remedy in remedies}


def _asking(obstacle_of: Callable[[M], str | None], rows: QuerySet[M]) -> Obstacles:
    @snapshot()
    def obstacles(findings: Collection[Finding], operator: Person | None) -> dict[Finding, str]:
        by_id = rows.in_bulk([UUID(finding.id) for finding in findings])
        return {
            finding: obstacle
            for finding in findings
            if (row := by_id.get(UUID(finding.id))) and (obstacle := obstacle_of(row))
        }

    return obstacles


def _to_adding(findings: Collection[Finding], operator: Person | None) -> dict[Finding, str]:
    if operator is None:
        return {}
    obstacles = _asking(partial(reassigning.obstacle_to_adding, operator), _APPROVALS)
    return obstacles(findings, operator)


def _by_id(mend: Callable[[Person, UUID, str], None]) -> Apply:
    return lambda operator, finding, given: mend(operator, UUID(finding.id), given["reason"])


def _add_reviewers(operator: Person, finding: Finding, given: Mapping[str, Any]) -> None:
    if not reassigning.add_reviewers(operator, UUID(finding.id), given["to"], given["reason"]):
        raise Invalid(f"{given['to']} has been asked already.")


def _extend(operator: Person, finding: Finding, given: Mapping[str, Any]) -> None:
    until = given["opened_at"] + given["time"]
    extending.extend(operator, UUID(finding.id), until, given["reason"])


def _record_undone(operator: Person, finding: Finding, given: Mapping[str, Any]) -> None:
    mending.record_undone(operator, UUID(finding.id), finding.step, given["reason"])


def _to_notices(findings: Collection[Finding], operator: Person | None) -> dict[Finding, str]:
    if settings.WAYPOST_SLACK_BOT_TOKEN:
        return {}
    return {each: "Nothing can post to it." for each in findings if each.kind == "slack_channel"}


def _retry_notices(operator: Person, finding: Finding, given: Mapping[str, Any]) -> None:
    if obstacle := _to_notices([finding], operator).get(finding):
        raise Invalid(obstacle)
    recipient = _RECIPIENTS[finding.kind].objects.get(pk=int(finding.id))
    if not failures.retry_as(operator, recipient, given["reason"]):
        raise Invalid("Its notices are being sent at this moment, or have been.")


FIXES = {
    Remedy.RETRY_DELIVERY: Fix(
        "Retry",
        "The decision is sent now, with the same id and body, and retried for three days more.",
        _by_id(retrying.retry_delivery),
        obstacles=_asking(retrying.obstacle_to_retry, _DELIVERIES),
        sequel="A delivery stays listed until its target accepts it.",
    ),
    Remedy.SEND_AGAIN: Fix(
        "Send again",
        "The decision is sent once more, with the same id and body.",
        _by_id(retrying.send_again),
        warning="The target has accepted this decision before. A run that does not check "
        "decision_id may act on it twice.",
    ),
    Remedy.HANDLE_DELIVERY: Fix(
        "Mark as handled",
        "Waypost sends nothing more, and stops listing it. The decision stays as it is.",
        _by_id(retrying.mark_handled),
        obstacles=_asking(retrying.obstacle_to_handling, _DELIVERIES),
    ),
    Remedy.HANDLE_USE: Fix(
        "Mark as handled",
        "Waypost stops listing it, and undoes nothing. Its page goes on saying what was done.",
        _by_id(uses.mark_handled),
    ),
    Remedy.ADD_REVIEWERS: Fix(
        "Add reviewers",
        "They are asked in the open stage. It needs as many approvals as before.",
        _add_reviewers,
        AddReviewersForm,
        obstacles=_to_adding,
    ),
    Remedy.EXTEND: Fix(
        "Extend",
        "The deadline moves, but never past the time at which the workflow stops listening.",
        _extend,
        ExtendForm,
        obstacles=_asking(extending.obstacle_to_extension, _APPROVALS),
    ),
    Remedy.CANCEL_APPROVAL: Fix(
        "Cancel the approval",
        "It ends as cancelled by you, and its run is told that it was not approved.",
        _by_id(mending.cancel_approval),
        warning="This cannot be taken back.",
        obstacles=_asking(mending.obstacle_to_cancel_approval, _APPROVALS),
    ),
    Remedy.RETRY_STEP: Fix(
        "Retry",
        "It runs again under the same idempotency key, with all of its retries.",
        _by_id(mending.retry_stuck),
    ),
    Remedy.RETRY_FAILED: Fix(
        "Retry from the failed step",
        "That step runs again under the same idempotency key. Finished steps do not.",
        _by_id(mending.retry_failed),
        warning="The service may have seen the failure, and started the work anew.",
        obstacles=_asking(mending.obstacle_to_retry, _RUNS),
    ),
    Remedy.CANCEL_RUN: Fix(
        "Cancel the run",
        "Its approvals are withdrawn, and the steps that it has taken are undone.",
        _by_id(mending.cancel),
        warning="This cannot be taken back.",
        obstacles=_asking(mending.obstacle_to_cancel, _RUNS),
    ),
    Remedy.UNDONE_BY_HAND: Fix(
        "Record as undone by hand",
        "Its compensation does not run again, and the run goes on to undo the step before.",
        _record_undone,
        warning="Do this only once the step's effect has really been undone.",
    ),
    Remedy.HANDLE_RUN: Fix(
        "Mark as handled",
        "The run stays as it is, and is no longer listed.",
        _by_id(mending.mark_handled),
        warning="It cannot be retried after this.",
    ),
    Remedy.RETRY_NOTICES: Fix(
        "Retry",
        "The notices that are still true are sent now.",
        _retry_notices,
        obstacles=_to_notices,
    ),
    Remedy.CHECK_FILES: Fix(
        "Check again",
        "Waypost looks for the missing files now. Each must have exactly the bytes that it had.",
        _by_id(attachments.check_again),
        sequel="The check takes a few seconds. Reload this page: an approval stays listed, with "
        "what the check found, until all of its files are back.",
    ),
}
