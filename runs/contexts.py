"""The `ctx` of one attempt, over whatever holds the run: the database, or a rehearsal's memory."""

import hashlib
import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import IO, Any, Protocol

from approvals.problems import suggestion
from runs.definition.context import Context
from runs.definition.outline import Kind, Outline
from runs.planner.checkpoints import Checkpoint, StepStatus, enclosing_branches
from runs.results import as_plain


class Source(Protocol):
    def input(self) -> Any: ...

    def checkpoint(self, path: str) -> Checkpoint: ...

    def latest(self, name: str, scope: str, as_of: int | None, markers: bool) -> Checkpoint | None:
        """What entered state last under this name."""

    def save(self, name: str, content: bytes) -> str:
        """Store a file under this name or one like it, and give the name used."""

    def open(self, name: str) -> IO[bytes]:
        """Raises `FileNotFoundError`."""

    def saved_by(self, agent: Checkpoint) -> list[dict[str, Any]]:
        """References to the artifacts that its tools have saved."""

    def upload(self, name: str, content: IO[bytes]) -> str:
        """Store a file that an approval can name, and give its id."""


def key_of(run_id: str, path: str) -> str:
    """Short and plain, because it goes into other services' headers."""
    digest = hashlib.sha256(f"{run_id}/{path}".encode()).hexdigest()
    return f"{run_id}-{digest[:24]}"


class StepContext(Context):
    def __init__(self, run_id: str, outline: Outline, step: Checkpoint, source: Source) -> None:
        self.run_id = run_id
        self.key = key_of(run_id, step.path)
        self.step_key = key_of(run_id, step.parent) if step.is_compensation else None
        # A loop's `until` belongs to the iteration that has just ended.
        self.iteration = step.started or step.iteration
        self.attempt = step.attempts
        self._outline, self._step, self._source = outline, step, source
        # Not `cached_property`: in Python 3.11 all instances share its lock, so one slow read
        # would hold up every step.
        self._read: dict[str, Any] = {}

    @property
    def input(self) -> Any:
        if "input" not in self._read:
            self._read["input"] = as_plain(self._source.input())
        return self._read["input"]

    @cached_property
    def state(self) -> Mapping[str, Any]:
        return _State(self._outline, self._step, self._source)

    @property
    def item(self) -> Any:
        if not self._step.scope:
            raise LookupError("ctx.item exists only inside an Each.")
        if "item" not in self._read:
            self._read["item"] = as_plain(self._source.checkpoint(self._step.scope).item)
        return self._read["item"]

    def save_artifact(self, name: str, content: bytes | str) -> dict[str, Any]:
        content = content.encode() if isinstance(content, str) else content
        digest = hashlib.sha256(content).hexdigest()
        stored = self._source.save(f"{self.run_id}/{digest}", content)
        return {"$artifact": stored.partition("/")[2], "name": name, "size": len(content)}

    def read_artifact(self, reference: Mapping[str, Any]) -> bytes:
        with self._source.open(artifact_path(self.run_id, reference.get("$artifact"))) as file:
            return file.read()

    def artifacts_of(self, agent: str) -> list[dict[str, Any]]:
        agents = [name for name, node in self._outline.nodes.items() if node.kind is Kind.AGENT]
        if agent not in agents:
            raise LookupError(f"The flow has no agent {agent!r}. {suggestion(agent, agents)}")
        earlier = _State(self._outline, self._step, self._source)
        if (found := self._step if agent == self._step.name else earlier.find(agent)) is None:
            raise LookupError(f"The agent {agent!r} has not run before this step.")
        return [] if found.unfinished else self._source.saved_by(found)


def artifact_path(run_id: str, artifact: Any) -> str:
    # A reference may have come in with a run's input, so it must not reach beyond that run.
    if not (isinstance(artifact, str) and re.fullmatch(r"\w{1,100}", artifact, re.ASCII)):
        raise FileNotFoundError(f"{artifact!r} is not an artifact of this run.")
    return f"{run_id}/{artifact}"


class _State(Mapping[str, Any]):
    """State as it was when the step began, so that every attempt sees the same."""

    def __init__(self, outline: Outline, step: Checkpoint, source: Source) -> None:
        self._outline, self._step, self._source = outline, step, source
        self._found: dict[str, Checkpoint | None] = {}

    def __getitem__(self, name: str) -> Any:
        if name not in self._found:
            self._found[name] = self.find(name) if name in self._outline.nodes else None
        if (found := self._found[name]) is None:
            raise KeyError(name)
        return as_plain(found.state_value)

    def __iter__(self) -> Iterator[str]:
        return (name for name in self._outline.nodes if name in self)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __repr__(self) -> str:
        return repr(dict(self))

    def find(self, name: str) -> Checkpoint | None:
        step = self._step
        if (scope := self._scope_of(name)) is None:
            return None
        if not step.is_compensation:
            return self._source.latest(name, scope, step.began, markers=True)
        if name == step.step_name:
            # Never another iteration's result, which would be undone twice.
            undone = self._source.checkpoint(step.parent)
            return undone if undone.status == StepStatus.SUCCEEDED else None
        # What was done has to be undone, even if its branch has since been marked as unfinished.
        earlier = self._source.latest(name, scope, step.began, markers=False)
        return earlier or self._source.latest(name, scope, None, markers=False)

    def _scope_of(self, name: str) -> str | None:
        """The item in which this step sees the name, or None if it is inside another `Each`."""
        if (each := self._outline.each_around.get(name)) is None:
            return ""
        branches = enclosing_branches(self._step.path)[:-1]
        return next((path for path in branches if path.split("/")[-2] == each), None)
