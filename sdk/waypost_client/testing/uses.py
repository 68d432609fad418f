"""Redeeming an approval of the stand-in's, and reporting on it, by the server's rules."""

from datetime import UTC, datetime, timedelta
from typing import Any

from waypost_client import exact
from waypost_client.errors import Conflict
from waypost_client.records import Json
from waypost_client.testing.approvals import StoredApproval, stamp

_UNUSED = dict.fromkeys(("redeemed_at", "by", "result", "detail", "matches"))


def redeem(stored: StoredApproval, by: str, data: Any) -> None:
    refuse_pending(stored)
    status, use = stored.body["status"], stored.body["use"]
    if status != "approved":
        outcome = status.replace("_", " ")
        detail = f"This approval ended as {outcome}, so nothing may be done."
        raise Conflict(detail, 409, "not_approved")
    if use and (use["by"] != by or use["result"]):
        detail = "This approval was used before. Acting again takes a new approval."
        raise Conflict(detail, 409, "already_redeemed")
    if not use and _is_too_old(stored):
        raise Conflict("This approval is older than its `valid_for`.", 409, "no_longer_valid")
    if data is not None and not _is_final(stored, data):
        detail = "This is not what was approved. Act on the `draft` of the decision."
        raise Conflict(f"/data: {detail}", 409, "draft_mismatch", {"/data": detail})
    if not use:
        stored.body["use"] = {**_UNUSED, "redeemed_at": stamp(), "by": by}
        stored.record("approval.redeemed", stored.service, by=by)


def acknowledge(stored: StoredApproval, report: Json) -> list[str]:
    """Gives warnings about what was not kept."""
    refuse_pending(stored)
    result, executed, warnings = report.get("result"), report.get("executed"), []
    if result is not None and (result := str(result).strip().lower()) not in ("done", "failed"):
        result, warnings = None, ["Ignored /result: Must be 'done' or 'failed'."]
    if stored.body["erased_at"]:
        report, executed = {}, None
    matches = None if executed is None else _is_final(stored, executed)
    said = {"result": result, "detail": report.get("detail", "").strip(), "matches": matches}
    news = _news(stored, said)
    if news:
        stored.body["use"] = (stored.body["use"] or _UNUSED) | news
    kept = {name: (stored.body["use"] or _UNUSED)[name] for name in said}
    if news or not stored.is_acknowledged:
        stored.record("delivery.acknowledged", stored.service, **(kept if news else {}))
    stored.is_acknowledged = True
    return warnings + [
        f"Ignored /{'executed' if name == 'matches' else name}: An earlier report stands."
        for name, each in said.items()
        if each not in (None, "", kept[name])
    ]


def _news(stored: StoredApproval, said: Json) -> dict[str, Any]:
    """What was reported first stands. But it cannot hide an act that nobody approved."""
    earlier = stored.body["use"] or _UNUSED
    is_worse = _is_unapproved(stored, said) and not _is_unapproved(stored, earlier)
    given = {name: each for name, each in said.items() if each not in (None, "")}
    return {name: each for name, each in given.items() if is_worse or earlier[name] is None}


def _is_unapproved(stored: StoredApproval, use: Json) -> bool:
    has_acted = use["matches"] is not None or use["result"] == "done"
    return use["matches"] is False or (has_acted and stored.body["status"] != "approved")


def refuse_pending(stored: StoredApproval) -> None:
    if stored.body["decision"] is None:
        raise Conflict("This approval is still pending.", 409, "still_pending")


def _is_too_old(stored: StoredApproval) -> bool:
    if (seconds := stored.body["valid_for"]) is None:
        return False
    age = datetime.now(UTC) - datetime.fromisoformat(stored.body["decision"]["decided_at"])
    return age > timedelta(seconds=seconds)


def _is_final(stored: StoredApproval, data: Any) -> bool:
    return exact.same(data, (stored.body["current_draft"] or {}).get("data"))
