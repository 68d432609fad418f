"""Policies as people write them, in YAML or JSON: one alone, or a file of them by name."""

from dataclasses import dataclass
from itertools import takewhile
from textwrap import dedent
from typing import BinaryIO

from ruamel.yaml.reader import Reader, ReaderError

from approvals.policy import cautions, yamltext
from approvals.policy.cautions import Caution
from approvals.policy.definition import Policy
from approvals.policy.names import read_name
from approvals.policy.slips import Miswritten, Slip, lines_of
from approvals.policy.yamltext import Written
from approvals.problems import Invalid, pointer_to

_BY_NAME = "Expected policies by name, such as `refunds:` with its fields under it."


@dataclass(frozen=True)
class Filed:
    policy: Policy
    # Its lines in the file, with their comments. In JSON, or with an alias, they mean less alone.
    text: str
    cautions: list[Caution]


def read_policy(text: str) -> Policy:
    """One policy, or `Miswritten`."""
    return read_alone(text).policy


def read_alone(text: str) -> Filed:
    """One policy, written without a name, or `Miswritten`."""
    documents = yamltext.read(text)
    if len(documents) != 1 or not isinstance(documents[0].value, dict):
        line = documents[-1].line if documents else 1
        raise Miswritten([Slip(line, "Expected one policy, starting with `stages:`.")], text)
    [written] = documents
    for name, part in written.parts:
        if _has_stages(part) and not _has_stages(written):
            detail = f"Leave out `{name}:`. Write only what is under it, without a name."
            raise Miswritten([Slip(part.line, detail)], text)
    try:
        return _filed(written, text)
    except Invalid as problem:
        raise Miswritten(_slips(problem, written), text) from None


def read_policies(file: BinaryIO) -> dict[str, Filed]:
    """Every policy in the file by name, or `Miswritten` with the faults of all of them."""
    text = _decoded(file.read(4 * yamltext.LONGEST + 8))
    lines = lines_of(text)
    policies: dict[str, Filed] = {}
    slips: list[Slip] = []
    for typed, written in _entries(text):
        pointer = pointer_to([typed])
        try:
            name = read_name(typed)
            if name in policies:
                raise ValueError(f"The policy {name!r} appears twice.")
            policies[name] = _filed(written, _passage(lines, written.line))
        except ValueError as error:
            slips.append(Slip(written.line, str(error), pointer))
        except Invalid as problem:
            slips += _slips(problem, written, pointer)
    if slips:
        raise Miswritten(slips, text)
    return policies


def _filed(written: Written, text: str) -> Filed:
    policy = Policy.parse(written.value)
    return Filed(policy, text, cautions.about(policy, written))


def _decoded(content: bytes) -> str:
    try:
        return str(Reader(content).buffer).strip("\ufeff\0")
    except ReaderError as error:
        line = content.count(b"\n", 0, error.position) + 1
        detail = "Holds a control character, or is not UTF-8. Save the file as plain text in UTF-8."
        raise Miswritten([Slip(line, detail)], "") from None


def _entries(text: str) -> list[tuple[str, Written]]:
    documents = yamltext.read(text)
    for document in documents:
        if not isinstance(document.value, dict) or _has_stages(document):
            raise Miswritten([Slip(document.line, _BY_NAME)], text)
    if not (entries := [entry for document in documents for entry in document.parts]):
        raise Miswritten([Slip(1, _BY_NAME)], text)
    return entries


def _has_stages(written: Written) -> bool:
    return any(name.strip().lower() == "stages" for name, _ in written.parts)


def _slips(problem: Invalid, written: Written, prefix: str = "") -> list[Slip]:
    return [Slip(written.line_at(f.pointer), f.detail, prefix + f.pointer) for f in problem.faults]


def _passage(lines: list[str], name_line: int) -> str:
    """The comment above a policy's name, and what is indented under it."""
    margin = _indent(lines[name_line - 1])
    above = takewhile(lambda line: line[margin:].startswith("#"), lines[: name_line - 1][::-1])
    under = list(
        takewhile(
            lambda line: _indent(line) > margin or line.strip()[:1] in ("", "#"), lines[name_line:]
        )
    )
    while under and _indent(under[-1]) <= margin:
        under.pop()
    comment = [line.strip() for line in above][::-1]
    return "\n".join([*comment, dedent("\n".join(under))]).strip("\n") + "\n"


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip()) if line.strip() else 0
