"""The kinds of work in a trial. Each plays one case of the plan, as its users would."""

from collections.abc import Callable

from chaos.plan import Case
from chaos.work import approvals, removals, tools
from chaos.world import World

_PLAYERS: dict[str, Callable[[World, Case], None]] = {
    "approval": approvals.plain,
    "run": approvals.gate,
    "quorum": approvals.quorum,
    "rule": approvals.rule,
    "claim": approvals.claim,
    "attachment": approvals.attachment,
    "silence": approvals.silence,
    "callback": approvals.callback,
    "trip": approvals.trip,
    "agent": tools.agent,
    "gateway": tools.gateway_call,
    "killed gateway": tools.killed_call,
    "erasure": removals.erasure,
    "pruning": removals.pruning,
}


def play(world: World, case: Case) -> None:
    _PLAYERS[case.kind](world, case)


def finish(world: World) -> None:
    """Once every case has been played, and every fault has healed."""
    world.probe.stop()
    world.witness.stop_stalling()
    removals.finish(world)
