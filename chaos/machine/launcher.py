"""`python -m chaos.machine.launcher MODULE ...` runs a module in a process that has a `Clock`.

uvicorn's children import this too, since it is their parent's main module.
"""

import os
import runpy
import signal
import sys
import threading
import time
from pathlib import Path

# A process that is not yet ready for this one ignores it.
ASK = signal.SIGURG


def _tell_the_time(*_: object) -> None:
    Path(os.environ["CHAOS_CLOCK_READING"]).write_text(str(time.time() - time.monotonic()))


def _sleep(seconds: float) -> None:
    threading.Event().wait(seconds)


if __name__ in ("__main__", "__mp_main__"):
    # Under libfaketime 0.9.10, Python's own fails with EINVAL if the monotonic clock is real:
    # https://github.com/wolfcw/libfaketime/issues/426
    time.sleep = _sleep  # type: ignore[assignment]

if __name__ == "__main__":
    signal.signal(ASK, _tell_the_time)
    del sys.argv[0]
    runpy.run_module(sys.argv[0], run_name="__main__")
