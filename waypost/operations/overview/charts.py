"""The geometry of the charts, in percentages, so that they fit any width without scaling text."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise
from math import inf

from waypost.operations.metrics.measures import Amount

_MOST_LABELS = 5
# Of the room that a column has.
_FILLED = 0.72
_TOPS = (2, 4, 6, 8, 10, 12, 16, 20, 24, 30, 40, 50, 60, 80, 100)
_UNITS = (("day", 86_400), ("hour", 3_600), ("minute", 60))


@dataclass(frozen=True)
class Count:
    """The number of one outcome, in a column or in all of them."""

    outcome: str
    number: int
    # Such as "12%".
    share: str
    # To what was counted.
    link: str


@dataclass(frozen=True)
class Block:
    count: Count
    y: float
    height: float


@dataclass(frozen=True)
class Column:
    label: str
    is_labelled: bool
    x: float
    middle: float
    width: float
    blocks: list[Block]
    counts: list[Count]


@dataclass(frozen=True)
class Columns:
    """Outcomes, stacked, over time."""

    totals: list[Count]
    columns: list[Column]
    # Each value on the axis, with its height.
    lines: list[tuple[str, int]]

    @property
    def total(self) -> int:
        return sum(each.number for each in self.totals)


@dataclass(frozen=True)
class Bar:
    label: str
    count: int
    width: float
    link: str = ""
    # What it says, if that is more than the count.
    value: str = ""
    note: str = ""
    # In place of the count, if the bar's length is something else.
    figure: str = ""


@dataclass(frozen=True)
class Spread:
    """How long things took."""

    half: str
    most: str
    bars: list[Bar]


def columns(
    amounts: Mapping[tuple[datetime, str], Amount],
    outcomes: Sequence[str],
    labels: Mapping[datetime, str],
    link: Callable[[str, datetime | None], str] = lambda outcome, start: "",
    *,
    as_shares: bool = False,
) -> Columns | None:
    """`link` is given an outcome and its column's start, or None for all the columns."""

    def counted(numbers: Mapping[str, int], start: datetime | None = None) -> list[Count]:
        whole = sum(numbers.values())
        return [
            Count(
                outcome, number, percentage(number, whole), link(outcome, start) if number else ""
            )
            for outcome, number in numbers.items()
        ]

    table = {
        start: {each: amounts.get((start, each), Amount()).count for each in outcomes}
        for start in labels
    }
    tallest = max(sum(counts.values()) for counts in table.values())
    if not tallest:
        return None
    top, room = _round_up(tallest), 100 / len(labels)
    stride = -(-len(labels) // _MOST_LABELS)
    counts_at = {start: counted(numbers, start) for start, numbers in table.items()}
    drawn = [
        Column(
            labels[start],
            is_labelled=(len(labels) - 1 - number) % stride == 0,
            x=(number + (1 - _FILLED) / 2) * room,
            middle=(number + 0.5) * room,
            width=_FILLED * room,
            blocks=_stack(counts, sum(table[start].values()) if as_shares else top),
            counts=counts,
        )
        for number, (start, counts) in enumerate(counts_at.items())
    ]
    totals = {each: sum(counts[each] for counts in table.values()) for each in outcomes}
    axis = ("0%", "50%", "100%") if as_shares else ("0", f"{top // 2:,}", f"{top:,}")
    return Columns(counted(totals), drawn, list(zip(axis, (100, 50, 0), strict=True)))


def percentage(part: int, whole: int) -> str:
    """Never rounded to none or to all: one disagreement in a thousand is not 0%."""
    share = 100 * part / whole if whole else 0
    if 0 < share < 1:
        return f"{share:.1f}%" if share >= 0.1 else "<0.1%"
    if 99 < share < 100:
        return f"{share:.1f}%" if share <= 99.9 else ">99.9%"
    return f"{share:.0f}%"


def _stack(counts: Sequence[Count], top: int) -> list[Block]:
    blocks, y = [], 100.0
    for count in counts:
        if count.number:
            height = 100 * count.number / top
            y -= height
            blocks.append(Block(count, y, height))
    return blocks


def _round_up(number: int) -> int:
    """To a round number whose half is whole."""
    unit = int(10 ** max(0, len(str(number)) - 2))
    return next(step * unit for step in _TOPS if step * unit >= number)


def spread(amount: Amount, bounds: Sequence[float]) -> Spread | None:
    if not amount.count:
        return None
    longest = max(amount.buckets.values())
    names = {
        bounds[0]: f"Up to {_exactly(bounds[0])}",
        **{upper: _between(lower, upper) for lower, upper in pairwise(bounds)},
        inf: f"Over {_exactly(bounds[-1])}",
    }
    bars = [
        Bar(name, amount.buckets[bound], 100 * amount.buckets[bound] / longest)
        for bound, name in names.items()
        if min(amount.buckets) <= bound <= max(amount.buckets)
    ]
    return Spread(at_most(amount, 0.5, bounds), at_most(amount, 0.9, bounds), bars)


def at_most(amount: Amount, share: float, bounds: Sequence[float]) -> str:
    """How long this share of them took, as closely as the buckets tell."""
    bound = amount.bound_of(share)
    return f"over {_exactly(bounds[-1])}" if bound == inf else f"up to {_exactly(bound)}"


def _between(lower: float, upper: float) -> str:
    start, end = _exactly(lower), _exactly(upper)
    number, unit = start.split()
    return f"{number if unit.removesuffix('s') in end else start} to {end}"


def _exactly(seconds: float) -> str:
    unit, size = next((each for each in _UNITS if seconds >= each[1]), ("second", 1))
    return f"{seconds / size:g} {unit}{'s' * (seconds != size)}"
