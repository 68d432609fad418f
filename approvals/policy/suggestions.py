"""The widest simple rule that people never contradicted: a range, a set of values, or both.

Among many fields and cut-offs, some range is always free of contradictions by chance. So a rule is
offered only if it is far wider than chance would make it.
"""

import re
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from itertools import accumulate, count, product
from math import ceil, comb
from typing import Any

from approvals.policy.columns import Columns, Label, columns_of
from approvals.policy.precedents import Outcome, Precedent
from approvals.policy.rules import MOST_BUDGETS, MOST_RULES, Budget, Rule, Then
from approvals.policy.rulings import judge

# The cases that must support the whole rule, and each value that it lists.
LEAST_SUPPORT, LEAST_FOR_A_VALUE = 50, 20
# With fewer than this, it may be only a lucky stretch of a region in which people rarely object.
_AMPLE_SUPPORT = 300
# The chance of finding so wide a rule, if people's objections had nothing to do with the drafts.
_LIKELIEST_FLUKE = 0.001
# Where people hardly ever object there is no pattern to prove, and this many cases suffice.
_FEW_OBJECTIONS, _LEAST_UNOPPOSED = 2, 100
# A bound is one that this many approved cases reach, or this share of them if that is more.
_LEAST_AT_A_BOUND, _SHARE_AT_A_BOUND = 3, 0.01
# A further test, or a bound on something other than the amount, must cover this much more.
_WORTH_IT = 1.1
_MOST_VALUES, _MOST_UNITS, _STRETCHES_OF_A_VALUE = 12, 3, 3
_SAFEGUARDS = {"sample": "10%", "pause_after": 2}
_DAY = timedelta(days=1)
_PLAIN_NAME = re.compile(r"\w([\w.:/@ -]{0,126}\w)?")


@dataclass(frozen=True)
class Suggestion:
    rule: Rule
    # The cases that it would have approved, as people did.
    support: int
    # Of all that the policy's own rules leave, those that people did not simply approve.
    objections: int


@dataclass(frozen=True)
class _Point:
    """One precedent, as one search sees it. What it does not test is the same for all."""

    number: Decimal
    label: Label
    is_objection: bool


@dataclass(frozen=True)
class _Candidate:
    low: Decimal
    high: Decimal
    values: tuple[Label, ...]
    support: int
    # How many sets of values its search could choose from.
    sets: int


def suggest(rules: Sequence[Rule], precedents: Sequence[Precedent]) -> Suggestion | None:
    """A rule to follow `rules`. The precedents are in the order of their registration."""
    left = [each for each in precedents if _is_evidence(rules, each)]
    if len(left) < LEAST_SUPPORT or len(rules) == MOST_RULES:
        return None
    columns, objections = columns_of(left), [each.outcome is not Outcome.APPROVED for each in left]
    if not (when := _widest(columns, objections)):
        return None
    fields = {"name": _free_name(rules), "when": when, "then": "approve", **_SAFEGUARDS}
    if not (when := _for_known_tools(Rule.parse(fields), when, left)):
        return None
    fields["when"] = when
    # The search has only proposed it. What counts is what registration would do.
    approved = _approved_by(Rule.parse(fields), left)
    if len(approved) < LEAST_SUPPORT or any(objections[place] for place in approved):
        return None
    budgets = [*_budgets(left, approved, columns), *_shares(rules)][:MOST_BUDGETS]
    rule = Rule.parse({**fields, "budgets": budgets})
    return Suggestion(rule, len(approved), sum(objections))


def _approved_by(rule: Rule, precedents: Sequence[Precedent]) -> list[int]:
    return [place for place, each in enumerate(precedents) if judge([rule], each.case()).decides]


def _for_known_tools(
    rule: Rule, when: list[dict[str, Any]], precedents: Sequence[Precedent]
) -> list[dict[str, Any]]:
    """The tests of a rule for tool calls, with its tools and servers listed. Or none.

    That people approved a server's reads, or `limit: 5`, says nothing of a tool they never saw.
    """
    approved = (precedents[place].case().draft or {} for place in _approved_by(rule, precedents))
    calls = [
        (data.get("server"), data["tool"])
        for draft in approved
        if isinstance(data := draft.get("data"), dict) and {"tool", "arguments"} <= data.keys()
    ]
    if not calls:
        return when
    servers = Counter(server for server, _ in calls if _is_plain(server))
    # One server, since two may mean different things by one tool's name.
    server = max(servers, key=servers.__getitem__, default=None)
    tools = Counter(tool for its, tool in calls if its == server and _is_plain(tool))
    known = [tool for tool, count in tools.most_common(_MOST_VALUES) if count >= LEAST_FOR_A_VALUE]
    listed = {"/data/server": [server] if server else [], "/data/tool": sorted(known)}
    tests = [{"path": path, "one_of": names} for path, names in listed.items() if names]
    return [*tests, *(each for each in when if each["path"] not in listed)] if known else []


def _is_plain(name: Any) -> bool:
    return isinstance(name, str) and bool(_PLAIN_NAME.fullmatch(name))


def _free_name(rules: Sequence[Rule]) -> str:
    names = (f"routine-{number}" if number > 1 else "routine" for number in count(1))
    return next(name for name in names if all(rule.name != name for rule in rules))


def _is_evidence(rules: Sequence[Rule], precedent: Precedent) -> bool:
    """No rule approves a revision or gives answers, but an objection to one is still a warning."""
    is_reserved = precedent.is_revision or precedent.needs_answers
    if is_reserved and precedent.outcome is Outcome.APPROVED:
        return False
    return not rules or judge(rules, precedent.case()).rule is None


def _widest(columns: Columns, objections: list[bool]) -> list[dict[str, Any]]:
    """Its tests, or none. A number means nothing without its unit, so each unit is apart."""
    unit_path, units = columns.unit or (None, [True] * len(objections))
    commonest = Counter(each for each in units if each is not None).most_common(_MOST_UNITS)
    # Where there is an amount, a set of values alone would let any amount through.
    number_paths: list[str | None] = [*columns.numbers] + [None] * (columns.amount is None)
    searches = list(product(commonest, number_paths, [None, *columns.labels]))
    best, widest = 0.0, list[dict[str, Any]]()
    for (unit, in_unit), number_path, label_path in searches:
        if not (number_path or label_path):
            continue
        numbers = columns.numbers[number_path] if number_path else [Decimal(0)] * len(units)
        labels = columns.labels[label_path] if label_path else [True] * len(units)
        points = [
            _Point(number, label, is_objection)
            for number, label, is_objection, its_unit in zip(
                numbers, labels, objections, units, strict=True
            )
            if its_unit == unit and number is not None and label is not None
        ]
        if not (found := _search(points)):
            continue
        tries = len(searches) * found.sets * (sum(objections) + 1 if number_path else 1)
        extras = bool(label_path) + (number_path != columns.amount if columns.amount else 0)
        score = found.support / _WORTH_IT**extras
        if score <= best or not _beats_chance(found.support, in_unit, objections, tries):
            continue
        # Without a bound there are no nearest cases, and one value among many may be lucky.
        is_slight = not number_path and found.support < objections.count(False) / 4
        if found.support >= _AMPLE_SUPPORT or (not is_slight and _stands_out(found, points, tries)):
            tests: dict[str | None, dict[str, Any]] = {
                number_path: {"at_least": found.low, "at_most": found.high},
                label_path: {"one_of": found.values},
                unit_path: {"one_of": [unit]},
            }
            best, widest = score, [{"path": path, **tests[path]} for path in tests if path]
    return widest


def _search(points: list[_Point]) -> _Candidate | None:
    """The range and the values that hold the most approvals and no objection."""
    by_value = defaultdict(list)
    for point in points:
        by_value[point.label].append(point)
    commonest = sorted(by_value.items(), key=lambda item: -len(item[1]))[:_MOST_VALUES]
    lines = {value: _Line(its) for value, its in commonest if len(its) >= LEAST_FOR_A_VALUE}
    stretches = [each for line in lines.values() for each in line.longest_stretches()]
    # The best range is where some of the stretches overlap.
    lows, highs = ({stretch[end] for stretch in stretches} for end in (0, 1))
    found = [
        _within(lines, low, high)
        for low, high in product(sorted(lows), sorted(highs))
        if low <= high
    ]
    best = max(found, key=lambda each: each.support, default=None)
    if not (best and best.support >= LEAST_SUPPORT):
        return None
    numbers = sorted(n for each in best.values for n in lines[each].between(best.low, best.high))
    reach = max(_LEAST_AT_A_BOUND, int(len(numbers) * _SHARE_AT_A_BOUND))
    low, high = (
        _writable(numbers[reach - 1], ROUND_CEILING),
        _writable(numbers[-reach], ROUND_FLOOR),
    )
    trimmed = _within(lines, low, high)
    return trimmed if trimmed.support >= LEAST_SUPPORT else None


class _Line:
    """The numbers of the precedents that have one value, in order."""

    def __init__(self, points: list[_Point]) -> None:
        self._approved = sorted(each.number for each in points if not each.is_objection)
        self._objected = sorted(each.number for each in points if each.is_objection)

    def between(self, low: Decimal, high: Decimal) -> list[Decimal]:
        return self._approved[bisect_left(self._approved, low) : bisect_right(self._approved, high)]

    def support(self, low: Decimal, high: Decimal) -> int:
        """None at all, if people objected there or approved too few."""
        if bisect_left(self._objected, low) < bisect_right(self._objected, high):
            return 0
        approved = bisect_right(self._approved, high) - bisect_left(self._approved, low)
        return approved if approved >= LEAST_FOR_A_VALUE else 0

    def longest_stretches(self) -> Iterator[tuple[Decimal, Decimal]]:
        """The ends of the longest runs of approvals between two objections."""
        approved = self._approved
        starts = [0, *(bisect_right(approved, each) for each in self._objected)]
        stops = [*(bisect_left(approved, each) for each in self._objected), len(approved)]
        runs = sorted(zip(starts, stops, strict=True), key=lambda run: run[0] - run[1])
        for start, stop in runs[:_STRETCHES_OF_A_VALUE]:
            if stop - start >= LEAST_FOR_A_VALUE:
                yield approved[start], approved[stop - 1]


def _within(lines: dict[Label, _Line], low: Decimal, high: Decimal) -> _Candidate:
    supports = {value: line.support(low, high) for value, line in lines.items()}
    values = sorted((value for value in supports if supports[value]), key=str)
    return _Candidate(low, high, tuple(values), sum(supports.values()), 2 ** len(lines) - 1)


def _writable(bound: Decimal, inwards: str) -> Decimal:
    """A policy keeps 15 digits of a number."""
    return Context(15, inwards).plus(bound.quantize(Decimal("1e-9"), inwards))


def _beats_chance(support: int, in_unit: int, objections: list[bool], tries: int) -> bool:
    cases, objected = len(objections), sum(objections)
    if not objected or (objected <= _FEW_OBJECTIONS and support >= 0.9 * in_unit):
        return support >= _LEAST_UNOPPOSED
    return _chance_of_no_objection(support, cases, objected) * tries <= _LIKELIEST_FLUKE


def _stands_out(found: _Candidate, points: list[_Point], tries: int) -> bool:
    """Whether it also beats chance beside the nearest cases that each of its tests leaves out."""
    below, above, unlisted = list[bool](), list[bool](), list[bool]()
    for point in sorted(points, key=lambda each: each.number):
        is_within = found.low <= point.number <= found.high
        if point.label not in found.values:
            unlisted += [point.is_objection] * is_within
        elif not is_within:
            (below if point.number < found.low else above).append(point.is_objection)
    sides = [below[-found.support :], above[: found.support], unlisted]
    return all(
        _chance_of_no_objection(found.support, found.support + len(side), sum(side)) * tries
        <= _LIKELIEST_FLUKE
        for side in sides
        if len(side) >= LEAST_FOR_A_VALUE
    )


def _chance_of_no_objection(drawn: int, cases: int, objections: int) -> float:
    """Among so many cases, if they are drawn blindly."""
    return comb(cases - objections, drawn) / comb(cases, drawn)


def _budgets(left: Sequence[Precedent], approved: list[int], columns: Columns) -> list[Any]:
    """A day may take what the busiest 24 hours took."""
    times = [left[place].registered_at for place in approved]
    budgets: list[Any] = [{"per": "1d", "count": _busiest_day(times, [Decimal(1)] * len(times))}]
    if columns.amount:
        column = columns.numbers[columns.amount]
        amounts = [amount for place in approved if (amount := column[place]) is not None]
        if len(amounts) == len(times) and (total := _busiest_day(times, amounts)):
            budgets.append({"per": "1d", "sum": columns.amount, "total": total})
    return budgets


def _shares(rules: Sequence[Rule]) -> list[Budget]:
    """A limit for each customer, say, must not end where the earlier rules do."""
    approving = [rule for rule in rules if rule.then is Then.APPROVE]
    return list(dict.fromkeys(each for rule in approving for each in rule.budgets if each.by))


def _busiest_day(times: list[datetime], amounts: list[Decimal]) -> int:
    """Rounded up to two digits."""
    totals = [Decimal(0), *accumulate(amounts)]
    most = max(totals[n + 1] - totals[bisect_right(times, at - _DAY)] for n, at in enumerate(times))
    return ceil(Context(2, ROUND_CEILING).plus(most))
