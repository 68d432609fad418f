"""Why something was not approved, in words for a model or a log."""

from waypost_client.records import Json

NOT_FILLED_IN = "It ended without the answer that was asked for."
_OUTCOMES = {
    "rejected": "A reviewer rejected it.",
    "changes_requested": "A reviewer asked for changes.",
    "expired": "The approval expired before anyone decided.",
    "cancelled": "The approval was cancelled.",
}


def why_not(decision: Json) -> str:
    outcome = _OUTCOMES.get(decision["outcome"], "It was not approved.")
    if rule := decision.get("rule"):
        outcome = f"The rule {rule!r} rejected it automatically."
    said = ". ".join(filter(None, [decision.get("reason"), decision.get("comment")]))
    return f"{outcome} Reason: {said}" if said else outcome
