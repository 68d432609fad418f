"""What a caller is told who asks for proof while the log is damaged."""

from collections.abc import Iterator
from contextlib import contextmanager

from approvals.audit.tree import BrokenLog
from approvals.problems import RecordAltered


@contextmanager
def refuse_if_log_is_damaged() -> Iterator[None]:
    """The cause is left out, because only an operator can use it. The stuck page has it."""
    try:
        yield
    except BrokenLog:
        raise RecordAltered(
            "The audit log is damaged, so Waypost cannot give this proof until it is repaired. "
            "An operator can see why with `waypost verifyaudit`."
        ) from None
