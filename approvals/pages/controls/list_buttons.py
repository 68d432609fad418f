"""Add and Remove in a list of inputs, for a browser that runs no scripts."""

import re
from dataclasses import dataclass
from typing import Self

from approvals.pages.controls.control import Control, Kind

_VALUE = re.compile(r"add (?P<grown>\S+)|remove (?P<shrunk>\S+) (?P<index>[0-9]{1,4})")


@dataclass(frozen=True)
class ListButton:
    # Of its list's input. Empty if some other button was pressed.
    name: str = ""
    removes: int | None = None

    @classmethod
    def named(cls, value: str) -> Self:
        if not (found := _VALUE.fullmatch(value)):
            return cls()
        return cls(found["grown"]) if found["grown"] else cls(found["shrunk"], int(found["index"]))

    def applied(self, control: Control, sent: list[str]) -> list[str]:
        if control.name != self.name or control.kind is not Kind.LIST:
            return sent
        if self.removes is None:
            return [*sent, ""] if len(sent) < control.entries.most else sent
        return [typed for index, typed in enumerate(sent) if index != self.removes]

    def focus(self, control: Control, sent: list[str]) -> int:
        """The new entry, or the one that took the place of the removed."""
        last = max(len(sent) - 1, 0)
        if control.name != self.name:
            return 0
        return last if self.removes is None else min(self.removes, last)
