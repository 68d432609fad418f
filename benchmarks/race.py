"""Waypost against DBOS, in alternating rounds."""

import random
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from functools import partial
from statistics import median

from benchmarks import contenders, flows, tables
from benchmarks.contenders import DBOS, NAMES, Contender
from benchmarks.cycle import Client
from benchmarks.tables import Verdict

CLIENTS = 16
_IDLE_SAMPLES = 60
_PAUSE_SECONDS = 2

Samples = dict[str, list[float]]


def run(workers: int, rounds: int, seconds: float) -> list[Verdict]:
    with ExitStack() as running:
        field = [running.enter_context(contenders.dbos(workers, tuned)) for tuned in (False, True)]
        field += [running.enter_context(contenders.waypost(stack, workers)) for stack in NAMES]
        cycles = _in_turns(
            field, rounds, "Cycles a second", partial(cycles_a_second, seconds=seconds)
        )
        idle = _in_turns(field, _IDLE_SAMPLES, "Idle, ms", _idle_milliseconds)
        steps = _in_turns(
            field, rounds, "Steps a second", partial(_steps_a_second, seconds=seconds)
        )
    tables.chart("Cycles a second", {name: median(each) for name, each in cycles.items()})
    tables.table(
        ["Median (range)", "Cycles a second", "Idle vote to callback, ms", "Steps a second"],
        [
            [name, tables.spread(cycles[name]), tables.spread(idle[name], 1), tables.spread(rates)]
            for name, rates in steps.items()
        ],
    )
    return _verdicts(cycles, idle, steps)


def _in_turns(
    field: list[Contender], rounds: int, what: str, measure: Callable[[Contender], float]
) -> Samples:
    return in_turns({each.name: partial(measure, each) for each in field}, rounds, what)


def in_turns(measures: Mapping[str, Callable[[], float]], rounds: int, what: str) -> Samples:
    """Round 0 warms up. The order changes, so that none always follows the same one."""
    samples: Samples = {name: [] for name in measures}
    tables.progress(f"{what}: {'; '.join(samples)}")
    for number in range(rounds + 1):
        taken = {name: measures[name]() for name in random.sample([*measures], len(measures))}
        turn = f"{number} of {rounds}" if number else "Warm-up"
        tables.progress(f"  {turn}: {'; '.join(f'{taken[name]:.0f}' for name in samples)}")
        for name in samples if number else ():
            samples[name].append(taken[name])
    return samples


def _verdicts(cycles: Samples, idle: Samples, steps: Samples) -> list[Verdict]:
    embedded, celery = NAMES["postgres"], NAMES["celery"]

    def against_dbos(measure: str, of: Samples, name: str, bound: float, at: str) -> Verdict:
        ratio = median(of[name]) / median(of[DBOS])
        is_met = ratio >= bound if at == "least" else ratio <= bound
        target = "DBOS's" if bound == 1 else f"{bound:g} times DBOS"
        return Verdict(measure, f"At {at} {target}", f"{ratio:.2f} times", is_met)

    return [
        against_dbos("Cycles a second, embedded", cycles, embedded, 2, "least"),
        against_dbos("Cycles a second, Celery", cycles, celery, 1.2, "least"),
        against_dbos("Idle vote to callback, embedded", idle, embedded, 1, "most"),
        against_dbos("Steps a second, embedded", steps, embedded, 1, "least"),
    ]


def cycles_a_second(contender: Contender, seconds: float) -> float:
    return rate(contender, Client.cycle, seconds)


def _steps_a_second(contender: Contender, seconds: float) -> float:
    flow = flows.ten.name
    return flows.SIZES[flow] * rate(contender, lambda client: client.run(flow), seconds)


def rate(contender: Contender, work: Callable[[Client], object], seconds: float) -> float:
    started = time.perf_counter()

    def keep_at_it(_: int) -> int:
        count = 0
        with closing(contender.client()) as client:
            while time.perf_counter() - started < seconds:
                work(client)
                count += 1
        return count

    with ThreadPoolExecutor(CLIENTS) as pool:
        completed = sum(pool.map(keep_at_it, range(CLIENTS)))
    each_second = completed / (time.perf_counter() - started)
    # For what it still has to write, so that the next contender does not pay for that.
    time.sleep(_PAUSE_SECONDS)
    return each_second


def _idle_milliseconds(contender: Contender) -> float:
    with closing(contender.client()) as client:
        # An uneven pause, so that the samples do not fall in step with a sweep.
        return client.cycle(think_seconds=random.uniform(0.1, 0.2)) * 1000
