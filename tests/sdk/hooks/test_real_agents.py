"""Codex and Gemini CLI themselves, with the settings that the hook prints."""

import json
import subprocess
import sys
from shutil import which

import pytest

from tests.support.coding_agents import PACKAGES
from tests.support.node import ROOT, node_for
from tests.support.printed import block

pytestmark = pytest.mark.sqlite

# Only loopback is inside it, and every process in it ends with the first.
NAMESPACE = ["unshare", "--map-root-user", "--net", "--pid", "--mount-proc", "--kill-child"]
SHELLS = {"codex": ("exec_command", "cmd"), "gemini": ("run_shell_command", "command")}
PATCH = "*** Begin Patch\n*** Add File: {}\n+{}\n*** End Patch\n"
FILE_CALLS = {
    "codex": [
        {"tool": "apply_patch", "input": PATCH.format("notes", "second")},
        {
            "tool": "apply_patch",
            "input": PATCH.format("plan", "asked"),
            "vote": {"edit": {"command": PATCH.format("plan", "approved")}},
        },
        {
            "tool": "exec_command",
            "input": {"cmd": "touch inexact"},
            "vote": {"edit": {"command": "touch inexact", "workdir": "/"}},
        },
    ],
    "gemini": [
        {"tool": "write_file", "input": {"file_path": "notes", "content": "second\n"}},
        {
            "tool": "write_file",
            "input": {"file_path": "plan", "content": "asked\n"},
            "vote": {"edit": {"file_path": "plan", "content": "approved\n"}},
        },
        {
            "tool": "run_shell_command",
            "input": {"command": "touch inexact", "description": "Make a file."},
            "vote": {"edit": {"command": "touch inexact"}},
        },
    ],
}


def sessions_of(agent):
    def shell(command, **vote):
        tool, argument = SHELLS[agent]
        return {"tool": tool, "input": {argument: command}, "vote": vote}

    calls = [
        shell("echo yes > allowed"),
        shell("touch rejected", action="reject", comment="Not on a Friday."),
        shell("echo 120 > edited", edit={"command": "echo 60 > edited"}),
        *FILE_CALLS[agent],
    ]
    unasked = {"agent": agent, "calls": [shell("touch unasked")]}
    return {
        "reviewed": {"agent": agent, "calls": calls},
        "misspelt": {**unasked, "command": "{} --agent gemeni"},
        "missing": {**unasked, "command": "/missing{} || exit 2"},
    }


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    if not (PACKAGES / "node_modules").is_dir():
        pytest.skip(f"It needs 500 MB of agents: npm ci --prefix {PACKAGES.relative_to(ROOT)}")
    node_for(PACKAGES)
    if not which("unshare") or subprocess.run([*NAMESPACE, "true"]).returncode:
        pytest.skip("It needs a network namespace, from `unshare`.")
    sessions = {f"{a}-{name}": each for a in SHELLS for name, each in sessions_of(a).items()}
    sessions["in-actions"] = {
        "agent": "gemini",
        "calls": sessions["gemini-reviewed"]["calls"][:1],
        "variables": {"GITHUB_SHA": "0" * 40},
        "hook": json.loads(f"{{{block('docs/hooks.md', '$WAYPOST_TOKEN', 'json')}}}"),
    }
    program = [sys.executable, "-m", "tests.support.coding_agents", tmp_path_factory.mktemp("real")]
    printed = subprocess.check_output(
        [*NAMESPACE, *program], input=json.dumps(sessions), text=True, cwd=ROOT, timeout=900
    )
    return json.loads(printed)


@pytest.fixture(params=SHELLS)
def agent(request):
    return request.param


@pytest.fixture
def reviewed(outcomes, agent):
    return outcomes[f"{agent}-reviewed"]


def test_only_what_was_approved_runs_and_with_the_reviewers_edits(reviewed):
    assert reviewed["files"] == {
        "allowed": "yes\n",
        "edited": "60\n",
        "notes": "second\n",
        "plan": "approved\n",
    }


def test_the_model_learns_of_a_rejection_and_of_an_edit(reviewed, agent):
    _, rejected, edited, *_ = reviewed["told"]

    assert "Not on a Friday." in rejected
    assert {"codex": "echo 60 > edited", "gemini": "modified by a hook"}[agent] in edited


def test_the_reviewer_sees_the_command_the_directory_and_the_diff(reviewed):
    command, _, _, file, *_ = reviewed["approvals"]

    assert (command["title"], "/project\n" in command["context"]) == ("echo yes > allowed", True)
    assert (file["draft"]["format"], "\n+second\n" in file["draft"]["text"]) == ("diff", True)


def test_an_edit_that_the_agent_cannot_apply_is_not_redeemed(reviewed):
    use = reviewed["approvals"][-1]["use"]

    assert (use["redeemed_at"], use["result"]) == (None, "failed")
    assert "a reviewer changed its arguments" in reviewed["told"][-1]


@pytest.mark.parametrize(("session", "told"), [("misspelt", "gemeni"), ("missing", "/missing")])
def test_a_mistake_in_the_settings_blocks_the_call(outcomes, agent, session, told):
    outcome = outcomes[f"{agent}-{session}"]

    assert (outcome["files"], told in outcome["told"][0]) == ({}, True)


def test_the_docs_get_the_variables_past_gemini_in_github_actions(outcomes):
    assert outcomes["in-actions"]["files"] == {"allowed": "yes\n"}
    assert len(outcomes["in-actions"]["approvals"]) == 1
