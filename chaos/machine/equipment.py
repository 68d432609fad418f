"""What some faults need, and not every machine can give."""

from collections.abc import Collection
from contextlib import ExitStack
from enum import Enum, auto
from functools import cache

from chaos import release
from chaos.machine import clocks, disks, network
from chaos.machine.namespaces import Namespace, private


class Equipment(Enum):
    DISKS = auto()
    HOSTS = auto()
    CLOCKS = auto()
    RELEASE = auto()


@cache
def obstacle(equipment: Equipment) -> str | None:
    """Why it cannot be had here, if it cannot."""
    return {
        Equipment.DISKS: disks.obstacle,
        Equipment.HOSTS: network.obstacle,
        Equipment.CLOCKS: clocks.obstacle,
        Equipment.RELEASE: release.obstacle,
    }[equipment]()


def enter_namespaces(equipment: Collection[Equipment], cleanup: ExitStack) -> None:
    """Before anything listens or is mounted."""
    if Equipment.DISKS in equipment or Equipment.HOSTS in equipment:
        cleanup.enter_context(private(Namespace.mnt))
    if Equipment.HOSTS in equipment:
        cleanup.enter_context(network.own_network())
