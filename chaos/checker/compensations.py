"""That a run which does not complete undoes what it did: each step once, the latest first."""

from collections.abc import Iterator, Mapping
from itertools import pairwise

from chaos.checker.runs import calls_by_step
from chaos.evidence import RUN_ENDINGS, Evidence, Execution, Json
from chaos.outlines import STEPS, UNDOS

_Calls = Mapping[str, list[Execution]]


def wrong(evidence: Evidence) -> Iterator[tuple[str, str]]:
    calls = calls_by_step(evidence)
    for id, run in evidence.runs.items():
        steps = [step for step in reversed(STEPS[run["flow"]]) if step in UNDOS]
        done = {step: calls[id, step] for step in steps if (id, step) in calls}
        undone = {step: calls[id, UNDOS[step]] for step in steps if (id, UNDOS[step]) in calls}
        flaws = [*_out_of_turn(undone)]
        if run["status"] == "completed":
            flaws += [f"It completed, and yet {step} was undone." for step in undone]
        elif run["status"] in RUN_ENDINGS:
            flaws += [*_left_out(run, done, undone), *_needless(run, done, undone)]
        yield from ((id, flaw) for flaw in flaws)


def _out_of_turn(undone: _Calls) -> Iterator[str]:
    """A compensation's last attempt is the one checkpointed, and only then may the next begin.

    A worker that was frozen may make an earlier attempt at any time.
    """
    for later, earlier in pairwise(undone):
        next_began_at = min(call.at for call in undone[earlier])
        if min(call.at for call in undone[later]) > next_began_at:
            yield f"{earlier} was undone before {later}."
        elif max(undone[later], key=lambda call: call.attempt).at > next_began_at:
            yield f"{later} was undone again, after {earlier} had had its turn."


def _left_out(run: Json, done: _Calls, undone: _Calls) -> Iterator[str]:
    for step, calls in done.items():
        if step not in undone and step != run["input"].get("fails_at"):
            yield f"{step} ran, and was not undone."
        if any(undo.undoes != calls[0].key for undo in undone.get(step, [])):
            yield f"{step} was undone by another key than its own."
    if run["compensated"] != list(undone):
        yield f"It says that it undid {run['compensated']}, and it undid {list(undone)}."


def _needless(run: Json, done: _Calls, undone: _Calls) -> Iterator[str]:
    """A worker can die before its step reaches the witness, so Waypost's own count is used too."""
    attempts = {
        each["name"]: each["attempts"] for each in run["steps"] if each["kind"] != "compensation"
    }
    for step in undone:
        if step not in done and not attempts.get(step):
            yield f"{step} was undone, and had never begun."
        # A step that was interrupted as well may have had its effect.
        has_only_raised = run["status"] == "failed" and attempts.get(step) == 1
        if step == run["input"].get("fails_at") and has_only_raised:
            yield f"{step} was undone, and had only raised."
