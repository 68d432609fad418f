"""The requests of LangChain's `HumanInTheLoopMiddleware`: one approval for each tool call."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, Self

from waypost_client.forms import ANSWER_FIELD, form_for, is_filled_in
from waypost_client.langgraph.questions import NoAnswer, without_edits
from waypost_client.reasons import NOT_FILLED_IN, why_not
from waypost_client.records import Decision, Json
from waypost_client.tool_calls import call_draft, editable_pointers
from waypost_client.values import storable

# The middleware's own description only repeats the call, which the draft shows.
_STOCK_DESCRIPTION = "Tool execution requires approval\n"
_WORDS = form_for({"type": "string"})


@dataclass(frozen=True)
class ToolCall:
    name: str
    arguments: Json
    description: str
    # The middleware's `allowed_decisions`.
    allowed: Collection[str]

    @classmethod
    def from_request(cls, request: Json, allowed: Collection[str]) -> Self:
        return cls(request["name"], request["args"], request.get("description", ""), allowed)

    @property
    def wants_words(self) -> bool:
        """The tool never runs: a person answers in its place."""
        return "respond" in self.allowed and {"approve", "edit"}.isdisjoint(self.allowed)

    def registration(self, fields: Json) -> Json:
        own: dict[str, Any] = {"title": f"Allow the agent to run {self.name}?"}
        if self.description and not self.description.startswith(_STOCK_DESCRIPTION):
            own["context"] = storable(self.description)
        if self.wants_words:
            own.update(title=f"{self.name} needs an answer", form=_WORDS)
        if "edit" in self.allowed:
            pointers = editable_pointers(fields.get("editable", True), self.arguments)
            own["editable"] = pointers or None
        return {**own, **without_edits(fields), "draft": call_draft(self.name, self.arguments)}

    def answer(self, decision: Decision) -> Json | NoAnswer:
        if not decision:
            return self._refusal(why_not(decision.raw))
        if self.wants_words:
            if not is_filled_in(_WORDS, decision.answers):
                return self._refusal(NOT_FILLED_IN)
            return {"type": "respond", "message": decision.answers[ANSWER_FIELD]}
        if "approve" in self.allowed and not decision.edited:
            return {"type": "approve"}
        if "edit" in self.allowed:
            arguments = decision.draft.data["arguments"] if decision.edited else self.arguments
            return {"type": "edit", "edited_action": {"name": self.name, "args": arguments}}
        return NoAnswer(f"The interrupt does not allow {self.name!r} to run as it was approved.")

    def _refusal(self, reason: str) -> Json | NoAnswer:
        may_reject = "reject" in self.allowed
        return {"type": "reject", "message": reason} if may_reject else NoAnswer(reason)


@dataclass(frozen=True)
class ToolCalls:
    calls: Sequence[ToolCall]
    is_batch: bool

    @classmethod
    def batched(cls, requests: Sequence[Json], configs: Sequence[Json]) -> Self:
        allowed = {config["action_name"]: config["allowed_decisions"] for config in configs}
        calls = [ToolCall.from_request(each, allowed[each["name"]]) for each in requests]
        return cls(calls, is_batch=True)

    @classmethod
    def per_call(cls, request: Json, schema: Json) -> Self:
        """Here only the schema of the answer says which decisions are allowed."""
        if "discriminator" in schema:
            allowed = list(schema["discriminator"]["mapping"])
        else:
            allowed = [schema["properties"]["type"]["const"]]
        return cls([ToolCall.from_request(request, allowed)], is_batch=False)

    @property
    def subject(self) -> Any:
        return [[call.name, call.arguments] for call in self.calls]

    def registrations(self, fields: Json) -> list[Json]:
        return [call.registration(fields) for call in self.calls]

    def answer(self, decisions: Sequence[Decision]) -> Any:
        answers = [call.answer(each) for call, each in zip(self.calls, decisions, strict=True)]
        for answer in answers:
            if isinstance(answer, NoAnswer):
                return answer
        return {"decisions": answers} if self.is_batch else answers[0]
