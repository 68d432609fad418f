"""Reading through the API how things stand; and after the last fault, letting Waypost finish."""

import time
from collections.abc import Callable
from urllib.parse import urlsplit

from chaos.api import Api
from chaos.evidence import RUN_ENDINGS, Evidence, Json


def settle(api: Api, evidence: Evidence, patience: float, pause: Callable[[int], None]) -> None:
    """Gives up once nothing more has finished for `patience` seconds: the checker does the rest."""
    runs = {run["id"] for run in evidence.runs_told}
    approvals: set[str] = set()
    last_left, progressed_at = float("inf"), time.monotonic()
    while True:
        runs = {id for id in runs if _is_running(read_run(api, evidence, id))}
        approvals = {id for id in approvals if _is_open(_read_approval(api, evidence, id))}
        if not approvals and not runs:
            # Last, because a run that was still going may have opened a gate.
            approvals = _read_all_approvals(api, evidence)
        if not (left := len(runs) + len(approvals)):
            return
        if left != last_left:
            last_left, progressed_at = left, time.monotonic()
        elif time.monotonic() - progressed_at > patience:
            _read_all_approvals(api, evidence)
            return
        pause(left)


def read_run(api: Api, evidence: Evidence, id: str) -> Json | None:
    return _read(api, evidence, f"/runs/{id}", evidence.runs)


def read_approvals(api: Api, evidence: Evidence, filters: str = "") -> set[str]:
    found, query = set[str](), f"limit=200&{filters}".rstrip("&")
    while query:
        # A cursor is refused once its approval has been pruned.
        if (answer := api.call("GET", f"/approvals?{query}")).status == 400 and found:
            return read_approvals(api, evidence, filters)
        for approval in answer.body["results"]:
            found.add(_keep(approval, evidence.approvals, evidence)["id"])
        query = urlsplit(answer.body["next"] or "").query
    return found


def _read_approval(api: Api, evidence: Evidence, id: str) -> Json | None:
    return _read(api, evidence, f"/approvals/{id}", evidence.approvals)


def _read(api: Api, evidence: Evidence, path: str, finals: dict[str, Json]) -> Json | None:
    if (answer := api.call("GET", path)).status == 200:
        return _keep(answer.body, finals, evidence)
    evidence.gone.add(path.rpartition("/")[2])
    return None


def _keep(read: Json, finals: dict[str, Json], evidence: Evidence) -> Json:
    """Of what is erased, the content that was read before it is kept."""
    id = read["id"]
    if read.get("erased_at"):
        evidence.erased[id] = read
        read = {**finals.get(id, read), "delivery": read.get("delivery")}
    finals[id] = read
    return read


def _read_all_approvals(api: Api, evidence: Evidence) -> set[str]:
    """Those that are still open."""
    found = read_approvals(api, evidence)
    evidence.gone |= evidence.approvals.keys() - found
    return {id for id in found if _is_open(evidence.approvals[id])}


def _is_running(run: Json | None) -> bool:
    return run is not None and run["status"] not in RUN_ENDINGS


def _is_open(approval: Json | None) -> bool:
    if approval is None:
        return False
    return "pending" in (approval["status"], (approval["delivery"] or {}).get("status"))
