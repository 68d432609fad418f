"""What the commands that take a file of policies share."""

from argparse import ArgumentParser, FileType
from collections.abc import Iterator, Mapping
from typing import BinaryIO

from django.conf import settings
from django.core.management.base import CommandError

from approvals.policy.cautions import SLACK_IS_OFF, said_once
from approvals.policy.files import Filed, read_policies
from approvals.policy.slips import Miswritten
from approvals.problems import quoted


def add_argument(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", type=FileType("rb"), help="- is standard input.")


def read(file: BinaryIO, *, to_be: str) -> dict[str, Filed]:
    try:
        with file:
            return read_policies(file)
    except Miswritten as problem:
        slips = "\n  ".join(_with_their_lines(problem))
        raise CommandError(f"Nothing was {to_be} from {file.name}:\n  {slips}") from None


def warnings(policies: Mapping[str, Filed]) -> list[str]:
    cautions = said_once(each for filed in policies.values() for each in filed.cautions)
    said = list(map(str, cautions))
    uses_slack = any(filed.policy.decide_in_slack for filed in policies.values())
    if uses_slack and not settings.WAYPOST_SLACK_BOT_TOKEN:
        said.append(SLACK_IS_OFF)
    return [f"Warning: {each}" for each in said]


def _with_their_lines(problem: Miswritten) -> Iterator[str]:
    for slip in problem.slips:
        yield str(slip)
        if line := problem.line(slip.line):
            yield f"{slip.line:>4}: {quoted(line)}"
