"""A process that exits by itself is recorded, and needs a known cause."""

import signal
import sys

import pytest

from chaos.exits import Exits
from chaos.processes import Process
from tests.support.waiting import until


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
        (
            "Child process [7] died",
            {7: signal.SIGSTOP},
            ["uvicorn replaced a child that the trial had frozen"],
        ),
    ],
)
def test_a_child_counts_unless_the_trial_killed_it(exits_of, words, sent, causes):
    found = exits_of(words, 0, sent)

    assert [each.cause for each in found if each.process == "child of web"] == causes
