"""The hook's command line, and the settings that make an agent run it."""

import math
import shlex
from argparse import ArgumentParser, ArgumentTypeError, RawDescriptionHelpFormatter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NoReturn

from waypost_client.errors import WaypostError
from waypost_client.hooks.agents import AGENTS, Agent
from waypost_client.records import Json

# However short `--wait` is, there is time to read the call and to get a rule's decision.
SHORTEST_LIMIT = 4
# The end of the limit is kept for redeeming a decision that comes at the last moment.
_TO_REDEEM = 2
# The agent's own limit also covers starting Python, on a machine that may be busy.
_TO_START = 30
_LONGEST_WAIT = 24 * 60 * 60

_ABOUT = """\
Hold a coding agent's tool calls until Waypost approves them. The agent runs this command before
each call, and sends the call on stdin. Every error is a denial. It reads WAYPOST_URL and
WAYPOST_TOKEN. To begin, run it with --agent and --print-config."""


@dataclass(frozen=True)
class Options:
    agent: Agent
    policy: str | None
    wait: float
    editable: bool
    print_config: bool

    @property
    def limit(self) -> float:
        """The seconds within which the hook answers, whatever happens."""
        return max(self.wait, SHORTEST_LIMIT)

    @property
    def hold(self) -> float:
        """The part of the limit in which a person can decide."""
        return min(self.wait, self.limit - _TO_REDEEM)

    def settings(self, program: str) -> Json:
        words = [program, "--agent", self.agent.name, "--wait", f"{self.wait:g}"]
        if self.policy:
            words += ["--policy", self.policy]
        if self.editable:
            words.append("--editable")
        return self.agent.settings(shlex.join(words), math.ceil(self.limit) + _TO_START)


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise WaypostError(f"waypost-hook has a mistake in its options: {message}.")


def parse(arguments: Sequence[str]) -> Options:
    """Raises `WaypostError`, and never exits."""
    given = _parser().parse_args(arguments)
    agent = AGENTS[given.agent]
    wait = agent.default_wait if given.wait is None else given.wait
    return Options(agent, given.policy, wait, given.editable, given.print_config)


def agent_in(arguments: Sequence[str]) -> Agent | None:
    """Whatever else is wrong with them."""
    words = [word for each in arguments for word in each.split("=", 1)]
    # A policy may be named after another agent.
    names = (_folded(word) for before, word in pairwise(["", *words]) if before != "--policy")
    return next((AGENTS[name] for name in names if name in AGENTS), None)


def usage() -> str:
    return _parser().format_help()


def _parser() -> ArgumentParser:
    parser = _Parser(
        "waypost-hook",
        description=_ABOUT,
        formatter_class=RawDescriptionHelpFormatter,
        add_help=False,
        allow_abbrev=False,
    )
    waits = ", ".join(f"{agent.default_wait} for {name}" for name, agent in AGENTS.items())
    add = parser.add_argument
    add("--agent", required=True, type=_folded, choices=AGENTS)
    add("--policy", type=_name, help="The name of a policy, in place of the service's own.")
    add("--wait", type=_seconds, metavar="SECONDS", help=f"Deny after this long. Default: {waits}.")
    add("--editable", action="store_true", help="Let reviewers change the arguments.")
    add("--print-config", action="store_true", help="Print the agent's settings for these options.")
    return parser


def _folded(text: str) -> str:
    return text.strip().lower()


def _name(text: str) -> str:
    # Most likely a variable that is not set, and the service's own policy may be a laxer one.
    if not text.strip():
        raise ArgumentTypeError("must not be empty")
    return text.strip()


def _seconds(text: str) -> float:
    if not text.strip().replace(".", "", 1).isdecimal() or float(text) > _LONGEST_WAIT:
        raise ArgumentTypeError(f"must be from 0 to {_LONGEST_WAIT} seconds, not {text!r}")
    return float(text)
