"""A gateway that is killed at each moment of a tool call, while other calls wait in it."""

from chaos.evidence import Moment
from chaos.faults.scene import Scene
from chaos.plan import Case
from chaos.waiting import until


def kill(scene: Scene) -> None:
    calls = [
        scene.play(
            Case(f"killed-{scene.turn}-{n}", "killed gateway", number=n, seed=scene.turn + n)
        )
        for n in range(len(Moment))
    ]
    scene.start_load()

    def have_ended() -> bool:
        scene.installation.supervise()
        return all(call.done() for call in calls)

    until("the calls of a killed gateway to end", have_ended)
