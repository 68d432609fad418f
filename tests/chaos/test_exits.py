"""A process that exits by itself is recorded, and needs a known cause."""

import os
import signal
import sys

import pytest

from chaos.exits import Exits
from chaos.processes import Process
from tests.support.waiting import until

FROZEN = "uvicorn replaced a child that the trial had frozen"
# It reports its child's death as uvicorn does. SIGUSR1 ends the child, though not at once.
PARENT = """
import os, signal, time
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
if not (child := os.fork()):
    signal.sigwait([signal.SIGUSR1])
    time.sleep(0.2)
    os._exit(1)
print(child, flush=True)
os.wait()
print(f"Child process [{child}] died", flush=True)
signal.pause()
"""


@pytest.fixture
def exits_of(tmp_path):
    def run(words, status, signals_sent=()):
        script = f"print({words!r}); raise SystemExit({status})"
        process, exits = Process([sys.executable, "-c", script], tmp_path / "web.log", {}), Exits()
        process.signals_sent |= dict(signals_sent)
        process.start()
        process.start = lambda: None
        until(process.revive)
        for _ in range(2):
            exits.collect(process, "beat killed")
        return exits.found

    return run


def test_an_exit_has_its_status_its_fault_and_its_cause(exits_of):
    [found] = exits_of("waypost: DATABASE_URL: the database cannot be used.", 1)

    assert (found.process, found.status, found.fault) == ("web", "exit status 1", "beat killed")
    assert found.cause == "It started while the database was away"


def test_an_exit_with_other_last_words_has_no_cause(exits_of):
    [found] = exits_of("MemoryError", 3)

    assert (found.cause, found.last_words) == (None, "MemoryError")


@pytest.mark.parametrize(
    ("words", "sent", "causes"),
    [
        ("Process 'ForkPoolWorker-1' pid:7 exited with 'signal 11 (SIGSEGV)'", {}, [None]),
        ("Process 'ForkPoolWorker-1' pid:7 exited with 'signal 9'", {7: signal.SIGKILL}, []),
        ("Child process [7] died", {8: signal.SIGKILL}, [None]),
        ("Child process [7] died", {7: signal.SIGSTOP}, [FROZEN]),
    ],
)
def test_a_child_counts_unless_the_trial_killed_it(exits_of, words, sent, causes):
    found = exits_of(words, 0, sent)

    assert [each.cause for each in found if each.process == "child of web"] == causes


@pytest.fixture
def frozen_child(tmp_path):
    parent = Process([sys.executable, "-c", PARENT], tmp_path / "web.log", {})
    parent.start()
    try:
        child = int(until(lambda: parent.read_log(0)[0]))
        parent.signal_member(child, signal.SIGSTOP)
        yield parent, child
    finally:
        parent.stop()


def causes_after_a_thaw(parent):
    """A trial collects at once, and again a round later."""
    exits = Exits()
    exits.collect(parent, "worker frozen past its lease")
    until(lambda: "died" in parent.read_log(0)[0])
    exits.collect(parent, "target fails")
    return [each.cause for each in exits.found]


def test_a_freeze_explains_a_child_that_was_already_dying_at_its_thaw(frozen_child):
    parent, child = frozen_child

    os.kill(child, signal.SIGUSR1)
    parent.thaw_member(child, grace=30)

    assert causes_after_a_thaw(parent) == [FROZEN]


def test_a_freeze_does_not_explain_a_child_that_dies_after_its_grace(frozen_child):
    parent, child = frozen_child

    parent.thaw_member(child, grace=0)
    os.kill(child, signal.SIGUSR1)

    assert causes_after_a_thaw(parent) == [None]
