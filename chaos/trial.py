"""One trial: start a setup, play the plan with its faults, let it settle, and judge it."""

import gc
import time
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from random import Random

from chaos import plan, work
from chaos.checker import Violation, judge
from chaos.evidence import Evidence, Strike
from chaos.faults import FAULTS, Scene
from chaos.installation import Installation, Setup
from chaos.sabotage import SABOTAGES, Saboteur
from chaos.settling import settle
from chaos.waiting import within
from chaos.witness import Witness
from chaos.world import World

CLIENTS = 16


@dataclass(frozen=True)
class Trial:
    setup: Setup
    seed: int = 1
    approvals: int = 10_000
    runs: int = 1_000
    faults: int = 100
    sabotages: Sequence[str] = ()
    # How long to wait at the end while nothing more finishes.
    patience: float = 180

    def rounds(self) -> list[plan.Round]:
        kinds = list(FAULTS[self.setup])
        return plan.draw(self.seed, self.approvals, self.runs, self.faults, kinds)


@dataclass(frozen=True)
class Verdict:
    evidence: Evidence
    violations: list[Violation]
    faults: Counter[str]
    # The id that each sabotage struck.
    sabotaged: dict[str, str]
    setbacks: Counter[int | None]
    revivals: int
    seconds: float

    def caught(self, sabotage: str) -> bool:
        wanted = (SABOTAGES[sabotage].caught_by, self.sabotaged[sabotage])
        return any((each.check, each.subject) == wanted for each in self.violations)


def conduct(trial: Trial, folder: Path, say: Callable[[str], None]) -> Verdict:
    """`folder` gets the processes' logs, and SQLite's file."""
    rounds, evidence, began = trial.rounds(), Evidence(), time.monotonic()
    with ExitStack() as cleanup:
        witness = cleanup.enter_context(Witness(evidence))
        say("starting")
        installation = Installation(trial.setup, folder, witness, cleanup)
        pool = ThreadPoolExecutor(CLIENTS)
        cleanup.callback(pool.shutdown, wait=False, cancel_futures=True)
        world = World(installation, witness, evidence, cleanup)
        api = world.api

        playing: list[Future[None]] = []
        struck, dice = Counter[str](), Random(trial.seed)

        def start_load(cases: Sequence[plan.Case]) -> None:
            playing.extend(pool.submit(work.play, world, case) for case in cases)

        for number, round in enumerate(rounds, 1):
            earlier, struck_at = len(playing), time.monotonic()
            scene = Scene(installation, witness, evidence, dice, partial(start_load, round.cases))
            FAULTS[trial.setup][round.fault](scene)
            struck[round.fault] += 1
            installation.await_ready()
            evidence.strikes.append(Strike(round.fault, struck_at, time.monotonic()))
            evidence.seals.append(api.call("GET", "/audit/seal").content.decode())
            # A round overlaps the next, so that faults also strike the recovery from faults.
            _finish(playing[:earlier], installation)
            del playing[:earlier]
            say(f"fault {number} of {len(rounds)}: {round.fault}")
            # The evidence grows to millions of objects, and searching them would stall the witness.
            gc.freeze()
        _finish(playing, installation)
        work.finish(world)

        saboteur, sabotaged = Saboteur(world), {}
        for name in trial.sabotages:
            say(f"sabotage: {name}")
            sabotaged[name] = SABOTAGES[name].commit(saboteur)

        def pause(left: int) -> None:
            say(f"settling: {left} to go")
            installation.supervise()
            time.sleep(0.5)

        settle(api, evidence, trial.patience, pause)
        evidence.listed = installation.stuck_ids()
        evidence.audit_faults = installation.audit_faults(evidence.seals)
    return Verdict(
        evidence,
        judge(evidence),
        struck,
        sabotaged,
        Counter(api.setbacks),
        installation.revivals,
        time.monotonic() - began,
    )


def _finish(cases: Sequence[Future[None]], installation: Installation) -> None:
    """Every wait inside a case is bounded, so this is too."""
    for case in cases:
        while not within(1, case.done):
            installation.supervise()
        case.result()
