"""One suite for everything that holds a tool's call: the gateway, the hook and each adapter.

Each has a small program, which runs a scripted agent as `PROGRAM FOLDER [--wait]`:

- The model's first turn calls the tool `refund(order: int, amount: int)` once for each entry of
  `FOLDER/calls.json`. Its next turn ends the run.
- The tool adds its arguments to `FOLDER/ran.jsonl`, as a line. Reviewers may edit them.
- Whatever the next process needs is kept in `FOLDER/state`. If that exists, the program resumes.
- It exits at a call that has no decision, unless it has `--wait`. Its last line is then
  `{"status": "waiting"}`, and otherwise `{"status": "finished", "told": TEXT}`, where the text is
  all that the model was told about its calls.
- The folder's name is the run's id. It reads WAYPOST_URL and WAYPOST_TOKEN, and soon gives up.
"""

import itertools
import json
import os
import signal
import subprocess
import sys
from pathlib import Path
from uuid import uuid4

import pytest

from tests.support.forks import Fork
from tests.support.installation import free_port
from tests.support.node import ROOT, TYPESCRIPT, node_for
from tests.support.rules import ruled_service
from tests.support.waiting import until

pytestmark = pytest.mark.sqlite

AGENTS = "tests.sdk.behaviours.agents"
PROGRAMS = [
    *sorted(Path(__file__).with_name("agents").glob("*.py")),
    *sorted((TYPESCRIPT / "test/agents").glob("*.ts")),
]
# Importing these takes seconds, so their programs are forked from a process that has done it.
FRAMEWORKS = {
    "via_adk.py": (
        "google.adk.runners",
        "google.adk.tools.agent_tool",
        "google.adk.agents.llm_agent",
        "google.adk.flows.llm_flows.auto_flow",
    ),
    "via_openai_agents.py": ("agents", "agents.testing"),
    "via_pydantic_ai.py": ("pydantic_ai", "pydantic_ai.models.function"),
}
RULES = [
    {"name": "small", "when": [{"path": "/data/arguments/amount", "below": 5}], "then": "approve"},
    {
        "name": "huge",
        "when": [{"path": "/data/arguments/amount", "above": 9000}],
        "then": "reject",
        "comment": "Nobody refunds that much.",
    },
]


class Agent:
    def __init__(self, program, folder, service):
        self._program, self._folder, self._service = program, folder, service
        # Forks of one parent hash strings alike, which a run that resumes must not depend on.
        self._parents = itertools.cycle(range(2))
        self.order = uuid4().int % 10**9
        self.processes = []

    def will_refund(self, *amounts):
        calls = [{"order": self.order, "amount": amount} for amount in amounts]
        (self._folder / "calls.json").write_text(json.dumps(calls))

    def start(self, *options, url=None):
        address = {
            "WAYPOST_URL": url or self._service.base_url,
            "WAYPOST_TOKEN": self._service.token,
        }
        output = self._folder.with_name(uuid4().hex)
        with Path(os.devnull).open() as nothing, output.open("w") as out:
            process = self._start([self._folder, *options], os.environ | address, nothing, out)
        process.output = output
        self.processes.append(process)
        return process

    def _start(self, arguments, environment, stdin, out):
        if libraries := FRAMEWORKS.get(self._program.name):
            command = [sys.executable, "-m", f"{AGENTS}.{self._program.stem}", *arguments]
            streams = (stdin, out, sys.stderr)
            return Fork(command, environment, ROOT, streams, libraries, next(self._parents))
        runner = node_for(TYPESCRIPT) if self._program.suffix == ".ts" else sys.executable
        command = [runner, self._program, *arguments]
        return subprocess.Popen(
            command, env=environment, stdin=stdin, stdout=out, start_new_session=True
        )

    def advance(self, *options):
        return outcome_of(self.start(*options))

    @property
    def saved(self):
        return (self._folder / "state").read_bytes()

    def restore(self, saved):
        (self._folder / "state").write_bytes(saved)

    @property
    def refunded(self):
        path = self._folder / "ran.jsonl"
        lines = path.read_text().splitlines() if path.exists() else []
        return sorted(json.loads(line)["amount"] for line in lines)

    @property
    def asked(self):
        """Its approvals, by amount and then oldest first."""
        found = self._service.get("/approvals?limit=200").json()["results"]
        own = [each for each in reversed(found) if arguments(each)["order"] == self.order]
        return sorted(own, key=lambda each: arguments(each)["amount"])


def arguments(approval):
    return approval["draft"]["data"]["arguments"]


def outcome_of(process):
    assert process.wait(120) == 0
    return json.loads(process.output.read_text().splitlines()[-1])


def kill(process):
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()


@pytest.fixture(scope="session")
def ruled(site):
    return ruled_service(site.installation, RULES)


@pytest.fixture(params=PROGRAMS, ids=lambda program: program.name)
def agent(request, ruled, tmp_path):
    (folder := tmp_path / uuid4().hex).mkdir()
    agent = Agent(request.param, folder, ruled)
    yield agent
    for process in agent.processes:
        if process.poll() is None:
            kill(process)


@pytest.fixture
def parked(agent):
    """The approval of a refund of 120, whose agent has exited."""
    agent.will_refund(120)
    assert agent.advance() == {"status": "waiting"}
    [approval] = agent.asked
    assert agent.refunded == []
    return approval


def test_an_approved_call_runs_in_another_process(agent, parked, site):
    assert parked["draft"]["data"]["tool"] == "refund"
    site.reviewer.vote(parked)

    assert agent.advance()["status"] == "finished"

    [approval] = agent.asked
    assert (agent.refunded, bool(approval["use"]["redeemed_at"])) == ([120], True)


def test_an_edit_is_what_runs_and_the_model_is_told(agent, parked, site):
    data = {**parked["draft"]["data"], "arguments": {"order": agent.order, "amount": 60}}
    assert site.reviewer.vote(parked, draft={"data": data}).status_code == 200

    told = agent.advance()["told"]

    assert agent.refunded == [60]
    assert "amount is 60 (you sent 120)" in told
    assert agent.asked[0]["use"]["matches"] is not False


def test_a_rejection_reaches_the_model_with_its_reason(agent, parked, site):
    site.reviewer.vote(parked, "reject", comment="It was refunded last week.")

    assert "It was refunded last week." in agent.advance()["told"]
    assert (agent.refunded, len(agent.asked)) == ([], 1)


def test_a_call_whose_approval_expired_does_not_run(agent, parked, site):
    site.installation.run(
        "shell",
        "--command",
        "from approvals import clock; at = clock.now();"
        f"Approval.objects.filter(pk={parked['id']!r}).update(deadline_at=at, due_at=at)",
    )
    until(lambda: agent.asked[0]["status"] == "expired")

    assert "expired" in agent.advance()["told"]
    assert agent.refunded == []


def test_what_rules_decide_needs_no_pause(agent):
    agent.will_refund(3, 9999)

    told = agent.advance()["told"]

    assert (agent.refunded, "Nobody refunds that much." in told) == ([3], True)
    assert [each["decision"]["rule"] for each in agent.asked] == ["small", "huge"]


def test_parallel_calls_each_get_their_own_decision(agent, site):
    agent.will_refund(10, 20, 30)
    agent.advance()
    first, second, third = agent.asked
    assert len({each["title"] for each in agent.asked}) == 3
    site.reviewer.vote(third)
    site.reviewer.vote(second, "reject", comment="Not the second.")
    assert agent.advance() == {"status": "waiting"}
    assert agent.refunded in ([], [30])
    site.reviewer.vote(first)

    assert "Not the second." in agent.advance()["told"]
    assert (agent.refunded, len(agent.asked)) == ([10, 30], 3)


def test_a_kill_while_waiting_loses_no_approval(agent, site):
    agent.will_refund(120)
    waiting = agent.start("--wait")
    [approval] = until(lambda: agent.asked, 120)
    kill(waiting)
    again = agent.start("--wait")
    site.reviewer.vote(approval)

    assert outcome_of(again)["status"] == "finished"
    assert (agent.refunded, len(agent.asked)) == ([120], 1)


def test_a_run_that_is_resumed_twice_runs_its_call_once(agent, parked, site):
    saved = agent.saved
    site.reviewer.vote(parked)

    for process in [agent.start(), agent.start()]:
        outcome_of(process)
    agent.restore(saved)
    agent.advance()

    assert agent.refunded == [120]


def test_nothing_runs_while_waypost_is_down_and_the_approval_keeps(agent, parked, site):
    saved = agent.saved
    site.reviewer.vote(parked)

    agent.start(url=f"http://127.0.0.1:{free_port()}").wait(120)
    assert agent.refunded == []

    agent.restore(saved)
    agent.advance()
    assert (agent.refunded, len(agent.asked)) == ([120], 1)
