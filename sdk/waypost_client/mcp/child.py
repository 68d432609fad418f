"""A server that the gateway starts, and speaks to over its stdin and stdout."""

import asyncio
import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from shutil import which
from typing import Any

from waypost_client.mcp import credentials, pipes
from waypost_client.mcp.jsonrpc import LONGEST_MESSAGE, Message, NoAnswer

_SECONDS_TO_END = 1
# Its stdin ends when the gateway does, even by SIGKILL. It then ends the server's process group.
_WATCHDOG = 'read _; kill -s TERM -- "-$0" && sleep 1 && kill -s KILL -- "-$0"'
# Some readers end a line at these. JSON has them only in text, where the escape means the same.
_LINE_ENDS = {each.encode(): f"\\u{ord(each):04x}".encode() for each in "\x85\u2028\u2029"}


class Child:
    def __init__(self, command: Sequence[str], take: pipes.Taker) -> None:
        """Raises `NoAnswer` if it cannot start."""
        try:
            self._process = subprocess.Popen(
                # Windows finds `npx.cmd` only by its whole name.
                [which(command[0]) or command[0], *command[1:]],
                bufsize=pipes.BUFFER,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=credentials.environment_for_server(),
                start_new_session=True,
            )
        except OSError as error:
            why = f"The MCP server {command[0]!r} could not be started: {error.strerror}."
            raise NoAnswer(why) from None
        self._watchdog = _watchdog(self._process.pid)
        assert self._process.stdin
        assert self._process.stdout
        self._stdin, self._unread = pipes.Writer(self._process.stdin), 0
        self._exit = pipes.in_thread(self._process.wait)
        output_end = pipes.read_lines(self._process.stdout, take)
        self._ends: list[asyncio.Future[Any]] = [self._exit, output_end]

    async def send(self, message: Message) -> None:
        line = message.raw
        if not line.isascii():
            for character, escape in _LINE_ENDS.items():
                line = line.replace(character, escape)
        if self._unread > LONGEST_MESSAGE:
            raise NoAnswer("The MCP server has stopped reading its input.")
        self._unread += len(line)
        try:
            await self._stdin.write(line)
        except OSError:
            await asyncio.wait([self._exit], timeout=_SECONDS_TO_END)
            raise self._cause() from None
        finally:
            self._unread -= len(line)

    async def ended(self) -> NoAnswer:
        """Neither sign is enough alone: a process that it started may keep its stdout open."""
        await asyncio.wait(self._ends, return_when=asyncio.FIRST_COMPLETED)
        await asyncio.wait(self._ends, timeout=_SECONDS_TO_END)
        return self._cause()

    async def finish(self) -> None:
        """Lets it answer what it has been sent."""
        self._stdin.close()
        await self.ended()

    async def close(self) -> None:
        if sys.platform == "win32":
            whole_tree = ["taskkill", "/T", "/F", "/PID", str(self._process.pid)]
            subprocess.run(whole_tree, capture_output=True, check=False)
            return
        for number in (signal.SIGTERM, signal.SIGKILL):
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, number)
            await asyncio.wait(self._ends, timeout=_SECONDS_TO_END)
        if self._watchdog:
            self._watchdog.kill()
            self._watchdog.wait()

    def _cause(self) -> NoAnswer:
        status = self._process.returncode
        if status is None:
            return NoAnswer("The MCP server has closed its input or its output.")
        how = f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
        return NoAnswer(f"The MCP server {how}.")


def _watchdog(group: int) -> subprocess.Popen[bytes] | None:
    if not os.access("/bin/sh", os.X_OK):
        return None
    return subprocess.Popen(
        ["/bin/sh", "-c", _WATCHDOG, str(group)],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env={"PATH": os.defpath},
        start_new_session=True,
    )
