"""The upgrade of docs/deployment.md: migrate under load, then restart one process at a time."""

from http import HTTPStatus

from chaos.faults.scene import Scene
from chaos.processes import Process
from chaos.waiting import Stalled, until


def upgrade(scene: Scene) -> None:
    installation = scene.installation
    if scene.api.call("GET", "/audit/seal").status != HTTPStatus.NOT_FOUND:
        raise Stalled("The trial did not start on the release, which has no seals.")
    with scene.steady_load():
        scene.start_load()
        _await_a_step(scene, *installation.workers)
        migration = installation.command("migrate")
        if migration.returncode or "Applying" not in migration.stdout:
            raise Stalled(f"`waypost migrate` failed under load: {migration.stderr}")
        _await_a_step(scene, *installation.workers)

        for process in installation.processes:
            installation.upgrade(process)
            if process in installation.workers:
                # Each has its turn, so the new code and the old both work while both are there.
                for worker in installation.workers:
                    _await_a_step(scene, worker)
    installation.add_rest_of_cast()


def _await_a_step(scene: Scene, *workers: Process) -> None:
    seen = len(scene.evidence.executions)

    def has_run() -> bool:
        scene.installation.supervise()
        calls = scene.evidence.executions[seen:]
        return any(scene.installation.worker_of(call.pid) in workers for call in calls)

    until("a step to run during the upgrade", has_run, pause=0.2)
