"""The policy editor's form: a name, the policy as text, and a sample draft to try them on."""

from contextlib import suppress
from typing import Any

from django import forms

from approvals import jsontext
from approvals.lifecycle.policy_history import changes, written
from approvals.models import NamedPolicy
from approvals.policy import yamltext
from approvals.policy.additions import with_rule
from approvals.policy.cautions import Caution
from approvals.policy.definition import Policy
from approvals.policy.files import read_alone
from approvals.policy.names import read_name
from approvals.policy.rules import Rule
from approvals.policy.slips import Miswritten, lines_of
from approvals.problems import Invalid

LONGEST = 50_000
_STARTER = """\
stages:
  - reviewers: [group:reviewers]
    quorum: 1
deadline: 24h
on_deadline: reject
"""


def version_of(stored: NamedPolicy | None) -> str:
    return jsontext.digest([stored.rules, stored.text]) if stored else ""


class PolicyForm(forms.Form):
    name = forms.CharField(required=False)
    text = forms.CharField(required=False, strip=False, max_length=LONGEST)
    sample = forms.CharField(required=False, strip=False, max_length=LONGEST)

    def __init__(self, stored: NamedPolicy | None, data: Any, *, is_saving: bool) -> None:
        """Without data it holds what is stored, so that a page always has a preview."""
        start = {"text": written(stored) if stored else _STARTER, "shown": version_of(stored)}
        super().__init__(data or start)
        self.stored, self.is_saving = stored, is_saving
        self.policy: Policy | None = None
        self.cautions: list[Caution] = []
        self.miswritten: Miswritten | None = None
        # The name of the suggested rule that this request has added to the text.
        self.added: str | None = None
        if "suggested" in self.data:
            self._add(self.data["suggested"])
        self.full_clean()

    def _add(self, suggested: str) -> None:
        with suppress(Invalid):
            rule = Rule.parse(jsontext.read(suggested.encode()))
            if len(self.typed) <= LONGEST and (text := with_rule(self.typed, rule)):
                self.data, self.added = {**dict(self.data.items()), "text": text}, rule.name

    @property
    def typed(self) -> str:
        return "\n".join(lines_of(self.data.get("text", "")))

    @property
    def can_be_saved(self) -> bool:
        """The sample is no part of the policy, so a fault in it is no obstacle."""
        return self.errors.keys() <= {"sample"} and not self.is_outdated

    @property
    def is_outdated(self) -> bool:
        """Whether saving would replace a version that this admin has not seen."""
        seen = (self.data.get("shown"), self.data.get("replaces"))
        if not self.stored or version_of(self.stored) in seen:
            return False
        return bool(changes(written(self.stored), self.typed))

    def clean_name(self) -> str:
        if self.stored or not self.is_saving:
            return self.stored.name if self.stored else ""
        if not self.cleaned_data["name"]:
            raise forms.ValidationError("Give the policy a name.")
        try:
            name = read_name(self.cleaned_data["name"])
        except ValueError as error:
            raise forms.ValidationError(str(error)) from None
        if NamedPolicy.objects.filter(name=name).exists():
            raise forms.ValidationError(f"There is already a policy named {name!r}.")
        return name

    def clean_text(self) -> str:
        try:
            filed = read_alone(self.typed)
        except Miswritten as problem:
            self.miswritten = problem
            raise forms.ValidationError(problem.detail) from None
        self.policy, self.cautions = filed.policy, filed.cautions
        return self.typed

    def clean_sample(self) -> dict[str, Any] | None:
        """A draft as a service sends it, or just its data."""
        try:
            documents = yamltext.read(self.cleaned_data["sample"])
        except Miswritten as problem:
            raise forms.ValidationError(problem.detail) from None
        if not documents:
            return None
        sample = documents[0].value
        if isinstance(sample, dict) and sample.keys() <= {"text", "data", "format"}:
            return sample
        return {"text" if isinstance(sample, str) else "data": sample}
