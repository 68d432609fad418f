"""How far an agent or a graph in the caller's own process has come."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from waypost_client.records import Approval


@dataclass(frozen=True)
class Progress:
    """True only once it has finished, which it may have done after a tool was refused."""

    status: Literal["finished", "waiting", "stopped"]
    # Once finished: the agent's answer, or the graph's state.
    result: Any = None
    # While waiting: the approvals that have no decision yet.
    pending: Sequence[Approval] = ()
    # Once stopped: why a gate will never open.
    reason: str = ""
    # The approvals whose tools were not run this time, because an earlier attempt had used them.
    already_used: Sequence[Approval] = ()

    def __bool__(self) -> bool:
        return self.status == "finished"

    def __str__(self) -> str:
        if self.status == "waiting":
            return f"Waiting for {' and '.join(each.url for each in self.pending)}"
        if not self:
            return f"Stopped. {self.reason}"
        used = "".join(
            f"\nAlready used, and not run again: {each.url}" for each in self.already_used
        )
        return f"Finished: {self.result}{used}"
