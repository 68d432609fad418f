"""A flow without its code: all that the planner needs, in a form that can be stored.

So any process can cancel a run, signal it or give it a decision. Only running a step takes a
process that has the flow's code.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

from pydantic import TypeAdapter

from approvals import jsontext


class Kind(StrEnum):
    STEP = "step"
    AGENT = "agent"
    APPROVAL = "approval"
    SLEEP = "sleep"
    SIGNAL = "signal"
    PARALLEL = "parallel"
    EACH = "each"
    LOOP = "loop"
    CHOICE = "choice"
    # Only checkpoints are of these kinds. An item and an iteration are branches too.
    BRANCH = "branch"
    COMPENSATION = "compensation"
    # Stands in state for a step whose branch did not finish.
    MARKER = "marker"


@dataclass(frozen=True)
class Backoff:
    attempts: int = 1
    initial_ms: int = 1000
    longest_ms: int = 60_000


@dataclass(frozen=True)
class Branch:
    label: str
    steps: tuple["Node", ...]


@dataclass(frozen=True)
class Node:
    kind: Kind
    name: str
    # A loop or an `Each` has one, which it repeats.
    branches: tuple[Branch, ...] = ()
    join: int | str = "all"
    max_iterations: int = 0
    has_until: bool = False
    continues_at_ceiling: bool = False
    continue_on: tuple[str, ...] = ()
    compensates: bool = False
    irreversible: bool = False

    # The rest is tuning, which may change under the same version.
    backoff: Backoff = Backoff()
    compensation_backoff: Backoff = Backoff()
    # An agent that was given no `retry` retries only when its model is unavailable.
    retries_only_transient: bool = False
    # At an endpoint it is the caller who retries.
    caller_retries: bool = False
    # For an attempt or, in a `Parallel` or an `Each`, for a branch.
    timeout_ms: int | None = None
    # A sleep's length, or a signal's deadline.
    wait_ms: int | None = None
    width: int = 0
    max_approvals: int = 0

    @property
    def has_effect(self) -> bool:
        return self.compensates or self.irreversible

    def has_round_after(self, number: int) -> bool:
        return number < self.max_iterations

    def goes_on_after(self, outcome: str) -> bool:
        """For a gate's outcomes other than `approved`."""
        return outcome in self.continue_on

    def shape(self) -> list[Any]:
        return [
            *(self.kind, self.name, self.join, self.max_iterations, self.has_until),
            *(self.continues_at_ceiling, self.continue_on, self.compensates, self.irreversible),
            [[branch.label, [step.shape() for step in branch.steps]] for branch in self.branches],
        ]


def walk(steps: Sequence[Node]) -> Iterator[Node]:
    for step in steps:
        yield step
        for branch in step.branches:
            yield from walk(branch.steps)


@dataclass(frozen=True)
class Outline:
    steps: tuple[Node, ...]
    timeout_ms: int | None = None

    @classmethod
    def from_json(cls, value: Any) -> Self:
        return TypeAdapter(cls).validate_python(value)

    def as_json(self) -> Any:
        return TypeAdapter(Outline).dump_python(self, mode="json")

    @cached_property
    def fingerprint(self) -> str:
        return jsontext.digest([step.shape() for step in self.steps])

    def first_difference(self, other: "Outline") -> str:
        """The name of the innermost step at which two shapes part."""
        for name in (*other.nodes, *self.nodes):
            if name not in self.nodes or name not in other.nodes:
                return name
        changed = [
            name for name in self.nodes if self.nodes[name].shape() != other.nodes[name].shape()
        ]
        moved = [a for a, b in zip(self.nodes, other.nodes, strict=True) if a != b]
        return (changed[-1:] or moved)[0]

    @cached_property
    def nodes(self) -> dict[str, Node]:
        return {node.name: node for node in walk(self.steps)}

    @cached_property
    def each_around(self) -> dict[str, str]:
        """The nearest `Each`, for the steps that are inside one."""
        return {
            step.name: each.name
            for each in walk(self.steps)
            if each.kind is Kind.EACH
            for step in walk(each.branches[0].steps)
        }

    @cached_property
    def following(self) -> dict[str, Node]:
        """The step that comes after each one that is not the last of its branch."""
        branches = [branch.steps for node in walk(self.steps) for branch in node.branches]
        return {a.name: b for steps in (self.steps, *branches) for a, b in pairwise(steps)}
