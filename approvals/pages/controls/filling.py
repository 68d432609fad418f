"""The inputs as a reviewer filled them in: the vote that they make, and what is wrong with it."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any

from django.http import QueryDict

from approvals import jsonvalues
from approvals.lifecycle import answering, editing
from approvals.lifecycle.editing import Edit
from approvals.models import Approval
from approvals.pages.controls import spelling
from approvals.pages.controls.asking import Group, form_of
from approvals.pages.controls.control import UNANSWERED, Control, Kind
from approvals.pages.controls.filled import Filled, FilledGroup
from approvals.pages.controls.list_buttons import ListButton
from approvals.pages.controls.offering import offer
from approvals.problems import Fault, Problem, pointer_to, quoted


class Filling:
    """Until `read` is called, it stands for an untouched page."""

    def __init__(self, approval: Approval, posted: QueryDict | None = None) -> None:
        self.approval, self._posted = approval, posted or QueryDict()
        self._pressed = ListButton.named(self._posted.get("show", ""))
        self.offer = offer(approval)
        # After anyone has voted, a default would add an answer that they chose not to give.
        is_first = approval.form is not None and not approval.cast_votes
        self.form = form_of(approval.form, approval.answers, with_defaults=is_first)
        self.controls = [*self.offer.edits, *(self.form.controls if self.form else [])]
        # What they would be after the vote.
        self.draft, self.answers = approval.current_draft, approval.answers
        self.faults: list[Fault] = []

    def read(self) -> dict[str, Any]:
        """The vote's `draft` and `answers`. Whatever is wrong with them is left in `faults`."""
        values = {control.name: self._value_of(control) for control in self.controls}
        if reason := self._why_outdated():
            self.faults.append(Fault("", f"{reason} Reload the page."))
        for control in self.offer.edits:
            if (value := values[control.name]) is not UNANSWERED:
                self.draft = jsonvalues.replaced(self.draft, control.path[1:], value)
        if self.form:
            self._take_answers(self.form.assemble(values))
        self._add_other_faults()
        withdrawn = dict.fromkeys(self.approval.answers)
        return {
            "draft": self.draft if self.offer.edits else None,
            "answers": withdrawn | self.answers,
        }

    def _why_outdated(self) -> str:
        """If an earlier release drew the page, its typing must not be dropped unseen."""
        if self.offer.obstacle and any(name.startswith("edit-") for name in self._posted):
            return self.offer.obstacle
        lists = [control.name for control in self.controls if control.kind is Kind.LIST]
        lacks_marks = any(n in self._posted and f"{n}-shown" not in self._posted for n in lists)
        # It gave a call without arguments a box for JSON.
        had_a_box = "edit-0" in self._posted and all(c.is_left_out for c in self.offer.edits)
        if lacks_marks or had_a_box:
            return "This page is out of date."
        return ""

    def _value_of(self, control: Control) -> Any:
        try:
            return control.read(self._sent(control))
        except ValueError as error:
            self.faults.append(Fault(pointer_to(control.path), str(error)))
            return control.value

    def _take_answers(self, answers: Any) -> None:
        if answers is UNANSWERED:
            self.answers = {}
        elif isinstance(answers, dict):
            earlier = self.approval.answers
            # In a vote, null withdraws an earlier answer.
            self.answers = {
                name: answer
                for name, answer in answers.items()
                if answer is not None or earlier.get(name) is None
            }
        else:
            self.faults.append(Fault("/answers", "Must be an object."))

    def _add_other_faults(self) -> None:
        """Voting would find these too, but only some at each attempt."""
        changes_draft = not jsonvalues.same(self.draft, self.approval.current_draft)
        if changes_draft and (edited := editing.edited_draft(self.approval, Edit(**self.draft))):
            with self._noting_faults():
                editing.check(self.approval, edited)
        with self._noting_faults():
            answering.check(self.approval, self.answers, approving=True)

    @contextmanager
    def _noting_faults(self) -> Iterator[None]:
        try:
            yield
        except Problem as problem:
            # An answer that could not be read is not also missing.
            known = {fault.pointer for fault in self.faults}
            self.faults += [fault for fault in problem.faults if fault.pointer not in known]

    def overlook_unanswered(self) -> None:
        """A question that the reviewer has not come to yet is no mistake."""
        touched = [control for control in self.controls if self._is_touched(control)]
        self.faults = [
            fault
            for fault in self.faults
            if fault.pointer.startswith("/draft") or any(_is_about(fault, c) for c in touched)
        ]

    @property
    def is_editing(self) -> bool:
        asked = "editing" in self._posted or self._posted.get("show") == "editor"
        return bool(self.offer.edits) and (asked or any(map(self._is_touched, self.offer.edits)))

    @property
    def typing(self) -> list[str]:
        """The words and numbers that were sent, and that the page would not otherwise show."""
        shown = {text for c in self.controls if not c.choices for text in c.initial}
        chosen = {control.name for control in self.controls if control.choices}
        sent = (
            spelling.with_plain_line_ends(str(text))
            for name, texts in self._posted.lists()
            if name.startswith(("edit-", "answer")) and name not in chosen
            for text in texts
        )
        return [text for text in sent if text.strip() and text not in shown]

    @cached_property
    def filled(self) -> dict[str, Filled]:
        """By name. Not to be asked for before `read`."""
        faults = {control.name: self._faults_of(control) for control in self.controls}
        wanted = self.offer.edits if self._posted.get("show") == "editor" else []
        resized = [c for c in self.controls if c.name == self._pressed.name]
        first = next(iter(resized + [c for c in self.controls if faults[c.name]] + wanted), None)
        return {c.name: self._filled(c, faults[c.name], c is first) for c in self.controls}

    def _filled(self, control: Control, faults: list[str], has_focus: bool) -> Filled:
        sent = self._sent(control)
        return Filled(control, sent, faults, has_focus, self._pressed.focus(control, sent))

    @property
    def questions(self) -> FilledGroup | Filled | None:
        return self._drawn(self.form) if self.form else None

    def _drawn(self, part: Group | Control) -> FilledGroup | Filled:
        if isinstance(part, Control):
            return self.filled[part.name]
        return FilledGroup(part, [*map(self._drawn, part.members.values())])

    @property
    def unplaced_faults(self) -> list[Fault]:
        """Those that are about no single input."""
        return [f for f in self.faults if not any(_is_about(f, c) for c in self.controls)]

    def _faults_of(self, control: Control) -> list[str]:
        pointer = pointer_to(control.path)
        return [
            str(Fault(self._place_in(control, fault.pointer.removeprefix(pointer)), fault.detail))
            for fault in self.faults
            if _is_about(fault, control)
        ]

    def _place_in(self, control: Control, pointer: str) -> str:
        """An entry is named by its text, since empty inputs have no place in the list."""
        if pointer and control.kind is Kind.LIST:
            with suppress(ValueError, LookupError):
                return quoted(control.read(self._sent(control))[int(pointer[1:])])
        return pointer.removeprefix("/")

    def _is_touched(self, control: Control) -> bool:
        return self._sent(control) != control.initial

    def _sent(self, control: Control) -> list[str]:
        # Boxes that are all unticked send nothing, so a marker says that they were on the page.
        has_several = control.kind in (Kind.CHOICES, Kind.LIST)
        marker = f"{control.name}-shown" if has_several else control.name
        if marker not in self._posted:
            return control.initial
        sent = [spelling.with_plain_line_ends(each) for each in self._posted.getlist(control.name)]
        return self._pressed.applied(control, sent)


def _is_about(fault: Fault, control: Control) -> bool:
    return f"{fault.pointer}/".startswith(f"{pointer_to(control.path)}/")
