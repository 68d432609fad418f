"""The process that decodes one photo or PDF, under limits. `previews` starts it.

It prints a line of JSON for each thing that it has done, so that its work counts if it is killed.
"""

import faulthandler
import json
import os
import signal
import sys
from contextlib import suppress
from pathlib import Path

from approvals.files.kinds import PDF
from approvals.files.previews import Limits, NoPreview, Problem, page_name

# The parent ends this process on time. Only if the parent is gone does it end itself.
GRACE_SECONDS = 2


def confine(limits: Limits) -> None:
    # Its timer needs neither signals nor the interpreter, so it works anywhere and at any moment.
    faulthandler.dump_traceback_later(limits.seconds + GRACE_SECONDS, exit=True)
    if sys.platform == "win32":
        return
    import resource

    signal.signal(signal.SIGXCPU, signal.SIG_DFL)
    for kind, most in (
        (resource.RLIMIT_AS, limits.memory_bytes),
        (resource.RLIMIT_CPU, limits.cpu_seconds),
        (resource.RLIMIT_FSIZE, limits.output_bytes),
        (resource.RLIMIT_CORE, 0),
    ):
        # macOS refuses a limit on memory, and any system one above its own.
        with suppress(ValueError, OSError):
            resource.setrlimit(kind, (most, resource.getrlimit(kind)[1]))
    with suppress(OSError):
        os.nice(limits.niceness)


def report(**fact: object) -> None:
    print(json.dumps(fact), flush=True)


def decode(original: Path, type: str, folder: Path, limits: Limits) -> None:
    from approvals.files import pictures

    draw = pictures.of_pdf if type == PDF else pictures.of_photo
    room = limits.output_bytes
    with original.open("rb") as content:
        for number, page in enumerate(draw(content, limits), start=1):
            room -= len(page.webp)
            if room < 0:
                raise NoPreview(Problem.TOO_LARGE)
            (folder / page_name(number)).write_bytes(page.webp)
            report(size=page.size, page_count=page.out_of)


def main() -> None:
    original, type, folder, limits_json = sys.argv[1:]
    limits = Limits(**json.loads(limits_json))
    confine(limits)
    try:
        decode(Path(original), type, Path(folder), limits)
    except NoPreview as refusal:
        report(problem=refusal.problem.name)


if __name__ == "__main__":
    main()
