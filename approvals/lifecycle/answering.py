"""The form that a service attaches to an approval, and a reviewer's answers to it."""

from typing import Any

from approvals.models import Approval
from approvals.policy.definition import OnDeadline, Policy
from approvals.problems import Fault, Invalid, pointer_to, suggestion
from approvals.schemas import forms, inputs, misfits
from approvals.schemas.checking import MOST_FAULTS, faults_in
from approvals.schemas.reading import Reader, Schema


def vet(form: dict[str, Any]) -> None:
    forms.vet(Reader().vet(form, ("form",)))


def warnings(form: dict[str, Any] | None) -> list[str]:
    return misfits.warnings([(("answers",), Reader().read(form), None)]) if form else []


def needs_answers(form: dict[str, Any] | None) -> bool:
    return bool(form and faults_in({}, Reader().read(form), ()))


def check_silence_can_approve(form: dict[str, Any] | None, policy: Policy) -> None:
    """A run that is told "approved" relies on having the answers that it required."""
    if policy.on_deadline is OnDeadline.APPROVE and needs_answers(form):
        detail = "This policy approves at its deadline, when nobody has given the required answers."
        raise Invalid.at("/form", detail)


def check(approval: Approval, answers: dict[str, Any], *, approving: bool) -> None:
    """Raise `Invalid` for wrong answers. Only a reviewer who approves must give any."""
    if approval.form is None:
        if answers:
            raise Invalid.at("/answers", "This approval has no form to answer.")
        return
    form = Reader().read(approval.form)
    if faults := _unasked(form, answers) or faults_in(
        answers, form, ("answers",), complete=approving
    ):
        raise Invalid.of(faults)


def _unasked(form: Schema, answers: dict[str, Any]) -> list[Fault]:
    """Stricter than JSON Schema, under which a misspelt optional answer would pass unnoticed."""
    asked = inputs.properties(form)
    is_open = form.get("additionalProperties", {"not": {}}) != {"not": {}}
    if is_open or not asked or form.keys() & {"if", "dependentSchemas", "dependentRequired"}:
        return []
    return [
        Fault(
            pointer_to(["answers", name]), f"The form does not ask this. {suggestion(name, asked)}"
        )
        for name in [name for name in answers if name not in asked][:MOST_FAULTS]
    ]
