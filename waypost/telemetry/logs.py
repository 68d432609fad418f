"""One shape for every line, whether Waypost, a step or a library writes it."""

import json
import logging
import sys
from collections.abc import Callable, Collection, Mapping
from datetime import UTC, datetime
from functools import partial
from itertools import filterfalse
from typing import Any

from approvals import clock
from approvals.telemetry import subjects
from waypost.telemetry import withholding

EventDict = dict[str, Any]

_PACKAGES = ("waypost", "approvals", "runs")
_CLOUD = "logging.googleapis.com/"
# Whatever else a record has was given as `extra`.
_STANDARD = {*vars(logging.makeLogRecord({})), "message", "asctime"}
_encoder = json.JSONEncoder(default=repr, skipkeys=True, separators=(",", ":"))


def configuration(level: str, format: str, flows: Collection[str], project: str) -> dict[str, Any]:
    """Django's LOGGING. The level is for Waypost and the flows, and never turns a library up."""
    own = {*_PACKAGES, *(module.partition(".")[0] for module in flows)}
    render = partial(_as_json, project) if format == "json" else _as_text
    formatter = {"()": partial(_Line, own, render)}
    handler = {
        "class": "logging.StreamHandler",
        "level": level,
        "formatter": "line",
        "filters": [withholding.is_fit_to_write],
    }
    return {
        "version": 1,
        "disable_existing_loggers": False,
        "formatters": {"line": formatter},
        "handlers": {"stderr": handler},
        "root": {"handlers": ["stderr"], "level": "WARNING"},
        "loggers": {
            **{package: {"level": level} for package in own},
            "uvicorn.error": {"level": "INFO", "filters": [_is_news_from_uvicorn]},
            # A refusal is the caller's news, not the operator's.
            "django.request": {"level": "ERROR"},
            # Its advice names a setting that Waypost does not have. The 400 handler writes ours.
            "django.security.DisallowedHost": {"level": "CRITICAL"},
            # These two quote URLs, and a chat channel's is a secret.
            "apprise": {"propagate": False},
            "urllib3": {"level": "ERROR"},
        },
    }


def _is_news_from_uvicorn(record: logging.LogRecord) -> bool:
    """It reports that one of `--workers` has died among its notes on starting and stopping."""
    if str(record.msg).startswith("Child process") and record.levelno < logging.WARNING:
        record.levelno, record.levelname = logging.WARNING, "WARNING"
    return record.levelno >= logging.WARNING


def gather_other_sources(*, has_flows: bool = True) -> None:
    """Python's warnings, and steps that use structlog, would each write in a way of their own."""
    logging.captureWarnings(True)
    if not has_flows:
        return
    # Only now, because it takes megabytes.
    import structlog

    structlog.configure(
        processors=[structlog.stdlib.ProcessorFormatter.wrap_for_formatter],
        logger_factory=structlog.stdlib.LoggerFactory(),
        wrapper_class=structlog.stdlib.BoundLogger,
    )


class _Line(logging.Formatter):
    def __init__(self, own: Collection[str], render: Callable[[EventDict], str]) -> None:
        super().__init__()
        self._own, self._render = own, render

    def format(self, record: logging.LogRecord) -> str:
        return self._render(_gather(self._own, record))


def _gather(own: Collection[str], record: logging.LogRecord) -> EventDict:
    given: dict[str, Any] = {"event": "", "exc_info": record.exc_info}
    if is_from_structlog := isinstance(record.msg, dict) and hasattr(record, "_logger"):
        given = dict(record.msg)
    else:
        given["event"] = record.getMessage()
    message, error = str(given.pop("event", "")), _error_in(given.pop("exc_info", None))
    if is_from_structlog:
        extra = given
    elif record.name.partition(".")[0] in own:
        fields = vars(record)
        extra = {name: fields[name] for name in filterfalse(_STANDARD.__contains__, fields)}
    else:
        # Django's extras hold the whole request.
        extra, message = {}, withholding.message_of_library(record, message, error)
    subject = subjects.current()
    line = {
        "time": clock.stamp(datetime.fromtimestamp(record.created, UTC)),
        "severity": record.levelname,
        "logger": record.name,
        "message": message,
        **subject.fields,
        "trace_id": subject.trace and subject.trace_id,
        "span_id": subject.span_id,
        "stack_trace": error and withholding.stack_trace(error),
    }
    line |= {name: value for name, value in extra.items() if line.get(name) is None}
    return {name: value for name, value in line.items() if value is not None}


def _error_in(exc_info: Any) -> BaseException | None:
    if isinstance(exc_info, BaseException):
        return exc_info
    if isinstance(exc_info, tuple):
        return _error_in(exc_info[1] or False)
    return sys.exception() if exc_info else None


def _as_json(project: str, line: EventDict) -> str:
    if trace := line.pop("trace_id", None):
        line[f"{_CLOUD}trace"] = f"projects/{project}/traces/{trace}" if project else trace
    if span := line.pop("span_id", None):
        line[f"{_CLOUD}spanId"] = span
    return _encoder.encode(line)


def _as_text(line: Mapping[str, Any]) -> str:
    head = "{time} {severity} {logger}: {message}".format_map(line)
    apart = ("time", "severity", "logger", "message", "stack_trace", "trace_id", "span_id")
    fields = [f"{name}={_word(value)}" for name, value in line.items() if name not in apart]
    below = [f"    {each}" for each in str(line.get("stack_trace", "")).splitlines()]
    return "\n".join(map(_printable, [" ".join([head, *fields]), *below]))


def _word(value: Any) -> str:
    """Quoted if it could pass for further fields."""
    text = str(value)
    return repr(text) if not text or set(text) & set(" ='\"") else text


def _printable(text: str) -> str:
    """With line ends and a terminal's escapes spelled out, so that no text can forge a line."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)
