"""examples/WaypostApprovals.java, run as docs/java.md says."""

import json
import os
import re
import shutil
import subprocess
import textwrap
from uuid import uuid4

import pytest

from tests.support import printed
from tests.support.peers import drop_after_accepting, status
from tests.support.rules import approving, ruled_service
from waypost.demo.fake_google import PROJECT

pytestmark = pytest.mark.sqlite

PAGE = "docs/java.md"
AWKWARD = "".join(map(chr, range(0xA0))) + '\\u0041 \\" %s "}, "policy": "x é 日本 \u2028 🙂\r\n'


@pytest.fixture(scope="module")
def jdk():
    modules = shutil.which("java") and subprocess.getoutput("java --list-modules")
    compiler = re.search(r"jdk\.compiler@(\d+)", modules or "")
    if not compiler or int(compiler[1]) < 17:
        pytest.skip("This needs JDK 17 or later: apt install default-jdk-headless")


@pytest.fixture
def execution_id():
    return str(uuid4())


@pytest.fixture
def callback(waypost):
    return waypost.google.create_callback()


@pytest.fixture
def java(jdk, waypost, execution_id, callback, tmp_path):
    (tmp_path / "examples").symlink_to(printed.ROOT / "examples")
    environment = {
        **os.environ,
        # Under this locale, JDK 17's default charset is ASCII.
        "LC_ALL": "C",
        "WAYPOST_URL": waypost.relay.origin,
        "WAYPOST_TOKEN": waypost.service.token,
        "EXECUTION_ID": execution_id,
        "CALLBACK_URL": callback.url,
    }

    def register(text, **settings):
        (tmp_path / "draft.md").write_bytes(text.encode())
        command = ["sh", "-c", "exec " + printed.block(PAGE, "java", "sh")]
        return subprocess.run(
            command,
            env=environment | settings,
            cwd=tmp_path,
            capture_output=True,
            text=True,
            timeout=120,
        )

    return register


def test_any_text_is_registered_once_and_the_callback_gets_the_decision(
    waypost, java, execution_id, callback
):
    waypost.relay.faults.extend([drop_after_accepting, status(503, **{"Retry-After": "0"})])

    finished = java(AWKWARD)

    assert finished.returncode == 0, finished.stderr
    [approval] = waypost.approvals_of(execution_id)
    assert json.loads(finished.stdout) == {"approvalId": approval["id"]}
    assert len(waypost.relay.requests) == 3
    waypost.reviewer.vote(approval)
    decision = waypost.google.decision_at(callback)
    assert (decision["approval_id"], decision["approved"]) == (approval["id"], True)
    assert decision["draft"]["text"] == AWKWARD


def test_a_rule_s_decision_reaches_the_callback(waypost, java, callback):
    rule = approving("/text", one_of=["Routine"])
    service = ruled_service(waypost.installation, [rule], "--workflows-project", PROJECT)

    finished = java("Routine", WAYPOST_TOKEN=service.token)

    decision = waypost.google.decision_at(callback)
    assert json.loads(finished.stdout) == {"approvalId": decision["approval_id"]}
    assert (decision["approved"], decision["rule"]) == (True, "routine")


def test_another_text_for_the_same_step_is_refused_at_once(waypost, java, execution_id):
    waypost.service.register(key=f"{execution_id}/draft", draft="The first draft.")

    finished = java("Another draft.")

    assert (finished.returncode, finished.stdout) == (1, "")
    assert re.search("HTTP 422.*key_reused", finished.stderr)
    assert len(waypost.relay.requests) == 1


def test_it_gives_up_after_seven_attempts(waypost, java):
    waypost.relay.faults.extend([status(429, **{"Retry-After": "0"})] * 7)

    finished = java("A draft.")

    assert (finished.returncode, len(waypost.relay.requests)) == (1, 7)
    assert re.search("Gave up.*HTTP 429", finished.stderr)


@pytest.mark.parametrize(("ending", "is_taken"), [("\r\n", True), ("\nmore", False)])
def test_a_token_with_a_line_break_is_never_printed(waypost, java, ending, is_taken):
    finished = java("A draft.", WAYPOST_TOKEN=waypost.service.token + ending)

    assert waypost.service.token not in finished.stderr
    assert (finished.returncode == 0, "line break" in finished.stderr) == (is_taken, not is_taken)


def test_the_page_prints_the_lines_that_run():
    source = (printed.ROOT / "examples" / "WaypostApprovals.java").read_text()

    assert textwrap.indent(printed.block(PAGE, "register", "java"), " " * 12) in source
