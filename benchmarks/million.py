"""What a million parked approvals cost, against a thousand."""

import time
from contextlib import closing
from functools import partial
from itertools import chain

from benchmarks import contenders, pages, race, tables
from benchmarks.contenders import Contender
from benchmarks.tables import Verdict

FEW = 1000
_IDLE_SECONDS = 30
_MEMORY, _IDLE = "Server memory, MB", "Idle server, % of a core"


def run(workers: int, many: int) -> list[Verdict]:
    with (
        contenders.waypost("postgres", workers) as small,
        contenders.waypost("postgres", workers) as large,
    ):
        before, after = pages.medians(_prepare(small, FEW), _prepare(large, many))
        before[_IDLE], after[_IDLE] = _idle_percents(small, large)
        before[_MEMORY], after[_MEMORY] = small.megabytes(), large.megabytes()
    tables.table(
        ["Approvals parked", f"{FEW:,}", f"{many:,}"],
        [[name, f"{before[name]:.1f}", f"{after[name]:.1f}"] for name in before],
    )
    growth = {name: after[name] / before[name] for name in before}
    memory, idle = growth.pop(_MEMORY), after[_IDLE]
    slowest = max((name for name in growth if name != _IDLE), key=growth.__getitem__)
    parked = f"{many:,} parked"
    return [
        Verdict(f"{parked}: memory", "At most 10% more", f"{memory - 1:+.1%}", memory <= 1.1),
        Verdict(f"{parked}: idle CPU", "Under 2% of a core", f"{idle:.1f}%", idle < 2),
        Verdict(
            f"{parked}: pages and a cycle",
            "Each within 3 times",
            f"{growth[slowest]:.2f} times at most",
            growth[slowest] <= 3,
        ),
    ]


def _prepare(waypost: Contender, pending: int) -> dict[str, pages.Timer]:
    tables.progress(f"Parking {pending:,} approvals")
    waypost.park(pending)
    tables.progress(f"Waiting for the metrics to count {pending:,}")
    pages.wait_until_counted(waypost, pending)
    pages.wait_until_sealed(waypost)
    # Until every thread of every worker has served, memory grows for reasons of its own.
    race.cycles_a_second(waypost, 3)
    timers = pages.timers(waypost, pages.main_pages(waypost))
    timers["A cycle"] = partial(_cycle_milliseconds, waypost)
    return {f"{name}, ms": timer for name, timer in timers.items()}


def _cycle_milliseconds(waypost: Contender) -> float:
    time.sleep(0.1)
    with closing(waypost.client()) as client:
        started = time.perf_counter()
        client.cycle()
        return (time.perf_counter() - started) * 1000


def _idle_percents(*servers: Contender) -> list[float]:
    """Over the same seconds for all."""
    time.sleep(5)
    processes = [server.processes() for server in servers]
    for each in chain(*processes):
        each.cpu_percent()
    time.sleep(_IDLE_SECONDS)
    return [sum(each.cpu_percent() for each in of_one) for of_one in processes]
