"""YAML or JSON as values that remember their lines.

A value is a number only where JSON would say so, and otherwise the text that was typed. So `007`,
`1:30` and `2030-12-24` stay as they are, and under YAML 1.2 `NO` stays Norway.
"""

import re
from dataclasses import dataclass
from itertools import chain
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedBase
from ruamel.yaml.composer import Composer
from ruamel.yaml.constructor import ConstructorError, RoundTripConstructor, SafeConstructor
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.events import AliasEvent
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode
from ruamel.yaml.reader import ReaderError
from ruamel.yaml.scanner import Scanner

from approvals import jsontext
from approvals.policy.slips import Miswritten, Slip, lines_of, locate

LONGEST = 500_000
MOST_VALUES = 50_000
_TOO_DEEP = f"This is too deeply nested: {jsontext.MAX_DEPTH} levels at most"
_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,39})(\.[0-9]{1,40})?([eE][-+]?[0-9]{1,3})?")
_MAYBE_THOUSANDS = re.compile(r"-?[1-9][0-9]{0,2}\.[0-9][0-9]0")


@dataclass(frozen=True)
class Written:
    value: Any
    # For a field, the line of its name.
    line: int

    @property
    def parts(self) -> list[tuple[str, "Written"]]:
        """An object's fields, or a list's entries by number."""
        value: Any = self.value
        if not isinstance(value, CommentedBase):
            return []
        # A field that came by `<<` has no line here.
        lines = {key: place[0] + 1 for key, place in (value.lc.data or {}).items()}
        entries = self.value.items() if isinstance(value, dict) else enumerate(self.value)
        return [(str(key), Written(part, lines.get(key, self.line))) for key, part in entries]

    def line_at(self, pointer: str) -> int:
        """The line of what the pointer names, or of the nearest thing around it."""
        here = self
        for step in pointer.split("/")[1:]:
            wanted = _loosely(step.replace("~1", "/").replace("~0", "~"))
            # A step finds nothing for a missing field, and for a lone entry that stands for a list.
            here = next((part for name, part in here.parts if _loosely(name) == wanted), here)
        return here.line


def _loosely(name: str) -> list[str]:
    return re.split(r"[\s_-]+", name.strip().lower())


def read(text: str) -> list[Written]:
    """Each document in the text that is not empty."""
    if len(text) > LONGEST:
        raise Miswritten([Slip(1, f"Must be at most {LONGEST:,} characters long.")], "")
    yaml = YAML(pure=True)
    yaml.Scanner, yaml.Composer, yaml.Constructor = _Shallow, _Measuring, _AsTyped
    try:
        values = [value for value in yaml.load_all(text) if value is not None]
    except MarkedYAMLError as error:
        raise Miswritten([locate(error, text)], text) from None
    except ReaderError as error:
        line = len(lines_of(text[: error.position]))
        detail = f"Remove the control character U+{error.character:04X}."
        raise Miswritten([Slip(line, detail)], text) from None
    except Exception as error:
        # The parser has no one error for an unknown version or a wrong escape.
        raise Miswritten([Slip(1, f"This is not YAML or JSON: {error}")], text) from None
    return [Written(each, each.lc.line + 1 if hasattr(each, "lc") else 1) for each in values]


def outline(text: str) -> MappingNode:
    """Where each value begins and ends, in a text that `read` has taken as one document."""
    yaml = YAML(pure=True)
    yaml.Scanner = _Shallow
    return next(node for node in yaml.compose_all(text) if isinstance(node, MappingNode))


class _Shallow(Scanner):
    """Not the round-trip scanner, which keeps comments in time quadratic in their length."""

    def fetch_flow_collection_start(self, *args: Any, **kwargs: Any) -> None:
        # At every token the scanner looks at each open bracket, long before the parser sees one.
        if self.flow_level > jsontext.MAX_DEPTH:
            raise ConstructorError(problem=_TOO_DEEP, problem_mark=self.reader.get_mark())
        super().fetch_flow_collection_start(*args, **kwargs)


class _Measuring(Composer):
    """Stops where the text passes a limit, since reading on to its end could take many seconds."""

    _values = _characters = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        event = self.parser.peek_event()
        self._count(getattr(event, "value", ""), self.depth, event.start_mark)
        node = super().compose_node(parent, index)
        if isinstance(event, AliasEvent):
            self._count_again(node, self.depth, event.start_mark)
        return node

    def _count_again(self, node: Node, depth: int, mark: Any) -> None:
        """With aliases, a short text can stand for a vast one."""
        # A list or an object that is still open has no end yet.
        if node.end_mark is None:
            raise ConstructorError(problem="An alias may not contain itself", problem_mark=mark)
        if isinstance(node, ScalarNode):
            self._count(node.value, depth, mark, values=0)
            return
        for part in chain(*node.value) if isinstance(node, MappingNode) else node.value:
            self._count("", depth + 1, mark)
            self._count_again(part, depth + 1, mark)

    def _count(self, text: str, depth: int, mark: Any, values: int = 1) -> None:
        self._values += values
        self._characters += len(text)
        if depth > jsontext.MAX_DEPTH:
            raise ConstructorError(problem=_TOO_DEEP, problem_mark=mark)
        if self._values > MOST_VALUES or self._characters > LONGEST:
            problem = f"This is too large: {MOST_VALUES:,} names and values and {LONGEST:,} "
            problem += "characters at most, with any aliases filled in"
            raise ConstructorError(problem=problem, problem_mark=mark)


class _AsTyped(RoundTripConstructor):
    def construct_mapping(self, node: Any, *args: Any, **kwargs: Any) -> Any:
        for name, _ in node.value:
            # YAML reads {{ total }} as an object whose name is another object. JSON has none such.
            if not isinstance(name, ScalarNode):
                problem = "A name must be text. A value such as {{ total }} needs quotes"
                raise ConstructorError(problem=problem, problem_mark=name.start_mark)
        return super().construct_mapping(node, *args, **kwargs)

    def text(self, node: Node) -> str:
        # JSON escapes an emoji as two halves, which YAML leaves apart.
        return str(self.construct_scalar(node)).encode("utf-16", "surrogatepass").decode("utf-16")

    def number_or_text(self, node: Node) -> Any:
        typed = self.text(node)
        if _MAYBE_THOUSANDS.fullmatch(typed):
            whole, small = typed.replace(".", ""), typed.rstrip("0").rstrip(".")
            problem = f"{typed} could be read in two ways. Write {whole} or {small}"
            raise ConstructorError(problem=problem, problem_mark=node.start_mark)
        return jsontext.loads(typed) if _NUMBER.fullmatch(typed) else typed


for _kind, _construct in {
    "str": _AsTyped.text,
    "timestamp": _AsTyped.text,
    "int": _AsTyped.number_or_text,
    "float": _AsTyped.number_or_text,
    "bool": SafeConstructor.construct_yaml_bool,
    **dict.fromkeys(("binary", "set", "omap", "pairs"), SafeConstructor.construct_undefined),
}.items():
    _AsTyped.add_constructor(f"tag:yaml.org,2002:{_kind}", _construct)
_AsTyped.add_constructor(None, SafeConstructor.construct_undefined)
