"""`waypost-mcp`: its options, and its start and end."""

import asyncio
import logging
import math
import os
import re
import signal
import socket
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Sequence
from contextlib import suppress

import httpx

from waypost_client.errors import WaypostError
from waypost_client.mcp import credentials, headers, names, pipes
from waypost_client.mcp.approver import Approver
from waypost_client.mcp.gate import Gate, Settings
from waypost_client.mcp.remote import Remote
from waypost_client.mcp.stdio import Stdio
from waypost_client.tools.permits import VALID_FOR

# Under the minute after which many clients give up.
HOLD_SECONDS = 50

_USAGE = """\
waypost-mcp [OPTION]... -- COMMAND [ARG]...
       waypost-mcp [OPTION]... --url URL [--header 'NAME: VALUE']... [--listen PORT]"""
_ABOUT = """\
Put an MCP server behind approval. Each tool call waits until Waypost's rules or a person approve
it. It reads WAYPOST_URL and WAYPOST_TOKEN."""
# Waypost reads it. This only finds most mistakes at the start, and not at the first call.
_DURATION = re.compile(r"(?i)(\d+(\.\d+)?\s*(?!mo)[wdhms][a-z]*[\s,]*(and\s+)?)+|p[\d.wdthms]+")


def main(arguments: Sequence[str] | None = None) -> int:
    parser = _parser()
    options = _options(parser, list(sys.argv[1:] if arguments is None else arguments))
    logging.basicConfig(format="waypost-mcp: %(message)s")
    try:
        gate = Gate(_settings(options), Approver(options.hold))
        port = None if options.listen is None else _bind(options.listen)
    except (WaypostError, OSError) as error:
        parser.error(str(error))
    status = asyncio.run(_serve(gate, options, port))
    # A thread may be stuck on a pipe that nobody reads, and Python would wait for it.
    os._exit(status)


async def _serve(gate: Gate, options: Namespace, port: socket.socket | None) -> int:
    loop, stop = asyncio.get_running_loop(), asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        with suppress(NotImplementedError):
            loop.add_signal_handler(number, stop.set)
    server = options.command or Remote(options.url, dict(options.header))
    if port is None:
        stdin = os.fdopen(0, "rb", pipes.BUFFER, closefd=False)
        stdout = os.fdopen(1, "wb", closefd=False)
        return await Stdio(gate, stdout, stop).serve(stdin, server)
    # Most users never need uvicorn, and it takes a while to load.
    from waypost_client.mcp import listener

    address = f"http://127.0.0.1:{port.getsockname()[1]}/mcp"
    print(f"waypost-mcp: listening at {address}", file=sys.stderr)
    return await listener.serve(gate, server, port, stop)


def _bind(port: int) -> socket.socket:
    try:
        bound = socket.create_server(("127.0.0.1", port), backlog=2048)
    except OSError as error:
        raise WaypostError(f"cannot listen on port {port}: {error.strerror}") from None
    # Or each small response would wait 40 ms for the client to acknowledge its headers.
    bound.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return bound


def _settings(options: Namespace) -> Settings:
    if not (name := options.name):
        by_url = options.url and names.of_url(options.url, dict(options.header))
        name = by_url or names.of_command(options.command)
    return Settings(
        name=name,
        scope=options.scope or names.of_this_user(),
        passed=frozenset(options.passed),
        policy=options.policy,
        valid_for=options.valid_for,
        is_editable=options.editable,
    )


def _options(parser: ArgumentParser, arguments: list[str]) -> Namespace:
    end = arguments.index("--") if "--" in arguments else len(arguments)
    options, unknown = parser.parse_known_args(arguments[:end])
    options.command = arguments[end + 1 :]
    if unknown:
        parser.error(f"{unknown[0]!r} is not an option. The server's command goes after --")
    if bool(options.command) == bool(options.url):
        parser.error("give either the server's command after --, or its address as --url")
    if options.command and options.listen is not None:
        parser.error("--listen needs --url. A server on stdio serves one client, which starts it")
    if options.command and options.header:
        parser.error("--header needs --url")
    for_server = [*options.command, options.url or "", *dict(options.header).values()]
    if any(map(credentials.has_token, for_server)):
        parser.error("the server's command, URL or headers must not have Waypost's token")
    return options


def _parser() -> ArgumentParser:
    parser = ArgumentParser("waypost-mcp", _USAGE, _ABOUT, allow_abbrev=False)
    add = parser.add_argument
    add("--name", type=_text, help="The server's name, for reviewers and rules.")
    add("--policy", type=_text, help="The name of a policy.")
    add(
        "--pass",
        dest="passed",
        type=_text,
        action="append",
        default=[],
        metavar="TOOL",
        help="A tool that is neither held nor recorded. Repeat it for each.",
    )
    add(
        "--hold",
        type=_seconds,
        default=HOLD_SECONDS,
        metavar="SECONDS",
        help=f"How long a call waits before the model is told to call again ({HOLD_SECONDS}).",
    )
    add("--editable", action="store_true", help="Reviewers may edit the arguments.")
    add("--scope", type=_text, help="Whose calls these are (this user on this host).")
    add(
        "--valid-for",
        type=_duration,
        default=VALID_FOR,
        metavar="DURATION",
        help=f"How long after the decision a call may still run ({VALID_FOR}).",
    )
    add("--url", type=_url, help="The address of a server that speaks streamable HTTP.")
    add(
        "--header",
        type=_header,
        action="append",
        default=[],
        metavar="'NAME: VALUE'",
        help="Sent to --url. Repeat it for each.",
    )
    add("--listen", type=_port, metavar="PORT", help="Speak HTTP on 127.0.0.1, and not stdio.")
    return parser


def _text(text: str) -> str:
    if not text.strip():
        raise ArgumentTypeError("must not be blank")
    return text.strip()


def _seconds(text: str) -> float:
    with suppress(ValueError):
        if 0 <= (seconds := float(text.strip().lower().removesuffix("s"))) < math.inf:
            return seconds
    raise ArgumentTypeError(f"must be a number of seconds, not {text!r}")


def _duration(text: str) -> str | float:
    if re.search("[1-9]", text):
        with suppress(ArgumentTypeError):
            return text.strip() if _DURATION.fullmatch(text.strip()) else _seconds(text)
    raise ArgumentTypeError(f"must be a length of time, such as 90s, 30m or 4h, not {text!r}")


def _url(text: str) -> str:
    with suppress(httpx.InvalidURL):
        if (url := httpx.URL(text.strip())).scheme in ("http", "https") and url.host:
            return text.strip()
    raise ArgumentTypeError("must begin with http:// or https://, then the server's host")


def _header(text: str) -> tuple[str, str]:
    """The error never has the text, which is often a secret."""
    name, colon, value = (each.strip() for each in text.partition(":"))
    if not (colon and headers.TOKEN.fullmatch(name) and value.isascii() and value.isprintable()):
        raise ArgumentTypeError("must be 'NAME: VALUE', on one line and in ASCII")
    return name.lower(), value


def _port(text: str) -> int:
    if not (text.strip().isdecimal() and int(text) < 2**16):
        raise ArgumentTypeError(f"must be a port's number, not {text!r}. It binds to 127.0.0.1")
    return int(text)
