"""What an adapter's caller stores between one process and the next."""

from dataclasses import asdict, dataclass, field
from typing import Self

from waypost_client import exact
from waypost_client.tools.calls import ToolCall

_VERSION = 1


@dataclass(frozen=True)
class Stop:
    """Where a framework has stopped. With no call in `held` or `invalid`, it has finished."""

    # The framework's own state.
    history: str
    # The calls that need approval, by the id that the model gave each.
    held: dict[str, ToolCall] = field(default_factory=dict)
    # What to tell the model about calls that are too wrong to show to anyone.
    invalid: dict[str, str] = field(default_factory=dict)

    @property
    def is_pause(self) -> bool:
        return bool(self.held or self.invalid)


@dataclass(frozen=True)
class State:
    framework: str
    run_id: str
    # A digest of each message by its id, to know one that is given again. The first may have "".
    messages: dict[str, str]
    # The answer to each of them that has one, as JSON.
    answers: list[str]
    # How many times the run has stopped, which tells a call from the same call made later.
    stops: int
    stop: Stop

    def as_text(self) -> str:
        return exact.dumps({"waypost": _VERSION, **asdict(self)})

    @classmethod
    def from_text(cls, text: str | bytes) -> Self:
        try:
            fields = exact.loads(text)
            if fields.pop("waypost") != _VERSION:
                raise ValueError("Its version is unknown.")
            stop = fields.pop("stop")
            held = {id: ToolCall(**call) for id, call in stop.pop("held").items()}
            return cls(**fields, stop=Stop(**stop, held=held))
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            raise ValueError(
                "`state` is not the whole text that this version of Waypost gives to `save`."
            ) from error
