"""What the gateway and the hook add to a tool's call."""

import json
import os
import random
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing
from functools import partial
from itertools import count
from pathlib import Path
from statistics import median

from waypost_client import Client
from waypost_client.tools import permits
from waypost_client.tools.calls import ToolCall

from benchmarks import contenders, mcp_peers, race, tables
from benchmarks.contenders import Contender
from benchmarks.mcp_client import McpClient
from benchmarks.tables import Verdict
from tests.support.waiting import until

SAMPLES = 100
EARLIER = 10_000
WAITING = 200
LARGE = 20_000_000

_BIN = Path(sys.executable).parent
_GATEWAY = [str(_BIN / "waypost-mcp"), "--hold=600", "--pass=passed", "--", *mcp_peers.SERVER]
_ROUTINE = {"path": "/data/tool", "one_of": ["routine", "large", "Read"]}
_POLICY = {
    "rules": [{"name": "routine", "when": [_ROUTINE], "then": "approve"}],
    "stages": [{"reviewers": ["group:reviewers"]}],
}
_numbers = count()


def run(workers: int) -> list[Verdict]:
    with contenders.waypost("postgres", workers) as waypost, ExitStack() as running:
        waypost.installation.run("loadpolicies", "-", stdin=json.dumps({"tools": _POLICY}))
        waypost.installation.run("grant", "bench", "--policy=default", "--policy=tools")
        added = json.loads(waypost.installation.run("addservice", "tools", "--policy=tools"))
        environment = {
            **os.environ,
            **{"WAYPOST_URL": waypost.url, "WAYPOST_TOKEN": added["token"]},
            **{"FASTMCP_CHECK_FOR_UPDATES": "off", "FASTMCP_TELEMETRY_MODE": "off"},
        }
        direct, proxy, gateway = (
            running.enter_context(closing(McpClient(command, environment)))
            for command in (mcp_peers.SERVER, mcp_peers.PROXY, _GATEWAY)
        )
        service = running.enter_context(Client(waypost.url, added["token"]))
        return [
            *_calls(waypost, direct, proxy, gateway),
            _hook(environment),
            _history(waypost, service),
            _large(direct, gateway),
            _crowd(waypost, service, gateway),
        ]


def _calls(
    waypost: Contender, direct: McpClient, proxy: McpClient, gateway: McpClient
) -> list[Verdict]:
    with closing(waypost.client()) as client:
        bare, proxied, passed, new, repeated, cycle = _compare(
            {
                "With nothing between": partial(_call, direct, "passed"),
                "Through fastmcp's proxy": partial(_call, proxy, "passed"),
                "Through the gateway, with `--pass`": partial(_call, gateway, "passed"),
                "Approved by a rule": partial(_call, gateway, "routine"),
                "Approved by a rule, the same call each time": partial(
                    _call, gateway, "routine", -1
                ),
                "A human cycle": client.cycle,
            }
        )
    ratio = (max(new, repeated) - bare) / cycle
    return [
        Verdict(
            "Time added to a call that passes through",
            "Less than fastmcp's proxy adds",
            f"{passed - bare:.1f} ms, against {proxied - bare:.1f} ms",
            passed < proxied,
        ),
        Verdict(
            "Time added to a call that a rule approves",
            "At most 1.5 times an idle human cycle",
            f"{ratio:.2f} times",
            ratio <= 1.5,
        ),
    ]


def _hook(environment: Mapping[str, str]) -> Verdict:
    def hook(path: str | None = None) -> None:
        event = {
            **{"hook_event_name": "PreToolUse", "session_id": "bench", "tool_name": "Read"},
            "tool_input": {"file_path": path or f"notes/{next(_numbers)}.md"},
        }
        command = [str(_BIN / "waypost-hook"), "--agent=claude-code"]
        answer = subprocess.check_output(command, input=json.dumps(event).encode(), env=environment)
        if json.loads(answer)["hookSpecificOutput"]["permissionDecision"] != "allow":
            raise RuntimeError(f"The hook did not allow the call: {answer!r}")

    bare, new, repeated = _compare(
        {
            '`python -c "import httpx"`': partial(
                subprocess.check_call, [sys.executable, "-c", "import httpx"]
            ),
            "The hook, approved by a rule": hook,
            "The hook, the same call each time": partial(hook, "README.md"),
        }
    )
    ratio = max(new, repeated) / bare
    measure, target = (
        "A hook's whole run, when a rule approves",
        "At most 1.5 times importing httpx",
    )
    return Verdict(measure, target, f"{ratio:.2f} times", ratio <= 1.5)


def _history(waypost: Contender, service: Client) -> Verdict:
    def hold(scope: str) -> permits.Permit:
        return service.perform(permits.hold(ToolCall("routine", {}), scope, {}, 0))

    hold("young")
    call = f"earlier_copies({hold('old').approval.id!r}, {EARLIER - 1})"
    contenders.in_shell(
        waypost.installation, f"from benchmarks.parking import earlier_copies; {call}"
    )
    young, old = _compare(
        {
            "A new process finds a call that was made before": partial(hold, "young"),
            f"The same, after {EARLIER:,} such calls": partial(hold, "old"),
        }
    )
    measure = f"Finding a call's approval after {EARLIER:,} earlier ones"
    return Verdict(measure, "Within 1.2 times", f"{old / young:.2f} times", old / young <= 1.2)


def _large(direct: McpClient, gateway: McpClient) -> Verdict:
    expected, intact = mcp_peers.text_of(LARGE), []

    def fetch(client: McpClient) -> None:
        intact.append(client.text(client.begin("large", LARGE)) == expected)

    bare, gated = _compare(
        {
            "A 20 MB result, with nothing between": partial(fetch, direct),
            "A 20 MB result, approved by a rule": partial(fetch, gateway),
        },
        samples=10,
    )
    measured = f"{sum(intact)} of {len(intact)} intact; {gated - bare:.0f} ms added"
    return Verdict("A 20 MB tool result", "Passes intact", measured, all(intact))


def _crowd(waypost: Contender, service: Client, gateway: McpClient) -> Verdict:
    def others(when: str) -> list[float]:
        return _compare(
            {
                f"With `--pass`, {when}": partial(_call, gateway, "passed"),
                f"Approved by a rule, {when}": partial(_call, gateway, "routine"),
            }
        )

    before = others("while no call waits")
    ids = {number: gateway.begin("held", number) for number in range(WAITING)}
    until(lambda: len(service.approvals(status="pending")) == WAITING, 120)
    meanwhile = others(f"while {WAITING} wait")
    with closing(waypost.client()) as client:
        for approval in service.approvals(status="pending"):
            client.approve(approval.raw)
    right = sum(gateway.text(id) == str(number) for number, id in ids.items())
    ratio = max(slow / usual for slow, usual in zip(meanwhile, before, strict=True))
    return Verdict(
        f"{WAITING} calls waiting at once",
        "Each gets its result; other calls within 2 times",
        f"{right} did; {ratio:.2f} times",
        right == WAITING and ratio <= 2,
    )


def _call(client: McpClient, tool: str, number: int | None = None) -> None:
    number = next(_numbers) if number is None else number
    if client.text(client.begin(tool, number)) != str(number):
        raise RuntimeError("The call got another's result.")


def _compare(work: Mapping[str, Callable[[], object]], samples: int = SAMPLES) -> list[float]:
    """Prints a table, and gives each median in milliseconds."""
    measures = {name: partial(_idle_milliseconds, each) for name, each in work.items()}
    times = race.in_turns(measures, samples, "Milliseconds")
    tables.table(
        ["Median (range)", "ms"], [[name, tables.spread(each, 1)] for name, each in times.items()]
    )
    return [median(each) for each in times.values()]


def _idle_milliseconds(work: Callable[[], object]) -> float:
    # An uneven pause, so that the samples do not fall in step with a sweep.
    time.sleep(random.uniform(0.05, 0.1))
    started = time.perf_counter()
    work()
    return (time.perf_counter() - started) * 1000
