"""Erasure and pruning. The clients first read what will go, so that the checker can judge it."""

from datetime import UTC, datetime, timedelta
from urllib.parse import quote

from chaos.evidence import RUN_ENDINGS, Json
from chaos.plan import Case, Move
from chaos.settling import read_approvals, read_run
from chaos.waiting import LONGEST_WAIT, within
from chaos.world import World

# More than any step of a clock, which can make something new seem old.
_MARGIN = timedelta(minutes=2)


def erasure(world: World, case: Case) -> None:
    """One approval about the subject is still pending, and must be left whole."""
    assert case.subject
    for begun in world.evidence.subjects.get(case.subject, []):
        within(LONGEST_WAIT, lambda: _has_ended(world, begun), pause=0.4)  # noqa: B023
    pending = world.clients.register(case)
    world.evidence.erasures.add(case.subject)
    world.installation.command("erase", "--subject", case.subject, "--reason", "It was requested.")
    world.clients.vote(world.clients.read(pending), Move("approve"))


def pruning(world: World, case: Case) -> None:
    """The oldest quarter goes. The rest stays, for `verifyaudit` to check at the end."""
    before = min(_end_of_oldest_quarter(world), datetime.now(UTC) - 2 * _MARGIN)
    _prune(world, before, read_until=before + _MARGIN)


def finish(world: World) -> None:
    """So that even a short trial erases and prunes."""
    for subject in sorted(world.evidence.subjects.keys() - world.evidence.erasures):
        erasure(world, Case(f"erasure-of-{subject}", "erasure", subject=subject))
    now = datetime.now(UTC)
    _prune(world, min(_end_of_oldest_quarter(world), now), read_until=now + _MARGIN)


def _has_ended(world: World, begun: Json) -> bool:
    if "flow" not in begun:
        found = read_approvals(world.api, world.evidence, f"key={begun['key']}")
        return all(world.evidence.approvals[id]["decision"] for id in found)
    if not (run := read_run(world.api, world.evidence, begun["id"])):
        return True
    read_approvals(world.api, world.evidence, f"run={begun['id']}")
    return run["status"] in RUN_ENDINGS


def _end_of_oldest_quarter(world: World) -> datetime:
    told = world.evidence.approvals_told
    return datetime.fromisoformat(told[len(told) // 4]["created_at"])


def _prune(world: World, before: datetime, read_until: datetime) -> None:
    evidence = world.evidence
    for id, created_at in {run["id"]: run["created_at"] for run in [*evidence.runs_told]}.items():
        has_ended = evidence.runs.get(id, {}).get("status") in RUN_ENDINGS
        if not has_ended and datetime.fromisoformat(created_at) < read_until:
            read_run(world.api, evidence, id)
    read_approvals(world.api, evidence, f"until={quote(read_until.isoformat())}")
    evidence.pruned_before = max(before, evidence.pruned_before)
    # The setting cannot be under a day, so this calls what the pruning queue does.
    script = (
        f"import datetime; from waypost.operations.pruning import prune; print(prune({before!r}))"
    )
    world.installation.command("shell", "--verbosity=0", "--command", script)
