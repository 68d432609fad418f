"""What the parts of a policy share: people type them, and leave out or respell what they can."""

from typing import Any

from approvals.documents import Document
from approvals.problems import quoted


class Part(Document):
    @classmethod
    def expand(cls, value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        fields = {}
        for typed, given in value.items():
            name = field_name(typed)
            if name.replace(".", "").isdecimal() and given is None:
                # What YAML makes of `{total: 2,000}`.
                raise ValueError(
                    f"The comma before {name} ends the value. "
                    "Write a number without one, as in 2000 or 19.99."
                )
            if name in fields:
                raise ValueError(f"The field {quoted(name)} appears twice.")
            fields[name] = given
        return fields


def is_unused(value: Any) -> bool:
    """For `exclude_if`. During an upgrade, older servers refuse a stored field that they lack."""
    return value is None or value is False or value == ()


def field_name(typed: Any) -> str:
    """`On-Deadline` means `on_deadline`."""
    return "_".join(str(typed).lower().replace("-", " ").split())


def listed(value: Any) -> Any:
    """A lone entry, written without the list around it, means a list of one."""
    return value if isinstance(value, list | tuple) else [value]


def split(value: Any) -> Any:
    return value.split(",") if isinstance(value, str) else listed(value)


def not_empty(entries: tuple[Any, ...]) -> tuple[Any, ...]:
    # pydantic's `min_length` would also complain of a list whose only entry is at fault.
    if not entries:
        raise ValueError("Must not be empty.")
    return entries
