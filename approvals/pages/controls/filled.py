"""Inputs as the page draws them."""

from dataclasses import dataclass

from approvals.pages.controls.asking import Group
from approvals.pages.controls.control import Control, Kind


@dataclass(frozen=True)
class Filled:
    control: Control
    sent: list[str]
    faults: list[str]
    has_focus: bool
    # In a list, the entry that takes the focus.
    focused_entry: int = 0

    @property
    def typed(self) -> str:
        return self.sent[-1] if self.sent else ""

    @property
    def rows(self) -> int:
        return min(max(self.typed.count("\n") + 1 + len(self.typed) // 80, 3), 16)

    @property
    def entries(self) -> list[str]:
        """The typing in each input of a list."""
        return self.sent or [""]

    @property
    def has_long_entries(self) -> bool:
        """Then all get a taller box, since kept typing may come back in another row."""
        each = map(self.control.entry, range(max(len(self.control.entries.values), 1)))
        return "\n" in "".join(self.sent) or any(entry.kind is Kind.TEXT for entry in each)

    @property
    def options(self) -> list[tuple[str, str, bool]]:
        control = self.control
        options = [(str(n), words) for n, words in enumerate(control.words_for_choices)]
        # A radio button cannot be unticked, so leaving it blank is an option of its own.
        must_answer = control.is_required and len(control.path) == 2
        if control.kind is Kind.BOOLEAN and control.may_be_blank and not must_answer:
            blank = "No answer" if control.path[0] == "answers" else "Neither"
            options.append(("", "Left out" if control.is_left_out else blank))
        return [(value, words, value in self.sent) for value, words in options]


@dataclass(frozen=True)
class FilledGroup:
    group: Group
    members: "list[Filled | FilledGroup]"
