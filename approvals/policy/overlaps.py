"""Whether one rule takes every draft that another would, told from their tests alone."""

from decimal import Decimal
from typing import Any

from approvals.documents import fold
from approvals.jsonvalues import identity, type_of
from approvals.policy.conditions import LOWER_BOUNDS, UPPER_BOUNDS, Condition, exact
from approvals.policy.rules import Rule


def covers(wider: Rule, rule: Rule) -> bool:
    """Whether no draft that meets the rule can get past the wider one. In doubt, False."""
    return all(
        _follows(test, [each for each in rule.when if each.path == test.path])
        for test in wider.when
    )


def _follows(test: Condition, known: list[Condition]) -> bool:
    """Whether a value that passes all the `known` conditions must pass this one."""
    if listed := next((each.one_of for each in known if each.one_of), None):
        alone = test.model_copy(update={"path": "/data"})
        drafts = [{"data": value} for value in listed]
        return all(alone.holds(draft) and not alone.doubt(draft) for draft in drafts)
    if test.one_of or not known:
        return False
    refused = {identity(fold(value)) for each in known for value in each.options}

    def is_ruled_out(value: Any) -> bool:
        if type_of(value) == "number" and not all(each.is_within(exact(value)) for each in known):
            return True
        return identity(fold(value)) in refused

    return all(map(is_ruled_out, test.options)) and all(
        any(_is_as_tight(each, *bound) for each in known) for bound in test.bounds.items()
    )


def _is_as_tight(condition: Condition, name: str, bound: Decimal) -> bool:
    side = LOWER_BOUNDS if name in LOWER_BOUNDS else UPPER_BOUNDS
    return any(
        side[name](own, bound) or (own == bound and own_name in ("above", "below"))
        for own_name, own in condition.bounds.items()
        if own_name in side
    )
