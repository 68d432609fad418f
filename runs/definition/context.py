"""What a step is given."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any


class Context(ABC):
    run_id: str
    # The same for every attempt at this step in this iteration, and for nothing else.
    key: str
    # In a compensation, the key of the step that it undoes.
    step_key: str | None
    # Both start at 1. `iteration` is that of the nearest loop.
    iteration: int
    attempt: int

    @property
    @abstractmethod
    def input(self) -> Any:
        """What the run was started with."""

    @property
    @abstractmethod
    def state(self) -> Mapping[str, Any]:
        """Earlier results, by step name. Each is fetched when it is first read."""

    @property
    @abstractmethod
    def item(self) -> Any:
        """The item of the nearest `Each`."""

    @abstractmethod
    def save_artifact(self, name: str, content: bytes | str) -> dict[str, Any]:
        """Store something too large for a result, and give a reference to return in its place."""

    @abstractmethod
    def read_artifact(self, reference: Mapping[str, Any]) -> bytes:
        """The content behind a reference that a step of this run made."""

    # Not abstract, because tests of flows have contexts of their own that are older than this.
    def artifacts_of(self, agent: str) -> list[dict[str, Any]]:
        """References to what this agent step saved, in the iteration that `state` has."""
        raise NotImplementedError
