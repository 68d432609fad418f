"""The time and the memory that exporting decisions takes, as they grow tenfold."""

import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import contenders, memory, tables
from benchmarks.tables import Verdict
from tests.support.installation import Installation, Stack

_DATABASES: dict[Stack, str] = {"postgres": "PostgreSQL", "sqlite": "SQLite"}


@dataclass(frozen=True)
class Cost:
    # Without starting the command, which would hide how the rest grows.
    seconds_writing: float
    megabytes: float


def run(few: int = 10_000, many: int = 100_000) -> list[Verdict]:
    rows, verdicts = [], []
    for stack, database in _DATABASES.items():
        costs = {}
        with TemporaryDirectory() as folder, Installation(Path(folder), stack) as waypost:
            waypost.run("migrate")
            for size, more in ((few, few), (many, many - few)):
                contenders.add_history(waypost, more)
                costs[size] = _export(waypost, size)
        rows += [
            [f"{size:,}, {database}", f"{cost.seconds_writing:.1f} s", f"{cost.megabytes:.0f} MB"]
            for size, cost in costs.items()
        ]
        grown = costs[many].megabytes / costs[few].megabytes
        each = (costs[many].seconds_writing / many) / (costs[few].seconds_writing / few)
        what = f"Exporting {many:,} decisions from {database}"
        verdicts += [
            Verdict(
                f"{what}: memory",
                f"At most 10% more than for {few:,}",
                f"{grown - 1:+.1%}",
                grown <= 1.1,
            ),
            Verdict(
                f"{what}: time for each",
                f"Within 1.5 times of that for {few:,}",
                f"{each:.2f} times",
                each <= 1.5,
            ),
        ]
    tables.table(["Decisions, as CSV", "Time after start-up", "Peak memory"], rows)
    return verdicts


def _export(waypost: Installation, size: int) -> Cost:
    command = [*waypost.command, "exportdecisions", "--policy=refunds", "--format=csv"]
    with subprocess.Popen(command, env=waypost.environment, stdout=subprocess.PIPE) as export:
        assert export.stdout is not None
        export.stdout.readline()
        began_writing, records, peak = time.perf_counter(), 0, 0.0
        for records, _ in enumerate(export.stdout, 1):
            # While it still runs. The peak that `wait4` gives includes that of this process.
            if records == size - 2000:
                peak = memory.megabytes(export.pid, "VmHWM")
    if records != size:
        raise RuntimeError(f"The export has {records:,} records, and should have {size:,}.")
    return Cost(time.perf_counter() - began_writing, peak)
