import re
import subprocess
import sys
from pathlib import Path

TESTS = """
import subprocess
from concurrent.futures import ThreadPoolExecutor
from tests.support.installation import Installation

def test_plain(db):
    pass

def test_with_a_site(site):
    pass

def test_with_a_program(tmp_path):
    subprocess.run(["true"])

def test_with_a_program_in_a_thread():
    with ThreadPoolExecutor() as pool:
        assert pool.submit(subprocess.run, ["true"]).exception() is None

def test_with_a_command(tmp_path):
    Installation(tmp_path).run()
"""


def test_a_quick_run_leaves_out_every_test_that_needs_a_process(tmp_path, monkeypatch):
    monkeypatch.delenv("TEST_SKIP_NOTHING", raising=False)
    (tmp_path / "test_sample.py").write_text(TESTS)
    (tmp_path / "conftest.py").write_text("from tests.conftest import *")
    options = ["--quick", "-v", "-c", "pyproject.toml", tmp_path]

    output = subprocess.check_output(
        [sys.executable, "-m", "pytest", *options], cwd=Path(__file__).parents[1], text=True
    )

    assert dict(re.findall(r"::test_(\S+) ([A-Z]+)", output)) == {
        "plain": "PASSED",
        "with_a_program": "SKIPPED",
        "with_a_program_in_a_thread": "SKIPPED",
        "with_a_command": "SKIPPED",
    }
