"""A wall clock for one process and its children, through libfaketime. The monotonic one is real."""

from pathlib import Path

_FOLDERS = ("/usr/lib", "/usr/lib64", "/usr/local/lib", "/usr/lib/*-linux-gnu*")


def obstacle() -> str | None:
    return None if _library() else "it needs libfaketime"


class Clock:
    """Its process must be started through `chaos.machine.launcher`."""

    def __init__(self, file: Path) -> None:
        self._file, self._reading = file, file.with_suffix(".reading")
        self.set(0)
        self.environment = {
            "LD_PRELOAD": str(_library()),
            "FAKETIME_TIMESTAMP_FILE": str(file),
            # The file is read again in each new second.
            "FAKETIME_CACHE_DURATION": "0",
            "FAKETIME_DONT_FAKE_MONOTONIC": "1",
            # Its own guess turns each of Python's waits for a lock into a busy loop.
            "FAKETIME_FORCE_MONOTONIC_FIX": "0",
            "NO_FAKE_STAT": "1",
            "CHAOS_CLOCK_READING": str(self._reading),
        }

    def set(self, seconds_ahead: int) -> None:
        (draft := self._file.with_suffix(".new")).write_text(f"{seconds_ahead:+d}\n")
        draft.replace(self._file)
        self._reading.write_text("")

    def reading(self) -> float | None:
        """The wall clock less the monotonic one, as the process last answered `launcher.ASK`."""
        text = self._reading.read_text()
        return float(text) if text else None


def remove_leftovers(pid: int) -> None:
    """libfaketime keeps these for a process, and cannot remove them if that is killed."""
    for name in (f"faketime_shm_{pid}", f"sem.faketime_sem_{pid}"):
        Path("/dev/shm", name).unlink(missing_ok=True)


def _library() -> Path | None:
    patterns = (f"{folder[1:]}/faketime/libfaketimeMT.so.1" for folder in _FOLDERS)
    return next((found for pattern in patterns for found in Path("/").glob(pattern)), None)
