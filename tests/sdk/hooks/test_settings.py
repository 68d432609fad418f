"""`--print-config`, `--help` and the time limits."""

import json
import shlex
import subprocess

import pytest
from waypost_client.hooks import options

from tests.support.hooks import EVENTS, PROGRAM
from tests.support.printed import as_a_service, block

pytestmark = pytest.mark.sqlite

# What each agent gives a hook whose settings name no limit. Cursor's is a cautious guess.
SECONDS_BY_DEFAULT = {"claude-code": 600, "codex": 600, "gemini": 60, "cursor": 30}


def printed_by(*command, **how):
    return subprocess.check_output(command, stdin=subprocess.DEVNULL, text=True, **how)


def hook_in(settings, agent):
    [entry] = settings["hooks"][EVENTS[agent]]
    return entry if agent == "cursor" else entry["hooks"][0]


def test_the_printed_command_works_from_any_folder_and_has_no_token(each_agent, site, tmp_path):
    (folder := tmp_path / "it's $HOME; here").mkdir()
    (folder / "hook").symlink_to(PROGRAM)
    command = ["./hook", *each_agent.command[1:], "--editable", "--print-config"]

    printed = printed_by(*command, cwd=folder, env=as_a_service(site))
    each_agent.call(command=["sh", "-c", hook_in(json.loads(printed), each_agent.agent)["command"]])

    assert (bool(each_agent.asked[0]["editable"]), site.shop.token in printed) == (True, False)


@pytest.mark.parametrize("agent", EVENTS)
@pytest.mark.parametrize("wait", [[], ["--wait", "0"], ["--wait", "7200.5"]])
def test_the_agents_limit_is_longer_than_the_hooks(agent, wait):
    given = options.parse(["--agent", agent, "--policy", "on call", *wait])

    hook = hook_in(given.settings("/bin/waypost-hook"), agent)

    assert options.parse(shlex.split(hook["command"])[1:]) == given
    assert given.hold < given.limit < hook["timeout"] / (1000 if agent == "gemini" else 1)
    assert wait or given.limit < SECONDS_BY_DEFAULT[agent]


def test_cursor_is_set_to_fail_closed():
    settings = options.parse(["--agent", "cursor"]).settings("/bin/waypost-hook")

    assert (settings["version"], hook_in(settings, "cursor")["failClosed"]) == (1, True)


def test_the_docs_show_the_settings_that_their_command_prints():
    *_, command = block("docs/hooks.md", "--print-config", "sh").splitlines()

    printed = printed_by(PROGRAM, *shlex.split(command)[1:])

    shown = block("docs/hooks.md", "PreToolUse", "json")
    assert json.loads(shown.replace("/usr/local/bin/waypost-hook", str(PROGRAM))) == json.loads(
        printed
    )


def test_help_is_printed_though_stdin_stays_open():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([PROGRAM, "--help"], **pipes) as process:
        assert (b"--print-config" in process.stdout.read(), process.wait()) == (True, 0)


def test_no_settings_are_printed_for_bad_options():
    command = [PROGRAM, "--agent", "codex", "--wait", "soon", "--print-config"]

    ended = subprocess.run(command, input="", capture_output=True, text=True)

    assert (ended.returncode, ended.stdout, "'soon'" in ended.stderr) == (2, "", True)
