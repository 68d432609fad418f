"""The plainest flow of a trial. Any release can run it."""

import os
from collections.abc import Callable, Mapping
from uuid import uuid4

from chaos.outlines import AFTER_GATE, BEFORE_GATE, GATE, REFUND_FLOW, UNDOS
from chaos.reporter import STEPS_PATH, report
from waypost.flow import Approval, Context, Flow, Step


def report_step(ctx: Context, step: str, key: str, saw: Mapping[str, str]) -> str:
    """Gives a result that no other call has."""
    result = uuid4().hex
    call = {"run": ctx.run_id, "step": step, "key": key, "attempt": ctx.attempt, "saw": saw}
    report(STEPS_PATH, {**call, "result": result, "pid": os.getpid(), "undoes": ctx.step_key})
    return result


def _function(step: str) -> Callable[[Context], str]:
    def call(ctx: Context) -> str:
        saw = {name: ctx.state[name] for name in ctx.state if name != GATE}
        result = report_step(ctx, step, ctx.key, saw)
        if ctx.input.get("fails_at") == step:
            raise RuntimeError("The run's input asks this step to fail.")
        return result

    return call


def reported_step(name: str) -> Step:
    undo = _function(UNDOS[name]) if name in UNDOS else None
    return Step(name, _function(name), compensate=undo)


def gate_after(step: str) -> Approval:
    return Approval(
        GATE,
        title="Go on with this?",
        draft=lambda ctx: f"Reserved as {ctx.state[step]}.",
        deadline=lambda ctx: ctx.input["deadline"],
    )


refund = Flow(
    REFUND_FLOW,
    version=1,
    steps=[
        *map(reported_step, BEFORE_GATE),
        gate_after(BEFORE_GATE[0]),
        *map(reported_step, AFTER_GATE),
    ],
)
