"""Names of people, groups, services and policies, and how a policy refers to its reviewers."""

import re
from dataclasses import dataclass
from sys import intern
from typing import Annotated, Any, Self

from pydantic import PlainValidator

from approvals.documents import fold
from approvals.problems import quoted

LONGEST_NAME = 150
# Of a rule or a reason.
LONGEST_SHORT_NAME = 60
_NAME = re.compile(r"\w[\w.@+' -]*")
_EMAIL = re.compile(r"[^\s@\0]+@[^\s@\0]+")


def read_name(value: Any, longest: int = LONGEST_NAME) -> str:
    """Names are kept in lower case, so that they match however they are typed."""
    name = " ".join(fold(value).split()) if isinstance(value, str) else ""
    if len(name) > longest or not _NAME.fullmatch(name):
        raise ValueError(
            f"{quoted(value)} is not a name. Use up to {longest} letters, digits, spaces "
            "and . _ - + ' @, starting with a letter or digit."
        )
    return name


def _read_short_name(value: Any) -> str:
    return read_name(value, LONGEST_SHORT_NAME)


ShortName = Annotated[str, PlainValidator(_read_short_name, json_schema_input_type=str)]


@dataclass(frozen=True, slots=True)
class Reviewer:
    """A group, or one person by username or email. Written `group:finance` or `user:finance-1`."""

    kind: str
    name: str

    @classmethod
    def read(cls, value: Any) -> Self:
        if isinstance(value, dict) and len(value) == 1:
            # What YAML makes of `- group: finance`, with a space after the colon.
            [(kind, name)] = value.items()
        else:
            kind, _, name = str(value).partition(":")
        kind, name = fold(kind), fold(name)
        if kind not in ("group", "user") or not name or not isinstance(name, str):
            raise ValueError(
                f"{quoted(value)} is not a reviewer. Write group:NAME or user:USERNAME_OR_EMAIL."
            )
        is_email = kind == "user" and len(name) <= 254 and _EMAIL.fullmatch(name)
        return cls(intern(kind), name if is_email else read_name(name))

    @classmethod
    def stored(cls, text: str) -> Self:
        """From what `str` made of one."""
        return cls(*text.split(":", 1))

    def __str__(self) -> str:
        return f"{self.kind}:{self.name}"
