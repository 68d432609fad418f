"""Sealing, verifying and exporting the audit trail; and evidence and erasure, as it grows."""

import json
import subprocess
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import contenders, memory, tables
from benchmarks.tables import Verdict
from tests.support.installation import Installation, Stack

FEW = 1000
_DATABASES: dict[Stack, str] = {"postgres": "PostgreSQL", "sqlite": "SQLite"}


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.0f} s, {self.megabytes:.0f} MB"


@dataclass(frozen=True)
class Figures:
    sealing: Cost
    verifying: Cost
    exporting: Cost
    # In milliseconds, by what was done.
    times: dict[str, float]


def run(many: int) -> list[Verdict]:
    rows, verdicts, sizes = [], [], sorted({FEW, max(FEW, many // 10), many})
    for stack, database in _DATABASES.items():
        with TemporaryDirectory() as folder, Installation(Path(folder), stack) as waypost:
            waypost.run("migrate")
            found = {size: _measure(waypost, size) for size in sizes}
        for size, each in found.items():
            costs = map(str, (each.sealing, each.verifying, each.exporting))
            times = (f"{took:.1f} ms" for took in each.times.values())
            rows.append([f"{size:,}, {database}", *costs, *times])
        verdicts += _verdicts(
            f"{many:,} events in {database}", *(found[sizes[n]] for n in (0, -2, -1))
        )
    heads = ["Events", "`sealaudit`", "`verifyaudit`", "`exportaudit`", "Evidence", "Erasure"]
    tables.table(heads, rows)
    return verdicts


def _verdicts(where: str, few: Figures, tenth: Figures, many: Figures) -> list[Verdict]:
    grown = many.verifying.megabytes / tenth.verifying.megabytes
    ratios = {
        f"`verifyaudit`, {where}: time against `exportaudit`": (
            many.verifying.seconds / many.exporting.seconds
        ),
        **{
            f"{name}, {where}: time against {FEW:,}": took / few.times[name]
            for name, took in many.times.items()
        },
    }
    flat = "At most 10% more than for a tenth"
    return [
        Verdict(f"`verifyaudit`, {where}: memory", flat, f"{grown - 1:+.1%}", grown <= 1.1),
        *(Verdict(name, "Within 3 times", f"{n:.2f} times", n <= 3) for name, n in ratios.items()),
    ]


def _measure(waypost: Installation, size: int) -> Figures:
    tables.progress(f"Measuring with {size:,} events")
    contenders.in_shell(waypost, f"from benchmarks.trails import grow_to; grow_to({size})")
    sealing = _cost(waypost, "sealaudit")
    contenders.in_shell(waypost, "from benchmarks.parking import settle; settle()")
    (seal := waypost.folder / "seal.txt").write_text(waypost.run("sealaudit"), encoding="utf-8")
    exporting = _cost(waypost, "exportaudit", "--format=csv")
    verifying = _cost(waypost, "verifyaudit", f"--seal={seal}")
    script = "from benchmarks.trails import print_times; print_times()"
    times = json.loads(waypost.run("shell", "--verbosity=0", "--command", script))
    return Figures(sealing, verifying, exporting, times)


def _cost(waypost: Installation, *arguments: str) -> Cost:
    started, peak = time.perf_counter(), 0.0
    command, quiet = [*waypost.command, *arguments], subprocess.DEVNULL
    with subprocess.Popen(command, env=waypost.environment, stdout=quiet, stderr=quiet) as process:
        # While it still runs. The peak that `wait4` gives includes that of this process.
        while process.poll() is None:
            with suppress(ValueError):
                peak = memory.megabytes(process.pid, "VmHWM")
            time.sleep(0.05)
    if process.returncode:
        raise RuntimeError(f"{arguments[0]} exited with {process.returncode}.")
    return Cost(time.perf_counter() - started, peak)
