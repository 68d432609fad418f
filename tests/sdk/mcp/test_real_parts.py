"""The gateway between real servers and the official clients, and the docs as printed."""

import asyncio
import json
import re
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

import pytest

from tests.sdk.mcp.gateways import COMMAND, approvals_of, edit, environment, listening
from tests.support.api import Api
from tests.support.installation import free_port
from tests.support.node import MCP_PACKAGES, node_for
from tests.support.printed import block
from tests.support.rules import approving, ruled_service
from tests.support.waiting import until

pytestmark = pytest.mark.sqlite

OFFICIAL = [sys.executable, str(Path(__file__).with_name("official_server.py"))]


def installed(package):
    script = MCP_PACKAGES / f"node_modules/@modelcontextprotocol/{package}/dist/index.js"
    return [node_for(MCP_PACKAGES), str(script)]


def python_client(service, target, **options):
    # Loading it takes a second, which other tests need not wait for.
    import mcp

    if isinstance(target, list):
        command, *arguments = target
        target = mcp.StdioServerParameters(
            command=command, args=arguments, env=environment(service)
        )
    return mcp.Client(target, **options)


@contextmanager
def typescript_client(major, service, command, *calls):
    """Gives a function that waits for the results."""
    program = [node_for(MCP_PACKAGES), MCP_PACKAGES / "client.mjs", str(major), json.dumps(calls)]
    options = {"env": environment(service), "stdout": subprocess.PIPE}
    with subprocess.Popen([*program, *command], **options) as process:
        try:
            yield lambda: json.loads(process.communicate(timeout=120)[0])
        finally:
            process.kill()


def pending(service, tag):
    return until(lambda: [it for it in approvals_of(service, tag) if not it["decision"]], 90)[0]


@pytest.fixture(scope="module")
def official_url():
    port = free_port()

    def is_up():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen([*OFFICIAL, str(port)], stderr=subprocess.DEVNULL) as process:
        try:
            until(is_up, 90)
            yield f"http://127.0.0.1:{port}/mcp"
        finally:
            process.kill()


@pytest.fixture(scope="module")
def trusting(site):
    """A service whose rule approves every call to the server `trusted`."""
    return ruled_service(site.installation, [approving("/data/server", one_of=["trusted"])])


def test_the_recipe_in_the_docs_lets_reads_pass_and_asks_for_writes(site, tmp_path):
    (policies := tmp_path / "policies.yaml").write_text(block("docs/gateway.md", "rules:", "yaml"))
    for line in block("docs/gateway.md", "loadpolicies", "sh").splitlines():
        printed = site.installation.run(*line.replace(policies.name, str(policies)).split()[1:])
    service = Api(json.loads(printed)["token"], site.url)
    settings = json.loads("{" + block("docs/gateway.md", '"command"', "json") + "}")["files"]
    options = settings["args"][: settings["args"].index("--") + 1]
    command = [str(Path(sys.executable).with_name(settings["command"])), *options]
    note = tmp_path / "note.txt"
    write = {"name": "write_file", "arguments": {"path": str(note), "content": "Approved."}}
    read = {"name": "read_text_file", "arguments": {"path": str(note)}}
    command += [*installed("server-filesystem"), tmp_path]

    with typescript_client(1, service, command, write, read) as results:
        approval = pending(service, "write_file")
        assert (note.exists(), "Create a new file" in approval["context"]) == (False, True)
        site.reviewer.vote(approval)

        assert results()[1]["structuredContent"] == {"content": "Approved."}
    assert approvals_of(service, "read_text_file")[0]["decision"]["rule"] == "reads"
    assert list(settings["env"]) == ["WAYPOST_URL", "WAYPOST_TOKEN"]


def test_the_typescript_client_of_2026_reads_an_edit_and_a_refusal(agents, site, official_url):
    command, first, second = (
        [*COMMAND, "--editable", "--url", official_url],
        *({"name": "pay", "arguments": {"amount": 120, "region": uuid4().hex}} for _ in range(2)),
    )

    with typescript_client(2, agents, command, first, second) as results:
        edit(site.reviewer, pending(agents, first["arguments"]["region"]), region="zürich")
        refused = pending(agents, second["arguments"]["region"])
        site.reviewer.vote(refused, "reject", comment="Once is enough.")
        paid, not_paid = results()

    assert "io.modelcontextprotocol/serverInfo" in paid["_meta"]
    assert paid["structuredContent"] == {"paid": 120, "to": "zürich"}
    assert "Once is enough." in not_paid["content"][0]["text"]


def test_the_typescript_client_runs_a_task_and_learns_why_another_did_not(agents, site):
    topics = [uuid4().hex, uuid4().hex]
    tool = {"name": "simulate-research-query", "task": True}
    calls = [{**tool, "arguments": {"topic": topic}} for topic in topics]
    command = [*COMMAND, "--editable", "--", *installed("server-everything")]

    with typescript_client(1, agents, command, *calls) as results:
        assert edit(site.reviewer, pending(agents, topics[0]), topic=3).status_code == 400
        edit(site.reviewer, pending(agents, topics[0]), topic="Otters")
        site.reviewer.vote(pending(agents, topics[1]), "reject", comment="Known already.")
        done, refused = results()

    assert ["Otters" in block["text"] for block in done["content"]] == [True, True]
    assert "Known already." in refused["content"][0]["text"]
    assert approvals_of(agents, topics[0])[0]["use"]["result"] == "done"


def test_the_everything_server_looks_the_same_through_the_gateway(trusting):
    from mcp_types import CreateMessageResult, TextContent

    async def sample(context, params):
        return CreateMessageResult(role="assistant", content=TextContent(text="Yes."), model="none")

    async def look(command):
        steps = []

        async def progress(step, total, message):
            steps.append(step)

        async with python_client(trusting, command, sampling_callback=sample) as client:
            slow = {"duration": 0.2, "steps": 2}
            seen = [
                await client.call_tool("trigger-long-running-operation", slow, None, progress),
                await client.call_tool("trigger-sampling-request", {"prompt": "Is it so?"}),
                await client.call_tool("get-structured-content", {"location": "Chicago"}),
                await client.call_tool("get-tiny-image", {}),
                *[await client.list_tools(), await client.list_prompts()],
                await client.list_resources(),
            ]
            assert not any(each.is_error for each in seen[:4])
            return [client.server_info, steps[0], *seen]

    server = installed("server-everything")

    gated = asyncio.run(look([*COMMAND, "--name", "trusted", "--", *server]))

    assert gated == asyncio.run(look(server))
    assert approvals_of(trusting, "get-tiny-image")[0]["use"]["result"] == "done"


@pytest.mark.parametrize(
    ("transport", "mode"),
    [("stdio", "auto"), ("url", "legacy"), ("listen", "auto"), ("listen", "legacy")],
)
def test_the_python_client_gets_an_edited_result_after_progress(
    agents, site, official_url, transport, mode
):
    region = uuid4().hex

    async def decide(step, total, message):
        if step == 0:
            edit(site.reviewer, pending(agents, region), amount=60, region="zürich")

    async def pay(target):
        async with python_client(agents, target, mode=mode) as client:
            await client.list_tools()
            result = await client.call_tool("pay", {"amount": 120, "region": region}, 90, decide)
            return client.protocol_version, result

    if transport != "listen":
        server = ["--", *OFFICIAL] if transport == "stdio" else ["--url", official_url]
        version, result = asyncio.run(pay([*COMMAND, "--editable", *server]))
    else:
        with listening(agents, official_url, "--editable") as (_, url):
            version, result = asyncio.run(pay(url))

    assert version == {"auto": "2026-07-28", "legacy": "2025-11-25"}[mode]
    assert result.structured_content == {"paid": 60, "to": "zürich"}
    assert "amount is 60" in result.content[-1].text


def test_the_python_clients_rounds_use_one_approval(trusting, official_url):
    from mcp_types import ElicitResult

    async def answer(context, params):
        return ElicitResult(action="accept", content={"name": "finance-1"})

    async def call(command):
        async with python_client(trusting, command, elicitation_callback=answer) as client:
            return await client.call_tool("test_input_required_result_multi_round", {"tag": tag})

    tag = uuid4().hex

    result = asyncio.run(call([*COMMAND, "--name", "trusted", "--url", official_url]))

    [approval] = approvals_of(trusting, tag)
    assert (result.is_error, approval["use"]["result"]) == (False, "done")


def conformance(url, version, folder):
    """Each check's scenario, name and status."""
    command = [*installed("conformance"), "server", "--url", url, "--requirements", version]
    subprocess.run([*command, "-o", folder], capture_output=True, timeout=600, check=False)
    return sorted(
        (re.sub(r"-\d{4}-\d\d-\d\dT.*", "", file.parent.name), check["id"], check["status"])
        for file in folder.glob("*/checks.json")
        for check in json.loads(file.read_text())
        if check["status"] != "INFO"
    )


@pytest.mark.parametrize(("version", "at_least"), [("2025-11-25", 58), ("2026-07-28", 153)])
def test_the_conformance_suite_scores_the_same_through_the_gateway(
    trusting, official_url, tmp_path, version, at_least
):
    def calls_on_record():
        return len(trusting.get("/approvals?limit=200").json()["results"])

    direct, before = conformance(official_url, version, tmp_path / "direct"), calls_on_record()

    with listening(trusting, official_url, "--name", "trusted") as (_, url):
        gated = conformance(url, version, tmp_path / "gated")

    statuses = [status for *_, status in gated]
    print(f"{version}: {statuses.count('SUCCESS')} passed, {statuses.count('FAILURE')} failed")
    assert gated == direct
    assert statuses.count("SUCCESS") >= at_least
    assert calls_on_record() - before >= 10
