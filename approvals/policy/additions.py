"""Adding a rule to a policy as it was typed. Every character that was there stays."""

import json
from contextlib import suppress
from textwrap import dedent, indent
from typing import Any

from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from approvals.policy import yamltext
from approvals.policy.files import read_policy
from approvals.policy.rules import Rule
from approvals.policy.slips import Miswritten
from approvals.policy.writing import as_yaml, fields_of
from approvals.policy.written import field_name


def entry_of(rule: Rule) -> str:
    """As an entry of the list `rules`."""
    return dedent(as_yaml([fields_of(rule)]))


def with_rule(text: str, rule: Rule) -> str | None:
    """With the rule after all others. None if that would not be valid, or would mean more."""
    with suppress(Miswritten):
        before = read_policy(text)
        added = _spliced(text if text.endswith("\n") else f"{text}\n", rule)
        if read_policy(added) == before.model_copy(update={"rules": (*before.rules, rule)}):
            return added
    return None


def _spliced(text: str, rule: Rule) -> str:
    root = yamltext.outline(text)
    entry, in_line = entry_of(rule), json.dumps(fields_of(rule))
    named = ((name, value) for name, value in root.value if field_name(name.value) == "rules")
    name, rules = next(named, (None, None))
    if name is None or rules is None:
        if root.flow_style:
            return _insert(text, _end_of(root.value[-1][1]), f', "rules": [{in_line}]')
        return _below(text, root, f"rules:\n{indent(entry, '  ')}", root.start_mark.column)
    if isinstance(rules, SequenceNode) and rules.value:
        if rules.flow_style:
            return _insert(text, _end_of(rules.value[-1]), f", {in_line}")
        return _below(text, rules, entry, rules.start_mark.column)
    if isinstance(rules, SequenceNode):
        return _insert(text, rules.start_mark.index + 1, in_line)
    if isinstance(rules, MappingNode):
        return _as_first_of_two(text, rules, entry, in_line)
    return _below(text, name, entry, name.start_mark.column + 2)


def _as_first_of_two(text: str, lone: MappingNode, entry: str, in_line: str) -> str:
    """A lone rule may be written without the list around it."""
    start, end = lone.start_mark.index, _end_of(lone)
    if lone.flow_style:
        return f"{text[:start]}[{text[start:end]}, {in_line}]{text[end:]}"
    text = _below(text, lone, entry, lone.start_mark.column)
    return f"{text[:start]}- {indent(text[start:end], '  ').lstrip()}{text[end:]}"


def _below(text: str, node: Node, lines: str, margin: int) -> str:
    return _insert(text, text.index("\n", _end_of(node) - 1) + 1, indent(lines, " " * margin))


def _insert(text: str, place: int, more: str) -> str:
    return text[:place] + more + text[place:]


def _end_of(node: Any) -> int:
    """A block's own end is after the comments that follow it, which may be about the next field."""
    while not (isinstance(node, ScalarNode) or node.flow_style):
        if not isinstance(node, MappingNode):
            node = node.value[-1]
        else:
            name, value = node.value[-1]
            node = name if value.value == "" and not value.style else value
    return int(node.end_mark.index)
