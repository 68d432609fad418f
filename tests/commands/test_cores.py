"""With a worker for each core, each keeps to its own. Steps and previews get them all."""

import os
import subprocess
import sys
from unittest.mock import Mock

import psutil
import pytest

from approvals.files import previews
from approvals.work import cores
from tests.support.files import photo
from tests.support.installation import Installation
from tests.support.waiting import until

USABLE = sorted(os.sched_getaffinity(0)) if sys.platform == "linux" else []
TWO = USABLE[:2]

pytestmark = pytest.mark.skipif(len(TWO) < 2, reason="It needs Linux and two cores.")


@pytest.fixture
def ask(monkeypatch):
    """In place of the kernel's call, on a machine whose cores are 4 and 6."""
    monkeypatch.setattr(os, "environ", {})
    monkeypatch.setattr(os, "getppid", os.getpid)
    monkeypatch.setattr(cores, "_claim", None)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {4, 6})
    monkeypatch.setattr(os, "sched_setaffinity", ask := Mock())
    yield ask
    if cores._claim:
        cores._claim.lock.close()


@pytest.mark.parametrize(("workers", "asked"), [(1, []), (2, [{4}]), (3, [])])
def test_only_with_as_many_workers_as_cores(ask, workers, asked):
    cores.share_among(2)
    cores.share_among(workers)
    cores.take_one()

    assert [call.args[1] for call in ask.call_args_list] == asked


def test_a_worker_that_is_refused_runs_on_all(ask):
    ask.side_effect = PermissionError
    cores.share_among(2)
    cores.take_one()

    ask.reset_mock()
    with cores.on_all():
        assert not ask.called


def test_a_preview_is_made_on_every_core(ask, tmp_path):
    (original := tmp_path / "original").write_bytes(photo())
    cores.share_among(2)
    cores.take_one()

    assert previews.render(original, "image/jpeg", tmp_path).pages
    assert [call.args[1] for call in ask.call_args_list] == [{4}, {4, 6}, {4}]


STEP_IN_A_WORKER = """
import os, subprocess, sys
from approvals.work import cores
from approvals.work.threads import in_thread

os.sched_setaffinity(0, map(int, sys.argv[1:]))
cores.share_among(2)
cores.take_one()
child = [sys.executable, "-Sc", "import os; print(len(os.sched_getaffinity(0)))"]
in_thread(lambda: subprocess.run(child)).result()
with cores.on_all():
    subprocess.run(child)
subprocess.run(child)
"""


def test_a_subprocess_gets_every_core_in_a_step_or_when_asked():
    command = [sys.executable, "-c", STEP_IN_A_WORKER, *map(str, TWO)]
    of_step, when_asked, afterwards = map(int, subprocess.check_output(command).split())
    assert (of_step, when_asked, afterwards) == (2, 2, 1)


def test_a_new_worker_takes_the_core_of_the_one_that_it_replaces(tmp_path):
    with Installation(tmp_path, "sqlite", {}) as server:
        server.command = ["taskset", "--cpu-list", ",".join(map(str, TWO)), *server.command]
        server.start("--workers", "2")
        parent = psutil.Process(server.processes["web"].pid)

        def by_core():
            kept = {child: child.cpu_affinity() for child in parent.children()}
            found = {core[0]: child for child, core in kept.items() if len(core) == 1}
            return found if sorted(found) == TWO else None

        before = until(by_core, 60)
        before[TWO[1]].kill()
        until(lambda: not before[TWO[1]].is_running())
        after = until(by_core, 60)

    assert after[TWO[0]] == before[TWO[0]]
    assert after[TWO[1]] != before[TWO[1]]
