"""A directory's first sync over SCIM, and the cost of one member in a small and a large group."""

import json
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from statistics import median

from benchmarks import contenders, tables
from benchmarks.tables import Verdict
from waypost.demo.fake_directory import FakeDirectory

FEW = 5
_MEMBERS = 10
_SAMPLES = 100
# What counts as the same, on a machine that does other things too.
_TOLERANCE = 1.25


def run(workers: int, count: int) -> list[Verdict]:
    with contenders.waypost("postgres", workers) as waypost:
        token = json.loads(waypost.installation.run("addservice", "directory", "--scim"))["token"]
        with closing(FakeDirectory(waypost.url, token, "entra")) as directory:
            users, synced = _first_sync(directory, count)
            return [synced, _one_member(directory, users)]


def _first_sync(directory: FakeDirectory, count: int) -> tuple[list[str], Verdict]:
    """A look-up and a creation for each, one request at a time."""
    tables.progress(f"Provisioning {count:,} people and {count // _MEMBERS:,} groups")
    users: list[str] = []

    def add_person(number: int) -> None:
        users.append(directory.provision(f"person-{number}@example.com", f"Person {number}"))

    def add_group(number: int) -> None:
        members = users[number * _MEMBERS :][:_MEMBERS]
        directory.add_members(directory.push_group(f"Team {number}"), *members)

    rows, ratios = [], []
    for kind, add, many in (
        ("people", add_person, count),
        ("groups", add_group, count // _MEMBERS),
    ):
        times = [_milliseconds(add, number) for number in range(many)]
        first, last = median(times[: many // 10]), median(times[-(many // 10) :])
        ratios.append(last / first)
        rows.append([f"{many:,} {kind}", f"{sum(times) / 1000:.1f} s", *_in_ms([first, last])])
    tables.table(
        ["First sync", "In all", "Each of the first tenth", "Each of the last tenth"], rows
    )
    measured = "The last tenth takes {:.2f} times the first for people, and {:.2f} for groups"
    is_met = max(ratios) <= _TOLERANCE
    return users, Verdict("A first sync", "Linear time", measured.format(*ratios), is_met)


def _one_member(directory: FakeDirectory, users: Sequence[str]) -> Verdict:
    tables.progress("Adding and removing one member")
    joiner = directory.provision("joiner@example.com")
    groups = {size: directory.push_group(f"Of {size}") for size in (FEW, len(users))}
    for size, group in groups.items():
        directory.add_members(group, *users[:size])
    times: dict[int, list[tuple[float, float]]] = {size: [] for size in groups}
    # By turns, so that a busy moment slows both alike.
    for _ in range(_SAMPLES):
        for size, group in groups.items():
            added = _milliseconds(directory.add_members, group, joiner)
            times[size].append((added, _milliseconds(directory.remove_member, group, joiner)))
    medians = {size: list(map(median, zip(*pairs, strict=True))) for size, pairs in times.items()}
    rows = [[f"{size:,}", *_in_ms(each)] for size, each in medians.items()]
    tables.table(["Members of the group", "Adding one", "Removing one"], rows)
    ratio = max(large / small for small, large in zip(*medians.values(), strict=True))
    measure = f"One member in a group of {len(users):,}"
    return Verdict(measure, f"As in one of {FEW}", f"{ratio:.2f} times", ratio <= _TOLERANCE)


def _milliseconds(act: Callable[..., object], *arguments: object) -> float:
    started = time.perf_counter()
    act(*arguments)
    return (time.perf_counter() - started) * 1000


def _in_ms(times: Sequence[float]) -> list[str]:
    return [f"{each:.1f} ms" for each in times]
