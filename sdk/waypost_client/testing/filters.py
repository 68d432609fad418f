"""The filters of the stand-in's list."""

from collections.abc import Callable, Iterable
from datetime import UTC, datetime

from waypost_client.records import Json
from waypost_client.testing.approvals import StoredApproval, invalid

Test = Callable[[StoredApproval], bool]


def matching(approvals: Iterable[StoredApproval], query: Json) -> list[StoredApproval]:
    tests = [_test(name, typed) for name, typed in query.items()]
    return [each for each in approvals if all(test(each) for test in tests)]


def _test(name: str, typed: str) -> Test:
    folded = " ".join(typed.lower().split())
    if name == "status":
        return lambda each: folded in ("", each.body["status"])
    if not folded:
        raise invalid(f"/{name}", "Must not be blank.")
    match name:
        case "service":
            return lambda each: bool(each.body["service"] == folded)
        case "policy":
            return lambda each: each.policy_name == folded
        case "rule":
            return lambda each: (each.body["decision"] or {}).get("rule") == folded
        case "edited":
            if folded not in ("true", "false"):
                raise invalid("/edited", "Must be true or false.")
            return lambda each: each.is_edited == (folded == "true")
        case "since" | "until":
            moment = _read_moment(name, typed.strip().upper())
            return lambda each: (each.created_at >= moment) == (name == "since")
    return lambda each: bool(each.body[name] == typed)


def _read_moment(name: str, typed: str) -> datetime:
    try:
        moment = datetime.fromisoformat(typed)
    except ValueError:
        raise invalid(f"/{name}", "Must be an RFC 3339 time, or a date as 2030-01-31.") from None
    if moment.tzinfo is None and ":" in typed:
        raise invalid(f"/{name}", f"{typed!r} has no time zone.")
    return moment.replace(tzinfo=moment.tzinfo or UTC)
