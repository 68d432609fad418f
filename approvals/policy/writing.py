"""A policy as YAML, for someone to edit."""

from collections.abc import Iterable
from contextlib import suppress
from io import StringIO
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.nodes import ScalarNode
from ruamel.yaml.representer import RoundTripRepresenter

from approvals.policy.definition import DURATIONS, Policy
from approvals.policy.files import read_policy
from approvals.policy.rules import Rule
from approvals.policy.slips import Miswritten

# Only where all time counts. Elsewhere, a calendar's reader would take days for working days.
_DAYS = ("d", 86_400)
_UNITS = (("h", 3600), ("m", 60))


def text_of(policy: Policy, written: str = "") -> str:
    """What its author wrote, if that still means this policy."""
    with suppress(Miswritten):
        if read_policy(written) == policy:
            return written
    rules = policy.model_dump(mode="json", exclude_defaults=True)
    # Defaults, but the ones that a reader looks for.
    rules |= policy.model_dump(mode="json", include={"deadline", "on_deadline"})
    levels = [level for stage in rules["stages"] for level in stage.get("escalation", ())]
    for part in (rules, *levels):
        for name in part.keys() & DURATIONS:
            part[name] = _duration(part[name])
    for name in rules.keys() & {"valid_for", "claim_for"}:
        rules[name] = _duration(rules[name], (_DAYS, *_UNITS))
    if policy.rules:
        rules["rules"] = [fields_of(rule) for rule in policy.rules]
    return as_yaml(rules)


def fields_of(rule: Rule) -> dict[str, Any]:
    fields = rule.model_dump(mode="json", exclude_defaults=True)
    for budget in fields.get("budgets", ()):
        budget["per"] = _duration(budget["per"], (_DAYS, *_UNITS))
    return fields


def as_yaml(value: Any) -> str:
    yaml, text = YAML(), StringIO()
    yaml.Representer = _Escaping
    yaml.default_flow_style, yaml.width = None, 1000
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.dump(value, text)
    return text.getvalue()


def _duration(seconds: float, units: Iterable[tuple[str, int]] = _UNITS) -> str:
    whole = (f"{int(seconds // length)}{unit}" for unit, length in units if not seconds % length)
    return next(whole, f"{seconds}s")


class _Escaping(RoundTripRepresenter):
    def text(self, value: str) -> ScalarNode:
        # Left to choose, the library writes U+0085 so that it is read back as a space, and `? a`
        # so that it is read back as an object.
        is_ordinary = value.isprintable() and (value[:1].isalnum() or value.startswith("/"))
        return self.represent_scalar("tag:yaml.org,2002:str", value, None if is_ordinary else '"')


_Escaping.add_representer(str, _Escaping.text)
