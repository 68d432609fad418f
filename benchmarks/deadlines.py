"""Many deadlines that fall due at one moment, while a reviewer goes on voting."""

import time
from contextlib import closing
from datetime import datetime
from functools import partial
from statistics import median

from benchmarks import contenders, pages, race, tables
from benchmarks.client import PATIENCE_SECONDS
from benchmarks.contenders import Contender
from benchmarks.tables import Verdict

COUNT = 10_000
# Time to copy the rows, and for the metrics to count them.
_NOTICE_SECONDS = 20
_ROUNDS, _CYCLE_SECONDS = 3, 8


def run(workers: int) -> list[Verdict]:
    tables.progress(f"{COUNT:,} deadlines at one moment")
    votes: list[float] = []
    with contenders.waypost("postgres", workers) as waypost:
        measures = {
            "Cycles": partial(race.cycles_a_second, waypost, _CYCLE_SECONDS),
            "Deadlines": partial(_deadlines_a_second, waypost, votes),
        }
        cycle_rate, rate = map(median, race.in_turns(measures, _ROUNDS, "A second").values())
    took = COUNT / rate
    tables.table(
        ["Deadlines", "All delivered after", "A second", "Cycles a second", "Votes meanwhile, ms"],
        [[f"{COUNT:,}", f"{took:.1f} s", f"{rate:.0f}", f"{cycle_rate:.0f}", tables.spread(votes)]],
    )
    measured = f"{rate / cycle_rate:.2f} times; all {len(votes)} votes succeeded"
    target = "At least 3 times the cycle rate"
    return [Verdict(f"{COUNT:,} deadlines at once", target, measured, rate >= 3 * cycle_rate)]


def _deadlines_a_second(waypost: Contender, votes: list[float]) -> float:
    """It adds the milliseconds of each vote that was cast meanwhile."""
    first = waypost.park(COUNT, apart_seconds=0, deadline=_NOTICE_SECONDS)
    pages.wait_until_counted(waypost, COUNT, _NOTICE_SECONDS)
    due_at = datetime.fromisoformat(first["deadline_at"]).timestamp()
    if time.time() > due_at:
        raise RuntimeError("The deadlines fell due before they had all been parked.")
    time.sleep(due_at - time.time())

    arrived = waypost.receiver.others[f"/{first['key']}"]
    with closing(waypost.client()) as client:
        while len(arrived) < COUNT:
            if time.time() > due_at + 5 * PATIENCE_SECONDS:
                raise RuntimeError(f"Only {len(arrived):,} decisions arrived.")
            approval, started = client.register(), time.perf_counter()
            client.approve(approval)
            votes.append((time.perf_counter() - started) * 1000)
            time.sleep(0.2)
    rate = COUNT / (time.time() - due_at)
    # Or the next round would pay for this one's events.
    pages.wait_until_counted(waypost, 0)
    pages.wait_until_sealed(waypost)
    return rate
