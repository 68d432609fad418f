"""Measures Waypost, and prints the tables of docs/performance.md."""

import os
from argparse import ArgumentDefaultsHelpFormatter, ArgumentParser
from collections.abc import Callable

import psycopg

from benchmarks import (
    audit,
    claims,
    deadlines,
    directory,
    export,
    flood,
    idle,
    insights,
    long_polls,
    long_runs,
    memory,
    million,
    pages,
    race,
    replay,
    rules,
    slack,
    tables,
    tool_calls,
    uploads,
)


def main() -> None:
    parts: dict[str, Callable[[], list[tables.Verdict] | None]] = {
        "race": lambda: race.run(options.workers, options.rounds, options.seconds),
        "rules": lambda: rules.run(
            options.workers, options.rounds, options.seconds, options.parked
        ),
        "tool-calls": lambda: tool_calls.run(options.workers),
        "million": lambda: million.run(options.workers, options.parked),
        "idle": idle.run,
        "claims": lambda: claims.run(
            options.workers, options.rounds, options.queued, options.parked
        ),
        "deadlines": lambda: deadlines.run(options.workers),
        "long-polls": lambda: long_polls.run(options.workers),
        "flood": lambda: flood.run(options.workers),
        "slack": lambda: slack.run(options.workers),
        "uploads": uploads.run,
        "memory": memory.run,
        "long-runs": lambda: long_runs.run(options.workers),
        "pages": lambda: pages.run(options.workers),
        "insights": lambda: insights.run(options.workers, options.parked),
        "export-decisions": export.run,
        "audit": lambda: audit.run(options.parked),
        "replay": replay.run,
        "directory": lambda: directory.run(options.workers, options.people),
    }
    parser = ArgumentParser(
        prog="python -m benchmarks",
        description=__doc__,
        formatter_class=ArgumentDefaultsHelpFormatter,
    )
    parser.add_argument("--only", action="append", choices=parts, help="May be repeated.")
    parser.add_argument("--workers", type=int, default=2, help="Processes of each web server.")
    parser.add_argument("--rounds", type=int, default=15, help="Of each rate that is compared.")
    parser.add_argument("--seconds", type=float, default=4, help="The length of a round.")
    parser.add_argument("--parked", type=int, default=1_000_000, help="To compare with 1,000.")
    parser.add_argument("--queued", type=int, default=10_000, help="For 50 reviewers to take.")
    parser.add_argument("--people", type=int, default=5_000, help="For a directory to provision.")
    options = parser.parse_args()
    floors = {
        "workers": 0,
        "rounds": 0,
        "seconds": 0,
        "parked": million.FEW + 1,
        "queued": 1,
        "people": 99,
    }
    for name, floor in floors.items():
        if getattr(options, name) <= floor:
            parser.error(f"--{name} must be above {floor:,}.")
    if not {"TEST_DATABASE_URL", "TEST_REDIS_URL"} <= os.environ.keys():
        parser.error("It needs PostgreSQL and Redis, which `make bench` starts.")
    with psycopg.connect(os.environ["TEST_DATABASE_URL"]) as server:
        if server.execute("SHOW fsync").fetchone() != ("on",):
            parser.error("This PostgreSQL does not flush its commits. Use `make bench`.")

    if reached := [each for name in options.only or parts for each in parts[name]() or ()]:
        tables.verdicts(reached)


if __name__ == "__main__":
    main()
