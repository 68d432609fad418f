"""Targets that spoil a few deliveries."""

from chaos.faults.scene import Scene
from chaos.waiting import until
from chaos.witness import Misbehaviour


def misbehave(how: Misbehaviour, scene: Scene) -> None:
    witness, before = scene.witness, scene.witness.misbehaved[how]
    # Ahead of what an earlier round left, so that the very next delivery meets it.
    witness.misbehaviours.extendleft([how] * scene.dice.randint(1, 4))
    scene.start_load()

    def has_struck() -> bool:
        scene.installation.supervise()
        return witness.misbehaved[how] > before

    until("a delivery to spoil", has_struck)
