"""The real Codex and Gemini CLI, with the real hook, a Waypost and a scripted model.

This is a program, for a network namespace of its own. It reads a list of sessions from stdin, and
prints what came of each.
"""

import fcntl
import json
import os
import socket
import struct
import subprocess
import sys
from pathlib import Path

import django

from tests.support import hooks
from tests.support.installation import Installation
from tests.support.waiting import until
from waypost.demo.loopback import LoopbackServer, Reply

PACKAGES = Path(__file__).parents[1] / "sdk/hooks/agents"
_PROGRAMS = PACKAGES / "node_modules/.bin"


class _Model(LoopbackServer):
    """It makes one call in each turn, and keeps what it was told about each."""

    def __init__(self, calls):
        super().__init__()
        self._calls, self.told = calls, []

    def answer(self, request):
        if request.method != "POST":
            return Reply(404)
        self.told = self.results_in(json.loads(request.body))
        call = next(iter(self._calls[len(self.told) :]), None)
        stream = "".join(f"data: {json.dumps(event)}\n\n" for event in self.turn(call))
        return Reply(200, stream, {"Content-Type": "text/event-stream"})


class Codex(_Model):
    settings_file = ".codex/hooks.json"

    def results_in(self, asked):
        items = [each for each in asked["input"] if each.get("role") not in ("user", "assistant")]
        results, since = [], []
        for item in items:
            if item.get("type", "").endswith("_call"):
                results.append(since := [])
            else:
                since.append(item.get("output") or item.get("content"))
        return [json.dumps(each) for each in results]

    def turn(self, call):
        named = {"call_id": f"call-{len(self.told)}"}
        if call is None:
            content = [{"type": "output_text", "text": "Done."}]
            item = {"type": "message", "role": "assistant", "content": content}
        elif call["tool"] == "apply_patch":
            item = {
                "type": "custom_tool_call",
                "name": "apply_patch",
                "input": call["input"],
                **named,
            }
        else:
            arguments = json.dumps(call["input"])
            item = {"type": "function_call", "name": call["tool"], "arguments": arguments, **named}
        yield {"type": "response.output_item.done", "item": item}
        yield {"type": "response.completed", "response": {"id": f"turn-{len(self.told)}"}}

    def prepare(self, home, settings):
        (home / self.settings_file).write_text(json.dumps(settings))
        (home / ".codex/config.toml").write_text(f"""
            model = "gpt-5.5"
            model_provider = "scripted"
            check_for_update_on_startup = false
            analytics.enabled = false
            feedback.enabled = false
            features.plugins = false
            features.apps = false
            [model_providers.scripted]
            name = "Scripted"
            base_url = "{self.origin}"
        """)
        # A person would be asked to trust the hook. The namespace is the sandbox here.
        options = "--dangerously-bypass-hook-trust --sandbox danger-full-access"
        return [_PROGRAMS / "codex", "exec", "--skip-git-repo-check", *options.split(), "Go."], {}


class Gemini(_Model):
    settings_file = ".gemini/settings.json"

    def results_in(self, asked):
        parts = [part for content in asked["contents"] for part in content["parts"]]
        return [json.dumps(part) for part in parts if "functionResponse" in part]

    def turn(self, call):
        part = {"text": "Done."}
        if call:
            part = {"functionCall": {"name": call["tool"], "args": call["input"]}}
        content = {"role": "model", "parts": [part]}
        yield {"candidates": [{"content": content, "finishReason": "STOP"}]}

    def prepare(self, home, settings):
        quiet = {
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "privacy": {"usageStatisticsEnabled": False},
            "telemetry": {"enabled": False},
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "tools": {"useRipgrep": False},
        }
        (home / self.settings_file).write_text(json.dumps({**quiet, **settings}))
        variables = {
            "GEMINI_API_KEY": "only-for-tests",
            "GOOGLE_GEMINI_BASE_URL": self.origin,
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
            "GEMINI_CLI_NO_RELAUNCH": "true",
        }
        options = "--yolo --model gemini-2.5-flash --prompt Go."
        return [_PROGRAMS / "gemini", *options.split()], variables


def _run(site, folder, agent, calls, command="{}", hook=(), variables=()):
    """`command` is a format over the one that the hook prints. `hook` has further settings."""
    model = {"codex": Codex, "gemini": Gemini}[agent](calls)
    home, project, temporary = (folder / name for name in ("home", "project", "temporary"))
    for each in ((home / model.settings_file).parent, project, temporary):
        each.mkdir(parents=True)
    environment = {
        **{name: os.environ[name] for name in ("PATH", "PYTHONPATH") if name in os.environ},
        **{"HOME": home, "TMPDIR": temporary},
        **{"WAYPOST_URL": site.url, "WAYPOST_TOKEN": site.shop.token},
        **dict(variables),
    }
    earlier = len(_approvals(site))
    with model, (folder / "log").open("w") as log:
        arguments, its_own = model.prepare(home, _settings(agent, command, hook))
        streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
        process = subprocess.Popen(arguments, cwd=project, env=environment | its_own, **streams)
        until(lambda: _review(site, calls, model) or process.poll() is not None, 300)
    assert len(model.told) == len(calls), (folder / "log").read_text()
    return {
        "files": {each.name: each.read_text() for each in project.iterdir() if each.is_file()},
        "told": model.told,
        "approvals": _approvals(site)[earlier:],
    }


def _settings(agent, command, more):
    printing = [hooks.PROGRAM, "--agent", agent, "--editable", "--print-config"]
    settings = json.loads(subprocess.check_output(printing, stdin=subprocess.DEVNULL))
    [[group]] = settings["hooks"].values()
    [hook] = group["hooks"]
    hook.update(more, command=command.format(hook["command"]))
    return settings


def _approvals(site):
    return site.shop.get("/approvals?limit=200").json()["results"][::-1]


def _review(site, calls, model):
    """Vote as the call that is being made says. Its `edit` replaces the arguments."""
    for approval in site.shop.get("/approvals?status=pending").json()["results"]:
        vote = dict(calls[len(model.told)].get("vote", {}))
        if edit := vote.pop("edit", None):
            draft = approval["draft"]
            vote["draft"] = {**draft, "data": {**draft["data"], "arguments": edit}}
        answer = site.reviewer.vote(approval, **vote)
        assert answer.ok, answer.text


def _bring_up_loopback():
    set_flags, up = 0x8914, 1
    with socket.socket() as handle:
        fcntl.ioctl(handle, set_flags, struct.pack("16sH22x", b"lo", up))


def main():
    names = [name for _, name in socket.if_nameindex()]
    assert os.getpid() == 1, "The agents may run only in a namespace of their own."
    assert names == ["lo"], names
    _bring_up_loopback()
    django.setup()
    from tests.support import cast

    folder = Path(sys.argv[1])
    with Installation(folder) as installation:
        site = cast.Site.set_up(installation, installation.url)
        installation.start()
        sessions = json.load(sys.stdin)
        print(json.dumps({name: _run(site, folder / name, **sessions[name]) for name in sessions}))


if __name__ == "__main__":
    main()
