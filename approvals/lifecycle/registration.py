"""Registering an approval, once for each key. A rule may decide it there and then."""

from contextlib import nullcontext
from copy import copy
from datetime import datetime
from typing import Any, Self

from django.db import IntegrityError, connection, transaction

from approvals import audit, clock, jsontext, sql
from approvals.access import limits
from approvals.audit import Entry
from approvals.delivery import probing, reports
from approvals.delivery.kinds import AnyTarget
from approvals.delivery.targets import Target
from approvals.files import attachments
from approvals.lifecycle import answering, budgets, editing, escalation, revising, spot_checks
from approvals.lifecycle.ending import Cause, end
from approvals.lifecycle.policy_choice import Choice, choose_policy
from approvals.lifecycle.question import Question
from approvals.lifecycle.roll_call import call_the_roll
from approvals.models import Approval, ApprovalSubject, EventType, Reason, Service, Status
from approvals.models.pruned import APPROVAL_KEYS, may_have_pruned, refuse_pruned_key
from approvals.notices.announcing import Occasions, occasions_for
from approvals.policy.durations import Duration
from approvals.policy.rules import Then
from approvals.policy.rulings import Case, Ruling, judge
from approvals.policy.schedule import choose_deadline
from approvals.policy.summary import spell_doubts
from approvals.problems import KeyReused, Problem, quoted
from approvals.subjects import spelling_of
from approvals.work.wakeups import wake

_OWN_JSON = ("data", "metadata", "editable", "form")


class Registration(Question):
    target: AnyTarget | None = None
    """Where the decision is sent. Without one, the caller polls."""
    valid_for: Duration | None = None
    """How long after the decision it can be redeemed. The policy's applies if that is shorter."""

    @classmethod
    def parse(cls, value: Any) -> Self:
        registration = super().parse(value)
        editing.vet(registration.editable, dict(registration.draft) if registration.draft else None)
        if registration.form is not None:
            answering.vet(registration.form)
        return registration


def register(
    service: Service,
    body: Any,
    *,
    own_target: Target | None = None,
    vouched: bool = False,
    for_a_run: bool = False,
) -> tuple[Approval, bool]:
    """The approval for this body's key, and whether this call created it.

    The keywords are for Waypost's own runs: a kind of target that no caller may name, whether the
    policy was chosen by the operator's code, and whether a run asks. A run was held to its
    service's limits when it began, so what it asks for is not.
    """
    is_limited = not (own_target or for_a_run)
    if is_limited and (busy := limits.refusal(service)) and (key := limits.key_in(body)):
        if earlier := _repeated(service, key, body):
            return earlier, False
        raise busy
    registration = Registration.parse(body)
    if own_target:
        registration = registration.model_copy(update={"target": own_target})
    try:
        approval, choice = _prepare(service, registration, clock.now(), vouched)
        approval.request_digest = _digest(body)
        approval.requested_deadline = body.get("deadline")
        ruling, is_counted = _ruling_on(approval, choice), is_limited and service.has_limits
        try:
            return _store(approval, ruling, is_counted), True
        except budgets.OverBudget as over:
            return _store(approval, over.ruling, is_counted), True
    except (Problem, IntegrityError) as error:
        # A repeat outranks any refusal: its deadline may have passed, or its policy changed, since
        # it was accepted. Looking only now saves new keys a query, and also settles races.
        if earlier := _repeated(service, registration.key, body):
            return earlier, False
        if registration.revises and isinstance(error, IntegrityError):
            revising.refuse_if_revised(registration.revises)
        raise


def check(service: Service, body: Any, *, vouched: bool = False) -> None:
    """Raise whatever registering this as a new approval would, and store nothing."""
    _prepare(service, Registration.parse(body), clock.now(), vouched)


def _repeated(service: Service, key: str, body: Any) -> Approval | None:
    """The approval that this body registered before, or None if the key is new."""
    earlier = service.approvals.filter(key=key).first()
    if earlier is None:
        refuse_pruned_key(service, APPROVAL_KEYS, key)
        return None
    earlier.refuse_if_erased()
    if earlier.request_digest != _digest(body):
        raise KeyReused.at(
            "/key",
            f"The key {quoted(earlier.key)} already names the approval {earlier.id.hex}, "
            "which was registered with a different body. Use a new key for a new request.",
        ) from None
    return earlier


def _digest(body: Any) -> str:
    return jsontext.digest(_without_nulls(body))


def _without_nulls(value: Any) -> Any:
    """A null field is an absent one, except inside what is the caller's own JSON."""
    if isinstance(value, list):
        return [_without_nulls(member) for member in value]
    if not isinstance(value, dict):
        return value
    return {
        name: given if name in _OWN_JSON else _without_nulls(given)
        for name, given in value.items()
        if given is not None
    }


def _prepare(
    service: Service, registration: Registration, now: datetime, vouched: bool
) -> tuple[Approval, Choice]:
    target = registration.target
    if target:
        target.authorize(service)
    choice = choose_policy(service, registration.policy, vouched=vouched)
    policy = choice.policy
    deadline_at, warnings = choose_deadline(
        policy,
        now,
        requested=registration.deadline,
        await_timeout=target.listens_for if target else None,
    )
    answering.check_silence_can_approve(registration.form, policy)
    approval = Approval(
        service=service,
        key=registration.key,
        run=registration.run,
        title=registration.title,
        context=registration.context,
        draft=dict(registration.draft) if registration.draft else None,
        editable=registration.editable,
        revisable=registration.revisable,
        form=registration.form,
        metadata=registration.metadata,
        subjects=list(registration.subjects) or None,
        target=target.model_dump() if target else None,
        requested_by=registration.requested_by,
        valid_for=min(filter(None, [registration.valid_for, policy.valid_for]), default=None),
        claim_for=policy.claim_for,
        policy_name=choice.name,
        rules=policy.unparsed,
        created_at=now,
        deadline_at=deadline_at,
    )
    if registration.attachments:
        approval.attachments = attachments.describe(service, registration.attachments)
    approval.draft_hash = approval.hash_of_draft()
    if registration.revises:
        approval.revises = revising.earlier_round(approval, registration.revises)
    approval.stages_applying = policy.stages_for(approval.draft)
    escalation.start_clocks(approval, approval.stages_applying[0], now)
    roll = call_the_roll(approval)
    approval.requester = roll.requester
    approval.seating = roll.seating
    approval.warnings = warnings + spell_doubts(policy, approval.draft) + roll.warnings
    approval.warnings += editing.warnings(approval) + answering.warnings(approval.form)
    approval.warnings += choice.warnings
    return approval, choice


def _ruling_on(approval: Approval, choice: Choice) -> Ruling | None:
    if not choice.policy.rules:
        return None
    case = Case(
        approval.draft,
        is_revision=approval.revises_id is not None,
        needs_answers=answering.needs_answers(approval.form),
        is_granted=choice.is_granted,
        paused=choice.paused,
    )
    return budgets.forecast(approval, judge(choice.policy.rules, case))


def _store(approval: Approval, ruling: Ruling | None, is_limited: bool) -> Approval:
    is_nested = connection.in_atomic_block
    # The write is atomic by itself. A refusal must undo it, and must not spoil a caller's work.
    may_undo = is_limited or may_have_pruned(approval.service) or is_nested
    # A budget may undo it too, and a delivery must not begin before the commit.
    has_more = ruling and ruling.decides and (ruling.charges or approval.target)
    with transaction.atomic() if may_undo or has_more or approval.attachments else nullcontext():
        if is_limited:
            limits.admit(approval.service)
        if ruling and ruling.decides:
            # A copy, in case it goes to people after all.
            _store_decided(approval := copy(approval), ruling)
        else:
            _store_pending(approval, ruling)
        refuse_pruned_key(approval.service, APPROVAL_KEYS, approval.key)
        if approval.attachments:
            attachments.attach(approval)
        if ruling and ruling.charges:
            budgets.charge(approval, ruling, among_others=is_nested)
    return approval


def _store_pending(approval: Approval, ruling: Ruling | None) -> None:
    reviewers = approval.policy.stage(approval.stage).reviewers
    entry = _registered(approval, {"ruling": ruling.as_referral()} if ruling else {})
    asks, probes = escalation.asks(approval, reviewers), probing.first_probes(approval)
    occasions = occasions_for(approval, Reason.ASKED, approval.created_at, to=reviewers)
    rows = [*asks, *probes, *occasions, *_links(approval)]
    audit.record(entry, along_with=[sql.Unique(approval), *rows])
    if occasions:
        wake(Occasions.name)
    reports.registered(approval)


def _store_decided(approval: Approval, ruling: Ruling) -> None:
    assert ruling.rule is not None
    now = approval.created_at
    approval.rule, approval.remind_at = ruling.rule.name, None
    # Nobody is told, but those who would have been asked can read it.
    asks = escalation.asks(approval, approval.policy.stage(approval.stage).reviewers)
    rows = [*asks, *spot_checks.draw(approval, ruling.rule, now), *_links(approval)]
    cause = Cause(_registered(approval, {}), rows, {"rule": approval.rule, "values": ruling.values})
    outcome = Status.APPROVED if ruling.then is Then.APPROVE else Status.REJECTED
    end(approval, outcome, approval.policy_actor, now, comment=ruling.rule.comment, cause=cause)


def _links(approval: Approval) -> list[ApprovalSubject]:
    subjects = map(spelling_of, approval.subjects or ())
    return [ApprovalSubject(approval_id=approval.id, subject=each) for each in subjects]


def _registered(approval: Approval, more: dict[str, Any]) -> Entry:
    said = {
        "policy": approval.policy_name,
        "reviewers": [str(each) for each in approval.policy.stage(approval.stage).reviewers],
        "deadline_at": clock.stamp(approval.deadline_at),
        "draft_hash": approval.draft_hash,
        **({"attachments": approval.attachments} if approval.attachments else {}),
        **more,
    }
    by = approval.service.actor
    return Entry(EventType.REGISTERED, by, approval.created_at, said, approval.id)
