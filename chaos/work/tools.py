"""Gated tools: called through a gateway, or by an ADK agent that is a step of a run."""

from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, wait
from dataclasses import replace
from functools import partial
from random import Random
from urllib.parse import quote

from chaos.evidence import Json, Moment
from chaos.gateways import Call, Gateway, run_of
from chaos.outlines import AGENT_FLOW, ANSWER, TOOL
from chaos.plan import FAR_DEADLINE, Case, Move
from chaos.policies import LARGEST_CREDIT
from chaos.waiting import Stalled, until
from chaos.world import World

# With these words, the gateway tells a model to call again, and not to.
_CALL_AGAIN, _REFUSED = ("call again", "call it again", "made again"), "Do not repeat it"
_APPROVE = (Move("approve"),)


def gateway_call(world: World, case: Case) -> None:
    """The first of every six goes through two gateways at once, and the second is made twice."""
    gateways, dice, variant = world.gateways, Random(case.seed), case.number % 6
    through = [dice.choice([gateways.steady, gateways.victim])]
    if variant == 0:
        through, case = [gateways.steady, gateways.victim], replace(case, moves=_APPROVE)
    elif variant == 1:
        case = replace(case, moves=_APPROVE)
    elif case.deadline < FAR_DEADLINE:
        through = [gateways.urgent]
    is_small = variant == 2 or (case.number > 6 and dice.random() < 0.25)
    amount = dice.randint(1, LARGEST_CREDIT) + (0 if is_small else LARGEST_CREDIT)
    for _ in range(2 if variant == 1 else 1):
        converse(world, case, {"ticket": case.key, "amount": amount}, through)


def killed_call(world: World, case: Case) -> None:
    """Its gateway is killed at the moment that its number names."""
    world.gateways.kill_at(list(Moment)[case.number], case.key)
    arguments = {"ticket": case.key, "amount": LARGEST_CREDIT + 1}
    converse(world, replace(case, moves=_APPROVE), arguments, [world.gateways.victim])


def converse(world: World, case: Case, arguments: Json, through: Sequence[Gateway]) -> None:
    """An agent at each gateway calls until it has a result or a refusal, and reviewers decide."""
    dice, reviewed = Random(case.seed), set[str]()
    calls = {gateway: gateway.call(arguments) for gateway in through}

    def are_answered() -> bool:
        wait(calls.values(), timeout=0.3, return_when=FIRST_COMPLETED)
        for gateway in [gateway for gateway, call in calls.items() if call.done()]:
            if not _is_final(calls.pop(gateway)):
                calls[gateway] = gateway.call(arguments)
        for approval in pending_approvals(world, arguments) if calls else ():
            if approval["id"] not in reviewed:
                reviewed.add(approval["id"])
                world.gateways.reach(Moment.WAITING, case.key)
                edit = edited(approval, dice) if dice.random() < 0.5 else None
                world.clients.race(case.moves, approval, edit=edit)
        return not calls

    until(f"the tool call {case.key} to end", are_answered)


def pending_approvals(world: World, arguments: Json) -> list[Json]:
    path = f"/approvals?run={quote(run_of(arguments))}"
    found: list[Json] = world.api.expect("GET", path)["results"]
    pending = [approval for approval in found if not approval["decision"]]
    world.evidence.approvals_told.extend(pending)
    return pending


def _is_final(call: Call) -> bool:
    if (answer := call.result()) is None:
        return False
    if "result" in answer:
        words = answer["result"]["content"][0]["text"]
        if not answer["result"].get("isError") or _REFUSED in words:
            return True
        if any(advice in words for advice in _CALL_AGAIN):
            return False
    raise Stalled(f"A gateway neither ran a call, refused it, nor said to call again: {answer}")


def agent(world: World, case: Case) -> None:
    """The first of every four is approved with an edit, and the second is rejected."""
    dice, variant = Random(case.seed), case.number % 4
    if variant < 2:
        move = Move("reject" if variant else "approve")
        case = replace(case, moves=(move,), deadline=FAR_DEADLINE, awaits_gate=True)
    run = world.clients.start_run(case, AGENT_FLOW)
    world.witness.stall(run["id"], dice.choice([TOOL, ANSWER]))
    world.clients.race_at_gate(case, run, None if variant % 2 else partial(edited, dice=dice))


def edited(approval: Json, dice: Random) -> Json:
    """With an amount that no model or agent here proposes."""
    draft = approval["current_draft"]
    arguments = {**draft["data"]["arguments"], "amount": dice.randrange(100_000, 1_000_000)}
    return {**draft, "data": {**draft["data"], "arguments": arguments}}
