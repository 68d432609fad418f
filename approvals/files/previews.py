"""Makes what reviewers see of a file: images of its pages, or the beginning of its text.

Photos and PDFs come from strangers, so they are decoded in another process, `decoder`.
"""

import json
import os
import signal
import subprocess
import sys
import tempfile
from dataclasses import asdict, dataclass, field
from enum import Enum
from pathlib import Path
from typing import Any, Self

from approvals.files import kinds, texts
from approvals.work import cores

MAX_ROWS = 300
MAX_COLUMNS = 50
# At the lowest priority, a busy machine gives the decoder hardly any time. If it got less than this
# share of a core, running out of time says nothing about the file.
STARVED_SHARE = 0.1

# What Python needs in order to start and to find its libraries. The rest may hold secrets.
_PASSED_ON = ("HOME", "APPDATA", "SYSTEMROOT", "LD_LIBRARY_PATH", "PYTHONHOME", "PYTHONUSERBASE")


@dataclass(frozen=True)
class Limits:
    """For one photo or PDF."""

    pages: int = 20
    pixels: int = 50_000_000
    memory_bytes: int = 768 * 1024 * 1024
    output_bytes: int = 40 * 1024 * 1024
    cpu_seconds: int = 20
    seconds: float = 60
    niceness: int = 19


LIMITS = Limits()


class Problem(Enum):
    DAMAGED = "The file is damaged or incomplete."
    ENCRYPTED = "The file is encrypted, and needs a password to open."
    TOO_MANY_PIXELS = "The picture has too many pixels to show here."
    TOO_MUCH_MEMORY = "The file needs too much memory to show here."
    TOO_LARGE = "The preview would be too large to show here."
    TOO_SLOW = "Making the preview took too long."
    DAMAGED_OR_TOO_LARGE = "The file is damaged, or needs too much memory to show here."
    OTHER_TYPE = "Files of this type have no preview."


class NoPreview(Exception):
    """The file is at fault. This never leaves the decoder's process."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem


class DecoderFailed(Exception):
    """The machine is at fault, so another try may work."""


@dataclass(frozen=True)
class Preview:
    # The width and height of each image that was written.
    pages: list[tuple[int, int]] = field(default_factory=list)
    # The original's pages or frames. It is 0 if there is no image.
    page_count: int = 0
    text: str | None = None
    # All are equally long. Empty rows are left out.
    rows: list[list[str]] | None = None
    is_cut: bool = False
    encoding: str | None = None
    # Only if there is nothing to show.
    problem: str | None = None

    def as_json(self) -> dict[str, Any]:
        return asdict(self) | {"pages": [list(size) for size in self.pages]}

    @classmethod
    def stored(cls, value: dict[str, Any]) -> Self:
        pages = [(width, height) for width, height in value.get("pages", ())]
        fields: dict[str, Any] = {**value, "pages": pages}
        return cls(**fields)


def page_name(number: int) -> str:
    """Pages count from 1."""
    return f"{number}.webp"


def render(original: Path, type: str, folder: Path, limits: Limits = LIMITS) -> Preview:
    """Writes any images into `folder`. It raises only for a fault of the machine."""
    if not kinds.has_preview(type):
        return Preview(problem=Problem.OTHER_TYPE.value)
    if type in kinds.TEXTS:
        return _of_text(original, type)
    return _of_pictures(original, type, folder, limits)


def _of_text(original: Path, type: str) -> Preview:
    with original.open("rb") as content:
        head = texts.head_of(content)
    text = texts.text_of(head)
    if text is None:
        return Preview(problem=Problem.DAMAGED.value)
    rows = texts.rows_of(text.value, head.is_cut) if type == kinds.CSV else None
    if rows is None:
        return Preview(text=text.value, is_cut=head.is_cut, encoding=text.encoding)
    width = max(len(row) for row in rows[:MAX_ROWS])
    return Preview(
        rows=[(row + [""] * (width - len(row)))[:MAX_COLUMNS] for row in rows[:MAX_ROWS]],
        is_cut=head.is_cut or len(rows) > MAX_ROWS or width > MAX_COLUMNS,
        encoding=text.encoding,
    )


def _of_pictures(original: Path, type: str, folder: Path, limits: Limits) -> Preview:
    folder.mkdir(parents=True, exist_ok=True)
    facts, ending = _run_decoder(original, type, folder, limits)
    made = [fact for fact in facts if "size" in fact]
    # The decoder may have been ended while it wrote the next one.
    (folder / page_name(len(made) + 1)).unlink(missing_ok=True)
    if made:
        pages = [(width, height) for width, height in (fact["size"] for fact in made)]
        return Preview(pages=pages, page_count=made[0]["page_count"])
    problem = Problem[facts[0]["problem"]] if facts else ending or Problem.DAMAGED
    return Preview(problem=problem.value)


def _run_decoder(
    original: Path, type: str, folder: Path, limits: Limits
) -> tuple[list[dict[str, Any]], Problem | None]:
    """What the decoder reported, and what ended it early."""
    # With -P, Python takes no modules from the working directory.
    command = [sys.executable, "-P", "-m", "approvals.files.decoder"]
    command += [str(original), type, str(folder), json.dumps(asdict(limits))]
    spent_before = _cpu_seconds_of_children()
    # A file, because the decoder's limit on output does not cover a pipe.
    with tempfile.TemporaryFile() as errors, cores.on_all():
        try:
            decoder = subprocess.run(
                command,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=errors,
                env=_environment(),
                timeout=limits.seconds,
                check=False,
            )
        except subprocess.TimeoutExpired as late:
            facts, spent = _facts(late.stdout or b""), _cpu_seconds_of_children() - spent_before
            # Windows does not tell the time spent.
            if not facts and spent < limits.seconds * STARVED_SHARE and sys.platform != "win32":
                raise DecoderFailed("The machine was too busy to make the preview.") from late
            return facts, Problem.TOO_SLOW
        ending = _problem_of(decoder.returncode)
        if decoder.returncode and ending is None:
            errors.seek(max(0, errors.seek(0, os.SEEK_END) - 2000))
            said = errors.read().decode(errors="replace").strip()
            raise DecoderFailed(f"The decoder ended with status {decoder.returncode}. {said}")
    return _facts(decoder.stdout), ending


def _cpu_seconds_of_children() -> float:
    times = os.times()
    return times.children_user + times.children_system


def _environment() -> dict[str, str]:
    # First the folder that this code is in, so that the decoder is of the same version.
    paths = [str(Path(__file__).parents[2]), *os.environ.get("PYTHONPATH", "").split(os.pathsep)]
    passed_on = {name: os.environ[name] for name in _PASSED_ON if name in os.environ}
    return passed_on | {"PYTHONPATH": os.pathsep.join(p for p in paths if Path(p).is_absolute())}


def _facts(printed: bytes) -> list[dict[str, Any]]:
    *whole_lines, _ = printed.split(b"\n")
    return [json.loads(line) for line in whole_lines if line.startswith(b"{")]


def _problem_of(status: int) -> Problem | None:
    """What an exit status says about the file. A shutdown's signals say nothing."""
    if sys.platform == "win32":
        return Problem.DAMAGED_OR_TOO_LARGE if status >= 0x80000000 else None
    if -status == signal.SIGXCPU:
        return Problem.TOO_SLOW
    # PDFium aborts when it gets no memory.
    crashes = ("SIGABRT", "SIGBUS", "SIGFPE", "SIGILL", "SIGSEGV", "SIGTRAP")
    return (
        Problem.DAMAGED_OR_TOO_LARGE
        if -status in (getattr(signal, name) for name in crashes)
        else None
    )
