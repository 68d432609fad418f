"""One trial: start a setup, play the plan with its faults, let it settle, and judge it."""

import gc
import time
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random

from chaos import plan, work
from chaos.checker import Violation, judge
from chaos.evidence import Evidence, Strike
from chaos.exits import Exit
from chaos.faults import FAULTS, UPGRADE
from chaos.faults.scene import Scene
from chaos.installation import Installation, Setup
from chaos.machine.equipment import enter_namespaces, obstacle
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
    # The kinds of fault to choose from. None means all.
    kinds: Sequence[str] | None = None

    def left_out(self) -> dict[str, str]:
        """The kinds of fault that cannot strike on this machine, each with the reason."""
        needs = {name: FAULTS[self.setup][name].needs for name in self._wanted()}
        return {name: why for name, need in needs.items() if need and (why := obstacle(need))}

    def rounds(self) -> list[plan.Round]:
        left_out = self.left_out()
        kinds = [name for name in self._wanted() if name not in left_out]
        repeated = [name for name in kinds if name != UPGRADE]
        if not kinds:
            reasons = "".join(f" {name!r}: {why}." for name, why in left_out.items())
            raise ValueError(f"None of the faults can strike in the {self.setup} setup.{reasons}")
        if not repeated and self.faults > 1:
            raise ValueError(f"A {UPGRADE} happens once: add --faults 1, or another --fault.")
        rounds = plan.draw(self.seed, self.approvals, self.runs, self.faults, repeated or kinds)
        if UPGRADE not in kinds:
            return rounds
        order = [UPGRADE, *(round.fault for round in rounds)]
        return [replace(round, fault=name) for round, name in zip(rounds, order, strict=False)]

    def _wanted(self) -> list[str]:
        return [name for name in FAULTS[self.setup] if self.kinds is None or name in self.kinds]


@dataclass(frozen=True)
class Verdict:
    evidence: Evidence
    violations: list[Violation]
    faults: Counter[str]
    # The id that each sabotage struck.
    sabotaged: dict[str, str]
    setbacks: Counter[int | None]
    exits: list[Exit]
    seconds: float

    @property
    def unexplained(self) -> list[Exit]:
        return [each for each in self.exits if not each.cause]

    def caught(self, sabotage: str) -> bool:
        wanted = (SABOTAGES[sabotage].caught_by, self.sabotaged[sabotage])
        return any((each.check, each.subject) == wanted for each in self.violations)


def conduct(trial: Trial, folder: Path, say: Callable[[str], None]) -> Verdict:
    """`folder` gets the processes' logs, and the images of disks or SQLite's file."""
    rounds, evidence, began = trial.rounds(), Evidence(), time.monotonic()
    faults = {round.fault: FAULTS[trial.setup][round.fault] for round in rounds}
    equipment = {fault.needs for fault in faults.values() if fault.needs}
    for name, reason in trial.left_out().items():
        say(f"leaving out {name!r}, because {reason}")
    with ExitStack() as cleanup:
        enter_namespaces(equipment, cleanup)
        witness = cleanup.enter_context(Witness(evidence))
        say("starting")
        installation = Installation(trial.setup, folder, witness, cleanup, equipment)
        pool = ThreadPoolExecutor(CLIENTS)
        cleanup.callback(pool.shutdown, wait=False, cancel_futures=True)
        world = World(installation, witness, evidence, cleanup)
        api = world.api

        playing: list[Future[None]] = []
        struck, dice = Counter[str](), Random(trial.seed)

        def play(case: plan.Case) -> Future[None]:
            playing.append(played := pool.submit(work.play, world, case))
            return played

        for number, round in enumerate(rounds, 1):
            earlier, struck_at = len(playing), time.monotonic()
            turn = struck[round.fault]
            scene = Scene(installation, witness, api, evidence, dice, turn, round.cases, play)
            faults[round.fault].strike(scene)
            struck[round.fault] += 1
            installation.await_ready()
            evidence.strikes.append(Strike(round.fault, struck_at, time.monotonic()))
            evidence.seals.append(api.call("GET", "/audit/seal").content.decode())
            # A round overlaps the next, so that faults also strike the recovery from faults.
            _finish(playing[:earlier], installation)
            del playing[:earlier]
            installation.note_exits(round.fault)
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
        installation.note_exits(rounds[-1].fault)
    return Verdict(
        evidence,
        judge(evidence),
        struck,
        sabotaged,
        Counter(api.setbacks),
        installation.exits.found,
        time.monotonic() - began,
    )


def _finish(cases: Sequence[Future[None]], installation: Installation) -> None:
    """Every wait inside a case is bounded, so this is too."""
    for case in cases:
        while not within(1, case.done):
            installation.supervise()
        case.result()
