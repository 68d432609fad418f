"""What a trial will do, as a pure function of its seed and sizes."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from random import Random

REVIEWERS = ("finance-1", "finance-2", "finance-3")
# Longer than any trial.
FAR_DEADLINE = 86_400.0
# The kinds of case, which `chaos.work` plays, with their shares. The first is the plainest.
APPROVALS = {
    "approval": 44,
    "quorum": 10,
    "rule": 16,
    "claim": 6,
    "attachment": 5,
    "silence": 6,
    "callback": 8,
    "gateway": 5,
}
RUNS = {"run": 50, "trip": 30, "agent": 20}
# Cases of these kinds may name a subject, and are then erased.
_ERASABLE = ("approval", "run", "rule", "attachment", "callback", "trip", "agent")
# Erasure and pruning each have a turn in this many rounds.
_ROUNDS_FOR_A_CHORE = 8


@dataclass(frozen=True)
class Move:
    # approve, reject or cancel.
    action: str
    person: str = REVIEWERS[0]
    after_seconds: float = 0


@dataclass(frozen=True)
class Case:
    """A piece of work, and the moves that race each other once it waits for a person."""

    key: str
    kind: str
    moves: tuple[Move, ...] = ()
    deadline: float = FAR_DEADLINE
    # False for a run that is cancelled wherever it has got to.
    awaits_gate: bool = True
    # Whom it is about, if it is to be erased.
    subject: str | None = None
    # Its place among the cases of its kind, and a seed for whatever else its kind leaves to chance.
    number: int = 0
    seed: int = 0


@dataclass(frozen=True)
class Round:
    fault: str
    cases: tuple[Case, ...]


def draw(seed: int, approvals: int, runs: int, faults: int, kinds: Sequence[str]) -> list[Round]:
    """One round for each fault. Every kind of fault has its turn before any has another."""
    if min(approvals, runs) < faults:
        raise ValueError("Each fault needs an approval and a run to strike: ask for more of them.")
    dice, order, drawn = Random(seed), list[str](), Counter[str]()
    while len(order) < faults:
        order += dice.sample(kinds, len(kinds))

    def cases(shares: Mapping[str, int], total: int, number: int) -> list[Case]:
        """The first is sure to cause a step or a delivery, for the fault to wait for."""
        plainest = next(iter(shares))
        first, *others = (f"{plainest}-{n}" for n in range(number, total, faults))
        found = [Case(first, plainest, (Move("approve"),))]
        for key in others:
            # The first round asks for nothing that the oldest release cannot do.
            kind = _furthest_behind(shares, drawn) if number else plainest
            is_erased = number and kind in _ERASABLE and dice.random() < 0.1
            case = replace(_race(dice, key, kind), number=drawn[kind], seed=dice.getrandbits(32))
            found.append(replace(case, subject=_subject(number)) if is_erased else case)
            drawn[kind] += 1
        return found

    rounds = []
    for number, fault in enumerate(order[:faults]):
        sure_run, *its_runs = cases(RUNS, runs, number)
        sure_approval, *its_approvals = cases(APPROVALS, approvals, number)
        others = [*its_runs, *its_approvals]
        dice.shuffle(others)
        rounds.append(Round(fault, (sure_run, sure_approval, *_chores(number), *others)))
    return rounds


def _furthest_behind(shares: Mapping[str, int], drawn: Counter[str]) -> str:
    """Not by chance, so that even a short trial has every kind."""
    return min(shares, key=lambda kind: drawn[kind] / shares[kind])


def _subject(round: int) -> str:
    return f"customer:{round // _ROUNDS_FOR_A_CHORE}"


def _chores(round: int) -> list[Case]:
    """A round overlaps only the next, so a subject's cases are over before it is erased."""
    turn, place = divmod(round, _ROUNDS_FOR_A_CHORE)
    if turn and place == 1:
        subject = _subject(round - _ROUNDS_FOR_A_CHORE)
        return [Case(f"erasure-{turn}", "erasure", subject=subject)]
    return [Case(f"pruning-{turn}", "pruning")] if turn and place == 5 else []


def _race(dice: Random, key: str, kind: str) -> Case:
    one, another = dice.sample(REVIEWERS, 2)
    approve, reject, cancel = Move("approve", one), Move("reject", another), Move("cancel")
    soon = dice.uniform(0.3, 1.5)
    at_the_deadline = Move("approve", one, soon * dice.uniform(0.7, 1.1))
    shares = {
        Case(key, kind, (approve,)): 25,
        Case(key, kind, (reject,)): 5,
        Case(key, kind, (approve, reject)): 15,
        Case(key, kind, (reject, approve)): 15,
        Case(key, kind, (approve, cancel, reject)): 10,
        Case(key, kind, (Move("cancel", one, soon / 4),), awaits_gate=False): 10,
        Case(key, kind, deadline=soon): 10,
        Case(key, kind, (at_the_deadline,), deadline=soon): 10,
    }
    return dice.choices(list(shares), list(shares.values()))[0]
