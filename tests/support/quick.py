"""`pytest --quick`, which leaves out the tests that need another process, such as a browser.

Nobody has to mark those. A test is left out if it uses one of the fixtures below, and any other
is skipped at the moment when it tries to start a process.
"""

import os
import sys

import pytest

_FIXTURES = {"stack", "chromium", "address"}
_STARTS = {"subprocess.Popen", "os.fork", "os.posix_spawn", "os.system", "tests.fork"}
_REASON = "It starts a process, so it is left to `make test`."


class Quick:
    def __init__(self):
        self._is_testing = self._has_refused = False
        sys.addaudithook(self._refuse_processes)
        _keep_to_one_core()

    def _refuse_processes(self, event, arguments):
        if event in _STARTS and self._is_testing:
            self._has_refused = True
            pytest.skip(_REASON)

    def pytest_collection_modifyitems(self, config, items):
        config.hook.pytest_deselected(items=list(filter(needs_a_process, items)))
        items[:] = [item for item in items if not needs_a_process(item)]

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self):
        self._is_testing, self._has_refused = True, False
        try:
            return (yield)
        finally:
            self._is_testing = False

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self):
        """A skip in another thread ends only that thread's work, for lack of which a test fails."""
        try:
            return (yield)
        except (Exception, pytest.fail.Exception):
            if self._has_refused:
                pytest.skip(_REASON)
            raise


def _keep_to_one_core():
    """Threads pass the GIL to each other much faster there."""
    if (worker := os.environ.get("PYTEST_XDIST_WORKER")) and sys.platform == "linux":
        cores = sorted(os.sched_getaffinity(0))
        os.sched_setaffinity(0, [cores[int(worker.removeprefix("gw")) % len(cores)]])


def needs_a_process(item):
    return bool(_FIXTURES.intersection(item.fixturenames))
