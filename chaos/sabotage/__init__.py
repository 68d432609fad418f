"""Breaking each promise on purpose in the running system, to show that the checker can fail.

Each stages an approval or a run of its own, changes a row by SQL, and gives the id to be caught.
"""

from collections.abc import Callable
from dataclasses import dataclass

from chaos.sabotage import tools
from chaos.sabotage.saboteur import Saboteur

__all__ = ["SABOTAGES", "Saboteur"]


@dataclass(frozen=True)
class Sabotage:
    commit: Callable[[Saboteur], str]
    caught_by: str


SABOTAGES = {
    "drop-delivery": Sabotage(Saboteur.drop_delivery, "lost decision"),
    "rewrite-decision": Sabotage(Saboteur.rewrite_decision, "second or different decision"),
    "expire-early": Sabotage(Saboteur.expire_early, "made-up decision"),
    "pass-gate": Sabotage(Saboteur.pass_gate, "gate passed unapproved"),
    "erase-checkpoint": Sabotage(Saboteur.erase_checkpoint, "checkpointed step repeated"),
    "strand-run": Sabotage(Saboteur.strand_run, "unfinished and unlisted"),
    "change-actor": Sabotage(Saboteur.change_actor, "record that does not verify"),
    "drop-file": Sabotage(Saboteur.drop_file, "file lost or changed"),
    "lower-quorum": Sabotage(Saboteur.lower_quorum, "quorum short"),
    "refill-budget": Sabotage(Saboteur.refill_budget, "budget overspent"),
    "forget-failed-vote": Sabotage(Saboteur.forget_failed_vote, "outage taken for consent"),
    "forget-use": Sabotage(tools.forget_use, "tool run twice"),
    "overturn-rejection": Sabotage(tools.overturn_rejection, "tool run unapproved"),
    "change-arguments": Sabotage(tools.change_arguments, "tool run with other arguments"),
    "skip-compensation": Sabotage(Saboteur.skip_compensation, "wrong compensation"),
}
