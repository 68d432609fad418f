"""Adding to the stored counts, and reading them."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from django.db.models import QuerySet

from runs.models import Bookmark, Tally
from waypost.operations.metrics.measures import MEASURES, REVIVED, Amount, Measure, Observation

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class Span:
    code: str
    length: timedelta
    # How many of its latest periods are kept.
    kept: int

    def start_of(self, moment: datetime) -> datetime:
        return moment - (moment - _EPOCH) % self.length

    def latest(self, count: int, now: datetime) -> list[datetime]:
        return [self.start_of(now) - back * self.length for back in reversed(range(count))]


HOUR = Span("hour", timedelta(hours=1), kept=24)
DAY = Span("day", timedelta(days=1), kept=30)
EVER = Span("ever", timedelta.max, kept=1)


class Key(NamedTuple):
    span: str
    start: datetime
    measure: str
    subject: str
    detail: str


class Counts:
    """Tallies that have been read, by measure."""

    def __init__(self, tallies: QuerySet[Tally]) -> None:
        self._by_measure: dict[str, list[tuple[Key, Amount]]] = defaultdict(list)
        for key, amount in _read(tallies).items():
            self._by_measure[key.measure].append((key, amount))

    def subtract(self, part: Measure, whole: Measure) -> None:
        parts = {
            key._replace(measure=whole.code): each for key, each in self._by_measure[part.code]
        }
        for key, amount in self._by_measure[whole.code]:
            amount -= parts.get(key, Amount())
        self._by_measure[whole.code] = [
            each for each in self._by_measure[whole.code] if each[1].count
        ]

    def total(self, measure: Measure) -> Amount:
        return self.by(measure)[()]

    def by(self, measure: Measure, *parts: str) -> defaultdict[tuple[Any, ...], Amount]:
        """Sums for each value of these parts of the key."""
        sums: defaultdict[tuple[Any, ...], Amount] = defaultdict(Amount)
        for key, amount in self._by_measure[measure.code]:
            sums[tuple(getattr(key, part) for part in parts)] += amount
        return sums


def since(span: Span, start: datetime) -> Counts:
    """Without the measures of Insights, which may have many more rows."""
    codes = [measure.code for measure in (*MEASURES, REVIVED)]
    return Counts(Tally.objects.filter(span=span.code, start__gte=start, measure__in=codes))


def ever() -> Counts:
    return since(EVER, _EPOCH)


def add(observations: Collection[Observation], now: datetime) -> None:
    """Only for the holder of the bookmark, inside its transaction."""
    measures = {seen.measure.code: seen.measure for seen in observations}
    if not (amounts := _in_each_span(observations, measures)):
        return
    touched = {f"{part}__in": {getattr(key, part) for key in amounts} for part in Key._fields[:4]}
    stored = _read(Tally.objects.filter(**touched))
    amounts = _within_limits(amounts, stored, measures)
    for key in amounts.keys() & stored.keys():
        amounts[key] += stored[key]
    Tally.objects.bulk_create(
        [_as_row(key, amount) for key, amount in amounts.items()],
        update_conflicts=True,
        unique_fields=Key._fields,
        update_fields=["count", "seconds", "buckets"],
    )
    for span in (HOUR, DAY):
        Tally.objects.filter(span=span.code, start__lt=span.latest(span.kept, now)[0]).delete()


def take_details_away(observations: Collection[Observation]) -> None:
    """In a transaction. What was counted under each one's detail is counted under none instead."""
    if not observations:
        return
    # Whoever adds has changed this row first.
    Bookmark.objects.select_for_update().first()
    measures = {seen.measure.code: seen.measure for seen in observations}
    for key, amount in _in_each_span(observations, measures).items():
        rest = key._replace(detail="")
        rows = Tally.objects.filter(**dict(zip(Key._fields[:4], key, strict=False)))
        rows = rows.filter(detail__in=[key.detail, ""])
        if key in (stored := _read(rows)):
            stored[key] -= amount
            amount += stored.get(rest, Amount())
            rows.delete()
            moved = {key: stored[key], rest: amount}
            Tally.objects.bulk_create(_as_row(*each) for each in moved.items() if each[1].count)


def _in_each_span(
    observations: Iterable[Observation], measures: Mapping[str, Measure]
) -> dict[Key, Amount]:
    hourly: dict[Key, Amount] = defaultdict(Amount)
    for seen in observations:
        hourly[Key(HOUR.code, HOUR.start_of(seen.at), seen.measure.code, *seen[2:4])].observe(seen)
    amounts: dict[Key, Amount] = defaultdict(Amount)
    for key, amount in hourly.items():
        for span in (HOUR, DAY, EVER) if measures[key.measure].metric else (HOUR, DAY):
            amounts[key._replace(span=span.code, start=span.start_of(key.start))] += amount
    return amounts


def _within_limits(
    amounts: Mapping[Key, Amount], stored: Collection[Key], measures: Mapping[str, Measure]
) -> dict[Key, Amount]:
    details = Counter(key._replace(detail="") for key in stored if key.detail)
    limited: dict[Key, Amount] = defaultdict(Amount)
    for key, amount in sorted(amounts.items(), key=lambda each: -each[1].count):
        rest, is_new = key._replace(detail=""), key not in stored
        details[rest] += is_new
        is_over = is_new and details[rest] > measures[key.measure].most_details
        limited[rest if is_over else key] += amount
    return limited


def _read(tallies: QuerySet[Tally]) -> dict[Key, Amount]:
    amounts = {}
    for *key, count, seconds, buckets in tallies.values_list(
        *Key._fields, "count", "seconds", "buckets"
    ):
        amount = amounts[Key(*key)] = Amount(count, seconds)
        amount.buckets.update({float(bound): each for bound, each in buckets.items()})
    return amounts


def _as_row(key: Key, amount: Amount) -> Tally:
    buckets = {str(float(bound)): count for bound, count in amount.buckets.items()}
    return Tally(**key._asdict(), count=amount.count, seconds=amount.seconds, buckets=buckets)
