import subprocess
import sys

import pytest

from tests.support.node import TYPESCRIPT, node_for

# Only the event that a connection would raise. No packet is sent, whether or not the guard works.
ANNOUNCE = "import sys; sys.audit('socket.connect', None, ('host.invalid', 80))"


def test_the_guard_stops_and_notes_a_connection_here_and_in_a_child(only_loopback):
    child = subprocess.run([sys.executable, "-c", ANNOUNCE], capture_output=True)
    with pytest.raises(ConnectionRefusedError):
        exec(ANNOUNCE)

    assert child.returncode == 1
    assert only_loopback.read_text().split() == ["host.invalid"] * 2
    only_loopback.unlink()


def test_node_s_guard_sees_each_connection_and_notes_one_beyond_loopback(only_loopback, receiver):
    """The other host is only named to the check, so no packet is sent to it."""
    script = """
        const guard = Object.values(require.cache).find((each) => each.exports.check).exports;
        const { check } = guard;
        guard.check = (host) => console.log(host);
        fetch(process.argv[1]).then(() => check("host.invalid"));
    """
    command = [node_for(TYPESCRIPT), "-e", script, receiver.origin]
    child = subprocess.run(command, capture_output=True, text=True)

    assert (child.returncode, child.stdout) == (1, "127.0.0.1\n")
    assert only_loopback.read_text() == "host.invalid\n"
    only_loopback.unlink()
