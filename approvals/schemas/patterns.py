"""A schema's regular expressions, with ECMAScript's meaning, in bounded time and memory.

QuickJS reads them, as data and never as code. It backtracks, so it is stopped when its time is up.
Pydantic's Rust engine needs only linear time, but has no look-around. It answers where QuickJS gave
up, and reads what only Pydantic's users write, such as `(?i)`.
"""

import json
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cached_property, lru_cache
from typing import Any

import quickjs
from pydantic_core import SchemaError, SchemaValidator, core_schema

# An ordinary match takes a few microseconds.
_CPU_SECONDS = 0.5
_MOST_MEMORY = 32 * 1024 * 1024
# Its arguments come as JSON, because the binding would end a text at its first NUL.
_TEST = """
const compiled = new Map();
(pattern, flags, text) => {
  const key = flags + pattern;
  if (!compiled.has(key)) compiled.set(key, new RegExp(JSON.parse(pattern), flags));
  return compiled.get(key).test(JSON.parse(text));
}
"""
_ESCAPE = re.compile(r"\\(.)", re.DOTALL)
# Without the flag `u`, ECMAScript takes these for plain letters, which their author did not mean.
_FOREIGN_ESCAPES = {*"AZzpP"}
# In JSON Schema these mean ASCII only.
_CLASSES = {"d": "[[:digit:]]", "D": "[[:^digit:]]", "w": "[[:word:]]", "W": "[[:^word:]]"}


class TooSlow(Exception):
    """Whether the text matches is not known."""


class _Engine:
    """QuickJS, for one thread and one allowance of time."""

    def __init__(self, seconds: float) -> None:
        self._allowed = self._seconds = seconds

    @cached_property
    def _context(self) -> Any:
        context = quickjs.Context()
        context.set_memory_limit(_MOST_MEMORY)
        return context

    @cached_property
    def _test(self) -> Any:
        return self._context.eval(_TEST)

    def test(self, pattern: str, flags: str, text: str) -> bool:
        """Raises `SyntaxError` or `TooSlow`."""
        if self._seconds <= 0:
            raise TooSlow
        started = time.thread_time()
        self._context.set_time_limit(self._allowed)
        try:
            return bool(self._test(json.dumps(pattern), flags, json.dumps(text)))
        except quickjs.JSException as error:
            raise (SyntaxError if str(error).startswith("SyntaxError") else TooSlow) from None
        finally:
            self._seconds -= time.thread_time() - started


_engine: ContextVar[_Engine | None] = ContextVar("engine", default=None)


@contextmanager
def one_allowance(seconds: float | None = None) -> Iterator[_Engine]:
    """The matches inside share their time, so that many values cannot multiply it.

    With `seconds` they have that long, apart from any allowance around them.
    """
    engine = _Engine(seconds) if seconds else _engine.get() or _Engine(_CPU_SECONDS)
    token = _engine.set(engine)
    try:
        yield engine
    finally:
        _engine.reset(token)


def is_usable(pattern: str) -> bool:
    try:
        matches(pattern, "")
    except TooSlow:
        return False
    return True


def matches(pattern: str, text: str) -> bool:
    """Raises `TooSlow`, also for a pattern that no engine can read."""
    pattern = _ESCAPE.sub(_without_needless_escape, pattern)
    with one_allowance() as engine:
        try:
            return engine.test(pattern, "u", text)
        except (SyntaxError, TooSlow) as error:
            if linear := _linear(pattern):
                return linear.isinstance_python(text)
            if isinstance(error, TooSlow) or _FOREIGN_ESCAPES & {*_ESCAPE.findall(pattern)}:
                raise TooSlow from None
        try:
            # The older, looser syntax, as in `[\w-.]` or a lone `{`.
            return engine.test(pattern, "", text)
        except SyntaxError:
            raise TooSlow from None


def _without_needless_escape(escape: re.Match[str]) -> str:
    """Zod 3 escapes every sign. The flag `u` refuses that, and to Rust `\\<` starts a word."""
    sign = escape[1]
    if not sign.isascii():
        return sign
    return escape[0] if sign.isalnum() else f"\\x{ord(sign):02x}"


@lru_cache(maxsize=64)
def _linear(pattern: str) -> SchemaValidator | None:
    pattern = _ESCAPE.sub(lambda escape: _CLASSES.get(escape[1], escape[0]), pattern)
    try:
        return SchemaValidator(core_schema.str_schema(pattern=pattern, regex_engine="rust-regex"))
    except SchemaError:
        return None
