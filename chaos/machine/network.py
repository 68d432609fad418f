"""Hosts that can be cut off: network namespaces, each joined to the trial's own by a veth pair.

Every address is in 127.0.0.0/8, and no route leads anywhere else. From a host, 127.0.0.1 is the
trial's namespace, where PostgreSQL, Redis and the witness listen. From there, a port that a host
has published is also at 127.0.0.1. So nothing else needs to know where a process runs.
"""

import json
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from chaos.machine import namespaces
from chaos.machine.namespaces import Namespace, private, run

_PUBLISHED = """
table ip published {
    chain output { type nat hook output priority -100; }
}
"""
# On the way in, because a sender is told of a packet that its own kernel drops.
_CUT = """
table ip cut {{
    chain input {{
        type filter hook input priority 0;
        tcp sport {port} accept
        tcp dport {port} accept
        iifname {link} counter drop
    }}
}}
"""


def obstacle() -> str | None:
    return namespaces.obstacle("ip", "nft", "nsenter", "umount")


@contextmanager
def own_network() -> Iterator[None]:
    with private(Namespace.net):
        # Not all of 127.0.0.0/8, which would leave no address for a host.
        _ip("link set lo up", "address flush dev lo", "address add 127.0.0.1/16 dev lo")
        run("nft", "-f", "-", given=_PUBLISHED)
        yield


class Host:
    """Make it in `own_network`, and in a private mount namespace. It publishes one port."""

    def __init__(self, number: int, port: int, folder: Path, cleanup: ExitStack) -> None:
        self.address, self._port, self._link = f"127.1.0.{number}", port, f"host{number}"
        (namespace := folder / f"{self._link}.net").touch()
        run("unshare", f"--net={namespace}", "true")
        cleanup.callback(run, "umount", "--lazy", namespace)
        # Put before a command, this runs it on the host.
        self.entrance = ("nsenter", f"--net={namespace}")

        link = self._link
        _ip(f"link add name {link} type veth peer name {link} netns {namespace}")
        for side in (self.entrance, ()):
            allow = f"/proc/sys/net/ipv4/conf/{link}/route_localnet"
            run(*side, "tee", allow, given="1")
        _ip(f"link set {link} up", f"route add {self.address} dev {link} src 127.0.0.1")
        _ip(
            *("link set lo up", "address flush dev lo"),
            *(f"address add {self.address}/32 dev {link} scope link", f"link set {link} up"),
            f"route add 127.0.0.0/16 dev {link} src {self.address}",
            at=self.entrance,
        )
        rule = f"ip daddr 127.0.0.1 tcp dport {port} dnat to {self.address}"
        run("nft", f"add rule ip published output {rule}")

    @contextmanager
    def cut_off(self) -> Iterator[None]:
        """Its packets vanish in both directions. Only callers of its published port get through."""
        with ExitStack() as heal:
            for side in (self.entrance, ()):
                run(*side, "nft", "-f", "-", given=_CUT.format(link=self._link, port=self._port))
                heal.callback(run, *side, "nft", "delete table ip cut")
            yield

    def packets_lost(self) -> int:
        """Of those that it has sent since it was cut off."""
        listed = json.loads(run("nft", "--json", "list table ip cut"))["nftables"]
        parts = [part for each in listed for part in each.get("rule", {}).get("expr", [])]
        return sum(part["counter"]["packets"] for part in parts if "counter" in part)


def _ip(*commands: str, at: tuple[str, ...] = ()) -> None:
    run(*at, "ip", "-batch", "-", given="\n".join(commands) + "\n")
