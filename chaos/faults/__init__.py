"""The faults. Each starts its round's load, strikes while work is in flight, and then heals."""

import signal
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from chaos.faults import clock_steps, crashes, gateway, outages, targets, upgrade
from chaos.faults.scene import Scene
from chaos.installation import Setup
from chaos.machine.equipment import Equipment
from chaos.witness import Misbehaviour

# It can happen only once, and only as the first round.
UPGRADE = "rolling upgrade"


@dataclass(frozen=True)
class Fault:
    strike: Callable[[Scene], None]
    needs: Equipment | None = None


_IN_BOTH = {
    UPGRADE: Fault(upgrade.upgrade, Equipment.RELEASE),
    "worker frozen past its lease": Fault(crashes.freeze),
    "gateway killed": Fault(gateway.kill),
    "attachments' disk full": Fault(outages.fill_disk_of_files, Equipment.DISKS),
    "network partition": Fault(outages.partition, Equipment.HOSTS),
    "all clocks ahead": Fault(partial(clock_steps.step_all, +1), Equipment.CLOCKS),
    "all clocks behind": Fault(partial(clock_steps.step_all, -1), Equipment.CLOCKS),
    "target hangs": Fault(partial(targets.misbehave, Misbehaviour.HANG)),
    "target fails": Fault(partial(targets.misbehave, Misbehaviour.FAIL)),
    "target accepts, then drops": Fault(partial(targets.misbehave, Misbehaviour.ACCEPT_AND_DROP)),
    "target is gone": Fault(partial(targets.misbehave, Misbehaviour.GONE)),
}
FAULTS: dict[Setup, dict[str, Fault]] = {
    "scaled": {
        "web server killed": Fault(crashes.kill_web),
        "worker killed": Fault(crashes.kill_worker),
        "worker's child killed": Fault(crashes.kill_child),
        "beat killed": Fault(crashes.kill_beat),
        "PostgreSQL restarted, fast": Fault(partial(crashes.restart_postgres, signal.SIGINT)),
        "PostgreSQL restarted, immediate": Fault(partial(crashes.restart_postgres, signal.SIGQUIT)),
        "PostgreSQL killed": Fault(partial(crashes.restart_postgres, signal.SIGKILL)),
        "Redis flushed": Fault(crashes.flush_redis),
        "Redis killed": Fault(crashes.stop_redis),
        "database silent": Fault(outages.freeze_postgres),
        "connections used up": Fault(outages.use_up_connections),
        "database's disk full": Fault(outages.fill_disk_of_postgres, Equipment.DISKS),
        "one clock ahead": Fault(partial(clock_steps.step_one, +1), Equipment.CLOCKS),
        "one clock behind": Fault(partial(clock_steps.step_one, -1), Equipment.CLOCKS),
        **_IN_BOTH,
    },
    "embedded": {
        "server killed": Fault(crashes.kill_web),
        "server's child killed": Fault(crashes.kill_child),
        "database silent": Fault(outages.lock_sqlite),
        "database's disk full": Fault(outages.fill_disk_of_sqlite, Equipment.DISKS),
        **_IN_BOTH,
    },
}
