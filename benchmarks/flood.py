"""A service that floods past its limit, and what that costs another service's cycle."""

import asyncio
import json
import multiprocessing
import time
from collections import Counter
from contextlib import closing
from multiprocessing.connection import Connection
from statistics import mean, median
from typing import NamedTuple
from uuid import uuid4

from benchmarks import contenders, race, tables
from benchmarks.contenders import Contender
from benchmarks.tables import Verdict
from tests.support.installation import Stack

RATE = 60
# The clients, each in a tight loop that ignores Retry-After, and the bytes of each draft.
FLOODS = [(8, 2_000), (200, 2_000), (32, 2_000_000)]
_STACKS: list[Stack] = ["sqlite", "postgres"]
_ROUNDS, _SECONDS = 3, 4
_WITHIN_TIMES = 3


class Flood(NamedTuple):
    token: str
    clients: int
    size: int


def run(workers: int) -> list[Verdict]:
    rows, ratios = [], []
    for stack in _STACKS:
        with contenders.waypost(stack, workers) as waypost:
            for number, (clients, size) in enumerate(FLOODS):
                tables.progress(f"{clients} clients flood with {size:,} bytes")
                added = waypost.installation.run("addservice", f"flood-{number}", f"--rate={RATE}")
                flood = Flood(json.loads(added)["token"], clients, size)
                ratio, usual, beside, answers = _compare(waypost, flood)
                if not answers[429] or answers.keys() - {201, 429, 503}:
                    raise RuntimeError(f"The flood was answered with {dict(answers)}.")
                ratios.append(ratio)
                name = f"{clients} clients, {size // 1000:,} KB"
                counts = f"{answers[201]:,} / {answers[429]:,} / {answers[503]:,}"
                times = [*map(tables.mean_and_tail, (usual, beside)), f"{ratios[-1]:.2f}"]
                rows.append([waypost.name, name, counts, *times])
    heads = ["Server", "Flood", "201 / 429 / 503", "A cycle, usually", "Beside the flood"]
    tables.table([*heads, "Times"], rows)
    target, measured = f"Within {_WITHIN_TIMES} times", f"At most {max(ratios):.2f} times"
    return [Verdict("A cycle beside a flood", target, measured, max(ratios) <= _WITHIN_TIMES)]


def _compare(
    waypost: Contender, flood: Flood
) -> tuple[float, list[float], list[float], Counter[int]]:
    """The ratio of the rounds' median means; all times, usual and beside it; and its answers."""
    usual, beside, answers = list[float](), list[float](), Counter[int]()

    def usually() -> float:
        usual.extend(times := _cycle_milliseconds(waypost))
        return mean(times)

    def beside_it() -> float:
        times, statuses = _beside_a_flood(waypost, flood)
        beside.extend(times)
        answers.update(statuses)
        return mean(times)

    means = race.in_turns({"Usually": usually, "Beside it": beside_it}, _ROUNDS, "A cycle, ms")
    return median(means["Beside it"]) / median(means["Usually"]), usual, beside, answers


def _cycle_milliseconds(waypost: Contender) -> list[float]:
    times, end = [], time.monotonic() + _SECONDS
    with closing(waypost.client()) as client:
        # The first one pays for whatever is loaded on first use.
        client.cycle()
        while time.monotonic() < end:
            started = time.perf_counter()
            client.cycle()
            times.append((time.perf_counter() - started) * 1000)
    return times


def _beside_a_flood(waypost: Contender, flood: Flood) -> tuple[list[float], Counter[int]]:
    """From the flood's first refusal. It has its own process, and so not the cycle's GIL."""
    processes = multiprocessing.get_context("spawn")
    ours, theirs = processes.Pipe()
    arguments = (theirs, waypost.installation.port, *flood)
    flooder = processes.Process(target=_flood, args=arguments, daemon=True)
    flooder.start()
    theirs.close()
    ours.recv()
    times = _cycle_milliseconds(waypost)
    ours.send("stop")
    answers = ours.recv()
    flooder.join()
    return times, answers


def _flood(pipe: Connection, port: int, token: str, clients: int, size: int) -> None:
    answers = Counter[int]()
    rest = b'", "title": "Flood", "draft": "%s"}' % (b"x" * size)
    head = (
        f"POST /api/v1/approvals HTTP/1.1\r\nHost: 127.0.0.1:{port}\r\n"
        f"Authorization: Bearer {token}\r\n"
    )

    async def loop() -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        while True:
            start = f'{{"key": "{uuid4().hex}'
            writer.write(f"{head}Content-Length: {len(start) + len(rest)}\r\n\r\n{start}".encode())
            writer.write(rest)
            lines = (await reader.readuntil(b"\r\n\r\n")).lower()
            await reader.readexactly(int(lines.partition(b"content-length:")[2].split()[0]))
            answers[status := int(lines.split()[1])] += 1
            if status == 429 and answers[status] == 1:
                pipe.send("refused")

    async def until_stopped() -> None:
        async with asyncio.TaskGroup() as group:
            loops = [group.create_task(loop()) for _ in range(clients)]
            while not pipe.poll():
                await asyncio.sleep(0.1)
            for each in loops:
                each.cancel()

    asyncio.run(until_stopped())
    pipe.send(answers)
