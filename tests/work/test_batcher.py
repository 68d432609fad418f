"""One thread that works for many others."""

import os
import signal

import pytest

from approvals.work.batcher import Batcher


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_starts_a_thread_of_its_own():
    batcher = Batcher("pids", lambda items: [os.getpid()] * len(items))
    batcher.start()
    assert batcher.ask("parent") == os.getpid()

    if not (child := os.fork()):
        try:
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.alarm(20)
            batcher.start()
            os._exit(batcher.ask("child") != os.getpid())
        finally:
            os._exit(2)

    assert os.waitpid(child, 0)[1] == 0
