"""What a client can do. Each is written once here, and is a method of both clients."""

import math
import time
from collections.abc import Callable, Collection, Sequence, Set
from datetime import date, datetime, timedelta
from hashlib import sha256
from typing import Any, Literal, TypedDict, TypeVar, Unpack
from urllib.parse import parse_qsl, quote, urlsplit
from uuid import uuid4

from waypost_client import attachments
from waypost_client.attachments import Attachable
from waypost_client.errors import StillWaiting, WaypostError, refuse_if_erased
from waypost_client.exchanging import Call, Request, seconds_in
from waypost_client.records import Approval, Attachment, Decision, Draft, Event, Json, Run
from waypost_client.values import storable

Waited = TypeVar("Waited", Approval, Run)
Subjects = Collection[str] | str | None
Timeout = float | timedelta | None

# Under the minute after which many proxies close a quiet connection.
_LONG_POLL_SECONDS = 50
_LONGEST_PAGE = 200
_LONGEST_DETAIL = 10_000


class Fields(TypedDict, total=False):
    """The optional fields of a registration."""

    draft: str | Json | Draft | None
    attachments: Sequence[Attachable] | Attachable | None
    context: str | None
    run: str | None
    requested_by: str | None
    policy: str | Json | None
    deadline: str | float | timedelta | datetime | None
    valid_for: str | float | timedelta | None
    editable: bool | Json | None
    revisable: bool | None
    revises: str | None
    form: Json | None
    metadata: Json | None
    subjects: Subjects
    target: Json | None


def ask(
    title: str, *, key: str, timeout: Timeout = None, **fields: Unpack[Fields]
) -> Call[Decision]:
    """Ask a person, and wait for the decision. The same key again gives the same approval."""
    approval = yield from register(title, key=key, **fields)
    return (yield from wait(approval, timeout=timeout))


def register(title: str, *, key: str, **fields: Unpack[Fields]) -> Call[Approval]:
    """Ask without waiting."""
    files = yield from attachments.upload_all(fields.pop("attachments", None))
    body = as_sent({"key": key, "title": title, **fields})
    if files:
        body["attachments"] = [each.id for each in files]
    return Approval.from_json((yield Request("POST", "approvals", body=body)))


def as_sent(fields: Json) -> dict[str, Any]:
    """A registration's fields, with JSON in place of the Python types that they may have."""
    body = dict(fields)
    if files := attachments.as_stored(body.pop("attachments", None)):
        body["attachments"] = files
    # Left out if there are none, since an earlier server does not know the field.
    if subjects := listed_subjects(body.pop("subjects", None)):
        body["subjects"] = subjects
    match body.get("deadline"):
        case timedelta() as length:
            body["deadline"] = length.total_seconds()
        case datetime() as moment:
            body["deadline"] = moment.isoformat()
    if isinstance(valid_for := body.get("valid_for"), timedelta):
        body["valid_for"] = valid_for.total_seconds()
    if isinstance(draft := body.get("draft"), Draft):
        body["draft"] = vars(draft)
    return body


def listed_subjects(subjects: Subjects) -> Any:
    """A set's order differs between processes, and a repeat must have the same body."""
    if isinstance(subjects, Set):
        return sorted(subjects)
    return [subjects] if isinstance(subjects, str) else subjects


def get(approval: Approval | str) -> Call[Approval]:
    return Approval.from_json((yield Request("GET", _path("approvals", approval))))


def wait(approval: Approval | str, *, timeout: Timeout = None) -> Call[Decision]:
    """Wait for the decision, through any outage. Raises `StillWaiting` after `timeout` seconds."""
    if isinstance(approval, Approval) and approval.decision is not None:
        refuse_if_erased(approval)
        return approval.decision
    path = _path("approvals", approval)
    ended = yield from _wait(path, Approval.from_json, "decision", timeout)
    assert ended.decision is not None
    return ended.decision


def approvals(
    *,
    status: str | None = None,
    run: str | None = None,
    key: str | None = None,
    policy: str | None = None,
    service: str | None = None,
    rule: str | None = None,
    edited: bool | None = None,
    since: date | str | None = None,
    until: date | str | None = None,
    limit: int | None = None,
) -> Call[list[Approval]]:
    """All that match, newest first, or the first `limit`. A `datetime` must have its zone."""
    filters = {
        **{"status": status, "run": run, "key": key, "policy": policy, "service": service},
        **{"rule": rule, "edited": edited, "since": _as_text(since), "until": _as_text(until)},
    }
    found = yield from _all_pages("approvals", filters, limit)
    return [Approval.from_json(each) for each in found]


def events(approval: Approval | str) -> Call[list[Event]]:
    """Its audit trail, oldest first."""
    found = yield from _all_pages(f"{_path('approvals', approval)}/events", {})
    return [Event.from_json(each) for each in found]


def download(approval: Approval | Decision | str, file: Attachment) -> Call[bytes]:
    """The original of one of its `attachments`, checked against that one's digest."""
    # Not its `url`: the server's public address may not be the one that this client uses.
    path = f"{_path('approvals', approval)}/files/{_segment(file.id)}"
    content: bytes = yield Request("GET", path, is_download=True)
    if (yield lambda: sha256(content).hexdigest()) != file.sha256:
        raise WaypostError(f"What came for {file.name!r} does not have that file's SHA-256 digest.")
    return content


def cancel(approval: Approval | str, *, comment: str | None = None) -> Call[Approval]:
    """Withdraw it. One that has ended stays as it ended, so read the `status`."""
    body = {"comment": _as_words(comment)} if comment else None
    path = f"{_path('approvals', approval)}/cancel"
    return Approval.from_json((yield Request("POST", path, body=body)))


def redeem(approval: Approval | Decision | str, *, data: Any = None) -> Call[Approval]:
    """Take its one use, just before acting. Raises `Conflict` unless this attempt may act.

    `data` is what you are about to act on, and must be the final draft's.
    """
    # Only this call's own retries repeat it, so no other attempt can pass for this one.
    body = {"by": uuid4().hex, "data": data}
    path = f"{_path('approvals', approval)}/redeem"
    return Approval.from_json((yield Request("POST", path, body=body)))


def receipt(approval: Approval | Decision | str) -> Call[str]:
    """Its decision, signed, for a receiver to check. Raises `Conflict` while it is pending."""
    answer = yield Request("GET", f"{_path('approvals', approval)}/receipt")
    signed: str = answer["receipt"]
    return signed


def draft_json(approval: Approval | Decision | str) -> Call[str | None]:
    """The exact text of a draft that is too large for its receipt. None if the receipt has it."""
    answer = yield Request("GET", f"{_path('approvals', approval)}/receipt")
    text: str | None = answer.get("draft_json")
    return text


def evidence(approval: Approval | Decision | str) -> Call[Json]:
    """The proof of its whole trail so far, to save as JSON or to give to `verify_evidence`."""
    proof: Json = yield Request("GET", f"{_path('approvals', approval)}/evidence")
    return proof


def seal() -> Call[str]:
    """The audit log's latest seal, to keep outside Waypost."""
    content: bytes = yield Request("GET", "audit/seal", is_download=True)
    # A proxy's sign-in page comes with a 200 too, and nobody reads a seal until it is needed.
    if not content.startswith(b"waypost/"):
        raise WaypostError("What came is not a seal. Check the address, and any proxy in between.")
    return content.decode()


def ack(
    approval: Approval | Decision | str,
    *,
    result: Literal["done", "failed"] | None = None,
    detail: str | None = None,
    executed: Any = None,
) -> Call[Approval]:
    """Say that the decision has been acted on, and perhaps how that went and with what data."""
    report = {"result": result, "detail": _as_words(detail), "executed": executed}
    body = {name: value for name, value in report.items() if value is not None} or None
    path = f"{_path('approvals', approval)}/ack"
    return Approval.from_json((yield Request("POST", path, body=body)))


def start_run(
    flow: str, *, key: str, input: Any = None, subjects: Subjects = None, wait: Timeout = None
) -> Call[Run]:
    """Start a run of one of the server's flows. The same key again gives the same run.

    With `wait`, of up to 60 seconds, it gives the run as soon as that has ended, or else as it is.
    """
    body = as_sent({"flow": flow, "key": key, "input": input, "subjects": subjects})
    return Run.from_json((yield Request("POST", "runs", body=body, wait=seconds_in(wait or 0))))


def runs(
    *,
    flow: str | None = None,
    status: str | None = None,
    key: str | None = None,
    limit: int | None = None,
) -> Call[list[Run]]:
    """All that match, newest first, or the first `limit`."""
    found = yield from _all_pages("runs", {"flow": flow, "status": status, "key": key}, limit)
    return [Run.from_json(each) for each in found]


def get_run(run: Run | str) -> Call[Run]:
    return Run.from_json((yield Request("GET", _path("runs", run))))


def wait_for_run(run: Run | str, *, timeout: Timeout = None) -> Call[Run]:
    """Wait for it to end, through any outage. Raises `StillWaiting` after `timeout` seconds."""
    return (yield from _wait(_path("runs", run), Run.from_json, "ended_at", timeout))


def signal(run: Run | str, name: str, *, key: str, data: Any = None) -> Call[Run]:
    """Send what a `Signal` step waits for. The same key again changes nothing."""
    path = f"{_path('runs', run)}/signals/{_segment(name)}"
    return Run.from_json((yield Request("POST", path, body={"key": key, "data": data})))


def cancel_run(run: Run | str) -> Call[Run]:
    return Run.from_json((yield Request("POST", f"{_path('runs', run)}/cancel")))


def _wait(path: str, read: Callable[[Json], Waited], ending: str, timeout: Timeout) -> Call[Waited]:
    until = math.inf if timeout is None else time.monotonic() + seconds_in(timeout)
    while True:
        hold = max(0, min(_LONG_POLL_SECONDS, until - time.monotonic()))
        answer = yield Request("GET", path, wait=hold, retry_until=until)
        if answer[ending]:
            refuse_if_erased(ended := read(answer))
            return ended
        if time.monotonic() >= until:
            raise StillWaiting(read(answer))


def _as_text(moment: date | str | None) -> str | None:
    return moment.isoformat() if isinstance(moment, date) else moment


def _all_pages(path: str, filters: Json, limit: int | None = None) -> Call[list[Json]]:
    size = _LONGEST_PAGE if limit is None else min(limit, _LONGEST_PAGE)
    found, query = [], {**filters, "limit": str(size)}
    while True:
        page = yield Request("GET", path, query)
        found += page["results"]
        if not page["next"] or len(found) >= (limit or math.inf):
            return found[:limit]
        # Only its query: the server's public address may not be the one that this client uses.
        query = dict(parse_qsl(urlsplit(page["next"]).query))


def _as_words(text: str | None) -> str | None:
    """They may be an error's, and a long or broken one must not cost the report."""
    return storable(text[:_LONGEST_DETAIL]) if text else None


def _path(collection: str, record: Approval | Decision | Run | str) -> str:
    if isinstance(record, Decision):
        record = record.approval_id
    return f"{collection}/{_segment(record if isinstance(record, str) else record.id)}"


def _segment(text: str) -> str:
    """One that can name no other route, as a blank id would name the list."""
    if not text.strip().strip("."):
        raise ValueError(f"{text!r} is not an id or a name.")
    return quote(text.strip(), safe="")
