"""The time and the memory that replaying a policy takes, as its history grows tenfold."""

import json
import subprocess
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import memory, tables
from benchmarks.tables import Verdict
from tests.support.installation import Installation

SIZES = (10_000, 100_000)
# The second budget's span covers all of history, with an account for each customer.
_POLICIES = """\
refunds:
  stages: [{reviewers: [group:reviewers]}]
  rules:
    - name: small
      when: [{path: /data/amount, above: 0, at_most: 100}]
      then: approve
      budgets:
        - {per: 1d, sum: /data/amount, total: 100000}
        - {per: 365d, count: 10, by: /data/customer}
"""
_GROW = "from benchmarks.history import add_decided; add_decided({})"
# The slower of two texts: one with the rule, and one that leaves everything to the suggestion.
_EDITOR = """
from timeit import repeat
from approvals.admin.policy_replay import RecentReplay
from approvals.policy.definition import Policy
from approvals.policy.files import read_policies
with open({file!r}, "rb") as file:
    policies = [read_policies(file)["refunds"].policy]
policies.append(Policy.stored(NamedPolicy.objects.get(name="refunds").rules))
print(max(
    min(repeat(lambda: RecentReplay("refunds", each, may_suggest=True), number=1, repeat=3))
    for each in policies
))
"""


def run(sizes: tuple[int, int] = SIZES) -> list[Verdict]:
    measured = []
    with TemporaryDirectory() as folder, Installation(Path(folder)) as waypost:
        file = Path(folder) / "policies.yaml"
        file.write_text(_POLICIES)
        waypost.run("migrate")
        for before, size in zip((0, *sizes), sizes, strict=False):
            tables.progress(f"Replaying {size:,} decisions")
            waypost.run("shell", "--command", _GROW.format(size - before))
            editor = waypost.run("shell", "-v0", "--command", _EDITOR.format(file=str(file)))
            measured.append((*_replay(waypost, file, size), float(editor)))
    tables.table(
        ["Decisions, replayed from SQLite", "Time", "Peak memory", "The editor's replay"],
        [
            [f"{size:,}", f"{seconds:.1f} s", f"{megabytes:.0f} MB", f"{editor * 1000:.0f} ms"]
            for size, (seconds, megabytes, editor) in zip(sizes, measured, strict=True)
        ],
    )
    slower, larger, editor_slower = (many / few for few, many in zip(*measured, strict=True))
    growth, against = sizes[1] / sizes[0], f"{sizes[1]:,} decisions against {sizes[0]:,}"
    return [
        Verdict(f"{what}, {against}", f"Within {most:g} times", f"{ratio:.2f} times", ratio <= most)
        for what, ratio, most in (
            ("Replay's peak memory", larger, 1.1),
            ("Replay's time", slower, 1.1 * growth),
            ("The editor's replay", editor_slower, 1.5),
        )
    ]


def _replay(waypost: Installation, file: Path, size: int) -> tuple[float, float]:
    command = [*waypost.command, "replaypolicy", str(file), "--json"]
    report, peak, started = file.with_name("report.json"), 0.0, time.perf_counter()
    with (
        report.open("w") as out,
        subprocess.Popen(command, env=waypost.environment, stdout=out) as replay,
    ):
        # While it still runs. The peak that `wait4` gives includes that of this process.
        while replay.poll() is None:
            with suppress(ValueError, OSError):
                peak = memory.megabytes(replay.pid, "VmHWM")
            time.sleep(0.02)
    seconds = time.perf_counter() - started
    if (decided := json.loads(report.read_text())["refunds"]["decided"]) != size:
        raise RuntimeError(f"The replay tried {decided:,} of {size:,} decisions.")
    return seconds, peak
