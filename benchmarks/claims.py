"""Fifty reviewers who take from one queue, and the time to take one from a million."""

import json
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from http.client import HTTPException
from statistics import median
from typing import Any

from benchmarks import contenders, pages, race, tables
from benchmarks.client import Api
from benchmarks.contenders import Contender
from benchmarks.tables import Verdict

FEW, REVIEWERS = 1000, 50
_TAKES_A_ROUND, _SMALL_QUEUE, _MOST_ERRORS = 10, 100, 10
_POLICIES = {
    "queue": {"stages": [{"reviewers": ["group:queue"]}], "claim_for": "1d", "deadline": "2d"},
    # Its deadlines come after all of the other's.
    "small": {"stages": [{"reviewers": ["group:small"]}], "claim_for": "1d", "deadline": "300d"},
}
_ADD_PEOPLE = """
from approvals.access import people, tokens
for n in range(1, {count} + 1):
    person = people.add_person(f"{group}-{{n}}", f"{group}-{{n}}@example.com", groups=["{group}"])
    print(tokens.issue(person).secret)
"""


@dataclass
class _Shift:
    """What one reviewer got, until nothing was free."""

    taken: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)


def run(workers: int, rounds: int, queued: int, many: int) -> list[Verdict]:
    return [_together(workers, queued), _from_many(workers, rounds, many)]


def _together(workers: int, queued: int) -> Verdict:
    rows, faults = [], Counter[str]()
    for name, votes in (("Each approves what it took", True), ("Nobody votes", False)):
        with contenders.waypost("postgres", workers) as waypost:
            tokens = _prepare(waypost, queue=REVIEWERS)["queue"]
            waypost.park(queued, policy="queue", target=None)
            tables.progress(f"{REVIEWERS} reviewers take from {queued:,}. {name}")
            started = time.perf_counter()
            with ThreadPoolExecutor(REVIEWERS) as pool:
                shifts = list(pool.map(partial(_work, waypost, votes, queued), tokens))
            seconds = time.perf_counter() - started
        taken = Counter(id for shift in shifts for id in shift.taken)
        errors = [error for shift in shifts for error in shift.errors]
        for error in errors[:_MOST_ERRORS]:
            tables.progress(error)
        counts = {
            "given twice": sum(times > 1 for times in taken.values()),
            "skipped": queued - len(taken),
            "errors": len(errors),
        }
        faults.update(counts)
        rows.append([name, *map(str, counts.values()), f"{taken.total() / seconds:.0f}"])
    measure = f"{REVIEWERS} reviewers taking from {queued:,}"
    tables.table([measure, *(each.capitalize() for each in faults), "Taken a second"], rows)
    measured = ", ".join(f"{count} {fault}" for fault, count in faults.items())
    target = "No approval given twice, none skipped, no errors"
    return Verdict(measure, target, measured, not any(faults.values()))


def _work(waypost: Contender, votes: bool, most: int, token: str) -> _Shift:
    shift = _Shift()
    with closing(Api(waypost.installation.port)) as api:
        while len(shift.taken) <= most and len(shift.errors) < _MOST_ERRORS:
            try:
                if (approval := _take(api, token)) is None:
                    break
                shift.taken.append(approval["id"])
                if votes:
                    ballot = {"action": "approve", "draft_hash": approval["draft_hash"]}
                    api.call(token, f"/approvals/{approval['id']}/votes", ballot)
            except (RuntimeError, OSError, HTTPException) as error:
                shift.errors.append(repr(error))
                api.close()
    return shift


def _from_many(workers: int, rounds: int, many: int) -> Verdict:
    callers = {"queue": "They wait for the caller", "small": "They wait for another group"}
    with (
        contenders.waypost("postgres", workers) as young,
        contenders.waypost("postgres", workers) as old,
    ):
        measures = {}
        for waypost, pending in ((young, FEW), (old, many)):
            tokens = _prepare(waypost, queue=1, small=1)
            tables.progress(f"Parking {pending:,} approvals")
            sizes = {"queue": pending - _SMALL_QUEUE, "small": _SMALL_QUEUE}
            for policy, size in sizes.items():
                waypost.park(size, policy=policy, target=None)
                pages.wait_until_counted(waypost, size, series=f'pending{{policy="{policy}"}}')
                [token] = tokens[policy]
                measures[f"{policy} {pending}"] = partial(_milliseconds, waypost, token)
        times = race.in_turns(measures, rounds, "Milliseconds")
    pairs = {name: (times[f"{of} {FEW}"], times[f"{of} {many}"]) for of, name in callers.items()}
    tables.table(
        ["Take next, ms: median (range)", f"{FEW:,} pending", f"{many:,} pending"],
        [[name, *(tables.spread(each, 1) for each in pair)] for name, pair in pairs.items()],
    )
    growth = max(median(after) / median(before) for before, after in pairs.values())
    measure, target = f"Take next with {many:,} pending", f"Within 3 times of the time with {FEW:,}"
    return Verdict(measure, target, f"{growth:.2f} times at most", growth <= 3)


def _milliseconds(waypost: Contender, token: str) -> float:
    """Each is released again, so that the queue keeps its length."""
    times = []
    with closing(Api(waypost.installation.port)) as api:
        for _ in range(_TAKES_A_ROUND):
            started = time.perf_counter()
            approval = _take(api, token)
            times.append((time.perf_counter() - started) * 1000)
            if approval is None:
                raise RuntimeError("There was nothing to take.")
            api.call(token, f"/approvals/{approval['id']}/claim", method="DELETE")
    return median(times)


def _take(api: Api, token: str) -> Any:
    return api.call(token, "/approvals/take", method="POST")


def _prepare(waypost: Contender, **members: int) -> dict[str, list[str]]:
    """Adds the policies, and this many people to each group. It gives their tokens."""
    run, tokens = waypost.installation.run, {}
    for group, count in members.items():
        script = _ADD_PEOPLE.format(group=group, count=count)
        tokens[group] = run("shell", "--verbosity=0", "--command", script).split()
    run("loadpolicies", "-", stdin=json.dumps({name: _POLICIES[name] for name in members}))
    run("grant", "bench", *(f"--policy={name}" for name in members))
    return tokens
