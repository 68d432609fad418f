"""Resuming a policy's paused rules: one from the panel on its page, or all from the list."""

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from approvals import rule_status
from approvals.admin import prompts
from approvals.admin.base import RecordAdmin, signed_in
from approvals.lifecycle import pauses
from approvals.models import NamedPolicy, RuleState
from approvals.problems import NotEligible


def resume(
    admin: RecordAdmin[NamedPolicy], request: HttpRequest, stored: NamedPolicy
) -> HttpResponse:
    states = [state for policy, state in rule_status.paused() if policy == stored]
    if "confirmed" in request.POST:
        states = [state for state in states if _pause(state) in request.POST["confirmed"].split()]
    elif "rule" in request.POST:
        states = [state for state in states if state.rule == request.POST["rule"]]
    if states and "confirmed" not in request.POST:
        return prompts.ask(
            admin,
            request,
            [stored],
            action=request.POST["action"],
            question=f"Resume {_named(states)}?",
            consequences=[
                "A resumed rule decides again at once, as it is saved now, within its budgets. "
                "Its disagreements are counted from zero. What already waits for people still does."
            ],
            answer=" ".join(map(_pause, states)),
        )
    try:
        resumed = [each for each in states if pauses.resume(signed_in(request), each)]
    except NotEligible as refusal:
        raise PermissionDenied(refusal.detail) from None
    if resumed:
        admin.message_user(request, f"Resumed {_named(resumed)}.")
    else:
        why = "Nothing was resumed. This page shows what is paused now."
        admin.message_user(request, why, messages.WARNING)
    return redirect("admin:approvals_namedpolicy_change", stored.pk)


def _pause(state: RuleState) -> str:
    """It tells one pause from the next, so that a question left open cannot resume a later one."""
    assert state.paused_at is not None
    return f"{state.pk}@{state.paused_at.timestamp()}"


def _named(states: list[RuleState]) -> str:
    names = ", ".join(f"“{state.rule}”" for state in states)
    return f"the rule{'s' * (len(states) > 1)} {names}"
