"""`python -m chaos`. Exits with 1 if a trial failed, and with 2 if there is no verdict."""

import multiprocessing
import shutil
import signal
import sys
import tempfile
import time
import traceback
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path

from chaos.faults import FAULTS
from chaos.report import describe
from chaos.sabotage import SABOTAGES
from chaos.trial import Trial, conduct
from chaos.waiting import Stalled

_ENDINGS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_TOGETHER = "together"


def main(arguments: Sequence[str]) -> int:
    trials = read_trials(arguments)
    is_together = _parser().parse_args(arguments).setup == _TOGETHER
    return _run_together(trials) if is_together else max(map(_run, trials))


def read_trials(arguments: Sequence[str]) -> list[Trial]:
    parser = _parser()
    options = vars(parser.parse_args(arguments))
    if "all" in options["sabotages"]:
        options["sabotages"] = list(SABOTAGES)
    chosen, kinds = options.pop("setup"), options["kinds"]
    setups = [chosen] if chosen in FAULTS else list(FAULTS)
    setups = [setup for setup in setups if not kinds or FAULTS[setup].keys() & kinds]
    if not setups:
        parser.error(f"The {chosen} setup has only these faults: {_quoted(FAULTS[chosen])}.")
    trials = [Trial(setup, **options) for setup in setups]
    try:
        for trial in trials:
            trial.rounds()
    except ValueError as error:
        parser.error(str(error))
    return trials


def _parser() -> ArgumentParser:
    parser = ArgumentParser(prog="python -m chaos", description="Put Waypost through faults.")
    parser.add_argument(
        "--setup", choices=[*FAULTS, _TOGETHER], help="The default is one after the other."
    )
    usual = "The default is %(default)s."
    parser.add_argument("--seed", type=int, default=Trial.seed, help=usual)
    for size in ("approvals", "runs", "faults"):
        parser.add_argument(f"--{size}", type=_positive, default=getattr(Trial, size), help=usual)
    parser.add_argument(
        "--patience",
        type=_positive,
        default=Trial.patience,
        help=f"Seconds to wait at the end while nothing more finishes. {usual}",
    )
    parser.add_argument(
        "--break",
        dest="sabotages",
        action="append",
        default=[],
        choices=[*SABOTAGES, "all"],
        help="Break a promise on purpose. It can be repeated.",
    )
    kinds = sorted({name for faults in FAULTS.values() for name in faults})
    parser.add_argument(
        "--fault",
        dest="kinds",
        action="append",
        choices=kinds,
        metavar="NAME",
        help=f"Use only this kind of fault: {_quoted(kinds)}. It can be repeated.",
    )
    return parser


def _quoted(names: Iterable[str]) -> str:
    """Some have a comma in them."""
    return ", ".join(f'"{name}"' for name in names)


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"must be a whole number from 1, not {text!r}")
    return int(text)


def _run_together(trials: Sequence[Trial]) -> int:
    """Each in a process of its own, so that neither's witness waits for the other's threads."""
    fork = multiprocessing.get_context("fork").Process
    children = [fork(target=lambda one: sys.exit(_run(one)), args=[trial]) for trial in trials]
    with ExitStack() as cleanup:
        for child in children:
            child.start()
            cleanup.callback(child.join)
            cleanup.callback(child.terminate)
        for child in children:
            child.join()
    return max(child.exitcode if child.exitcode in (0, 1) else 2 for child in children)


def _run(trial: Trial) -> int:
    folder = Path(tempfile.mkdtemp(prefix="waypost-chaos-"))
    try:
        verdict = conduct(trial, folder, _progress(trial.setup))
    except Exception as error:
        if not isinstance(error, Stalled):
            traceback.print_exc()
        print(f"No verdict. {error} The logs are in {folder}", file=sys.stderr)
        return 2
    print("\n".join(describe(trial, verdict)), flush=True)
    if verdict.violations:
        cause = " This trial used --break." if trial.sabotages else ""
        print(f"A promise was broken.{cause} The logs are in {folder}")
        return 1
    if verdict.unexplained:
        print(f"A process exited for no known cause. The logs are in {folder}")
        return 1
    shutil.rmtree(folder)
    print("Every promise held.")
    return 0


def _progress(setup: str) -> Callable[[str], None]:
    began, last = time.monotonic(), ""

    def say(news: str) -> None:
        nonlocal last
        if news != last:
            print(f"[{setup} {time.monotonic() - began:4.0f} s] {news}", file=sys.stderr)
        last = news

    return say


def _end(number: int, _: object) -> None:
    """As an exception, so that the trial cleans up. A second signal must not cut that short."""
    for ending in _ENDINGS:
        signal.signal(ending, lambda *_: None)
    sys.exit(128 + number)


if __name__ == "__main__":
    for ending in _ENDINGS:
        signal.signal(ending, _end)
    sys.exit(main(sys.argv[1:]))
