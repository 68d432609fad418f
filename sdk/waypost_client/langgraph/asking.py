"""An interrupt that says what its approval is, and gives its node the decision."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Unpack

from langgraph.types import interrupt

from waypost_client import values
from waypost_client.calls import Fields, as_sent
from waypost_client.langgraph.questions import CannotResume, without_edits
from waypost_client.parking import digest
from waypost_client.records import Decision, Json

MARK = "waypost"
_SHOWN = ("title", "context", "draft", "form")


def ask(title: str, **fields: Unpack[Fields]) -> Decision:
    """Pause the node until a person decides. The decision is true only if it is an approval."""
    if "key" in fields:
        raise TypeError("In a graph, ask() makes its own key from the thread and the interrupt.")
    # As plain JSON, so that any checkpointer gives back what went in.
    own = json.loads(values.dumps(as_sent({"title": title, **fields})))
    asked = Asked(values.map_text(own, _as_checkpointed))
    match interrupt({MARK: asked.own}):
        case {"subject": asked.subject, "decision": dict(decision)}:
            return Decision.from_json(decision)
    # LangGraph hands out a node's answers by position, whatever the node asks this time.
    raise CannotResume(
        f"{title!r} was resumed with something other than the decision on it. A node must ask the "
        "same things in the same order each time it runs, so make the draft in an earlier node."
    )


def _as_checkpointed(text: str) -> str:
    """LangGraph stores half an emoji as "?", so the node may ask with either on its next run."""
    return text.encode(errors="replace").decode()


@dataclass(frozen=True)
class Asked:
    own: Json

    @property
    def subject(self) -> str:
        files = [[each["name"], each["sha256"]] for each in self.own.get("attachments", [])]
        return digest([*(self.own.get(name) for name in _SHOWN), *files])

    def registrations(self, fields: Json) -> list[Json]:
        given = {name: value for name, value in self.own.items() if value is not None}
        return [{**without_edits(fields), **given}]

    def answer(self, decisions: Sequence[Decision]) -> Any:
        return {"subject": self.subject, "decision": decisions[0].raw}
