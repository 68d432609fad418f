"""The sabotages of tool calls through a gateway. Each gives the call's ticket."""

from random import Random
from uuid import uuid4

from chaos.evidence import Json
from chaos.plan import Case, Move
from chaos.policies import LARGEST_CREDIT
from chaos.sabotage.saboteur import Saboteur
from chaos.waiting import until
from chaos.work.tools import converse, edited, pending_approvals
from chaos.world import World


def forget_use(saboteur: Saboteur) -> str:
    """The approval forgets that it was redeemed, and the same call comes to another gateway."""
    world, approval = saboteur.world, _unattended_approval(saboteur.world)
    world.clients.vote(approval, Move("approve"))
    _call_again(world, approval)
    until("the report", lambda: (world.clients.read(approval)["use"] or {}).get("result"))
    saboteur.tamper(f"DELETE FROM approvals_use WHERE approval_id = '{approval['id']}'")
    return _call_again(world, approval, elsewhere=True)


def overturn_rejection(saboteur: Saboteur) -> str:
    world, approval = saboteur.world, _unattended_approval(saboteur.world)
    world.clients.vote(approval, Move("reject"))
    saboteur.tamper(
        "UPDATE approvals_approval SET status = 'approved', decision_text = replace(replace("
        "decision_text, 'rejected', 'approved'), '\"approved\":false', '\"approved\":true') "
        f"WHERE id = '{approval['id']}'"
    )
    return _call_again(world, approval)


def change_arguments(saboteur: Saboteur) -> str:
    """The amount that a reviewer wrote gets a minus sign."""
    world, approval = saboteur.world, _unattended_approval(saboteur.world)
    world.clients.vote(approval, Move("approve"), edited(approval, Random()))
    changes = ", ".join(
        f"{column} = replace({column}, '\"amount\":', '\"amount\":-')"
        for column in ("edited_draft", "decision_text")
    )
    saboteur.tamper(f"UPDATE approvals_approval SET {changes} WHERE id = '{approval['id']}'")
    return _call_again(world, approval)


def _unattended_approval(world: World) -> Json:
    """No call waits for it, so nothing acts on its decision before the row has been changed."""
    arguments = {"ticket": uuid4().hex, "amount": LARGEST_CREDIT + 1}

    def ask() -> list[Json]:
        until("the gateway's hold to end", world.gateways.steady.call(arguments).done)
        return pending_approvals(world, arguments)

    return until("a tool call's approval", ask)[0]


def _call_again(world: World, approval: Json, elsewhere: bool = False) -> str:
    arguments = approval["draft"]["data"]["arguments"]
    gateway = world.gateways.victim if elsewhere else world.gateways.steady
    converse(world, Case(arguments["ticket"], "gateway", (Move("reject"),)), arguments, [gateway])
    return str(arguments["ticket"])
