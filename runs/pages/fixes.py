"""What an operator can do on a run's own page: cancel it, or retry it from its failed step."""

from typing import ClassVar

from django import forms

from approvals.admin.reasons import ReasonForm
from approvals.models import Person
from approvals.problems import Invalid, Problem
from runs.engine import mending
from runs.models import Run
from runs.planner.checkpoints import RunStatus


class FixForm(ReasonForm):
    permission: ClassVar[str]
    route: ClassVar[str]
    label: ClassVar[str]
    consequence: ClassVar[str]

    def obstacle(self, run: Run) -> str | None:
        raise NotImplementedError

    def mend(self, operator: Person, run: Run) -> None:
        raise NotImplementedError

    def apply(self, operator: Person, run: Run) -> bool:
        """False if it was refused, in which case the form says why."""
        if self.is_valid():
            try:
                self.mend(operator, run)
            except Problem as problem:
                self.add_error(None, problem.detail)
        return not self.errors


class RetryForm(FixForm):
    permission = "runs.mend_stuck"
    route = "run_retry"
    label = "Retry from the failed step"
    consequence = (
        "That step runs again under the same idempotency key. Finished steps do not. "
        "The service may have seen the failure, and started the work anew."
    )

    # The failure that the operator saw, so that a second press does not retry a later one.
    sequence = forms.IntegerField(widget=forms.HiddenInput)

    def obstacle(self, run: Run) -> str | None:
        return mending.obstacle_to_retry(run)

    def mend(self, operator: Person, run: Run) -> None:
        if run.status == RunStatus.FAILED and self.cleaned_data["sequence"] != run.sequence:
            raise Invalid("It has been retried since, and has failed again.")
        mending.retry_failed(operator, run.id, self.cleaned_data["reason"])


class CancelForm(FixForm):
    permission = "runs.steer_run"
    route = "run_cancel"
    label = "Cancel the run"
    consequence = (
        "Its approvals are withdrawn, and the steps that it has taken are undone. "
        "This cannot be taken back."
    )

    def obstacle(self, run: Run) -> str | None:
        return mending.obstacle_to_cancel(run)

    def mend(self, operator: Person, run: Run) -> None:
        mending.cancel(operator, run.id, self.cleaned_data["reason"])


def form_for(person: Person, run: Run) -> FixForm | None:
    """The fix that this person would look for. It may still have an obstacle."""
    if run.erased_at:
        return None
    form = RetryForm() if run.status == RunStatus.FAILED else None if run.outcome else CancelForm()
    return form if form and person.has_perm(form.permission) else None
