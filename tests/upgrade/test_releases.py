"""A release stores unfinished work of every kind. Today's code migrates it and finishes it."""

import json
import shlex
import sys
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

import pytest

from chaos.release import CHECKOUT, RELEASES
from tests.support import cast, printed
from tests.support.api import Api
from tests.support.installation import Installation
from tests.support.peers import Receiver, status
from tests.support.waiting import until
from tests.upgrade.releases import Release

FLOWS = ("approval", "signal", "sleep", "agent")
PROGRAM = (sys.executable, str(Path(__file__).with_name("client_program.py")))
STACKS = [
    pytest.param("sqlite", marks=pytest.mark.sqlite),
    pytest.param("postgres", marks=pytest.mark.postgres),
]
# A release ignored the body of an `ack` or a `cancel`, so a service may be sending anything.
ODD_BODIES = [
    b"",
    b"null",
    b"[1]",
    b"done=yes&comment=why",
    b"\xff\xfe\x00",
    b'{"comment": 1, "comment": 2}',
    b'{"result": "ok", "comment": ["why"], "detail": "\\u0000", "\\u0000": 1}',
    b'{"executed": NaN, "comment": "\\ud800"}',
    b'{"executed": 1e999999999999999999999}',
    b"[" * 5000,
    json.dumps({"comment": "x" * 500_000, "detail": "x" * 500_000}).encode(),
    json.dumps(dict.fromkeys(map(str, range(5000)))).encode(),
]
# The commands share a process, because each would take a second to start.
COMMANDS = """
from django.core.management import call_command
for arguments in {}:
    call_command(*arguments)
"""
PRUNE = """
from datetime import timedelta
from approvals.work.drainer import Drainer
from waypost.drivers.drainers import Counting, Pruning
Drainer(Counting()).drain()
Pruning(timedelta(0)).perform(None)
"""


@dataclass
class Work:
    pending: dict
    half_voted: dict
    overdue: dict
    undelivered: dict
    runs: dict[str, dict]


@pytest.fixture(params=RELEASES)
def release(request, tmp_path):
    return Release.install(request.param, tmp_path / "release")


@pytest.mark.parametrize("database", STACKS)
def test_work_that_a_release_stored_is_finished_after_the_upgrade(
    release, database, receiver, tmp_path
):
    flows = {"WAYPOST_FLOWS": "tests.upgrade.flows"}
    with (
        Installation(
            tmp_path, database, flows | release.environment, release.command, migrated=False
        ) as old,
        Receiver() as other_receiver,
    ):
        old.run("migrate")
        site, webhook_secret = add_accounts(old, "shop", receiver)
        old.start()
        work = store_work(site, receiver)
        cancel_and_acknowledge_with_any_body(site)
        histories = {each["id"]: site.shop.events(each) for each in (work.pending, work.half_voted)}

        with todays_code_for(old) as new:
            if database == "sqlite":
                old.kill()
            new.run("migrate")
            (seal := tmp_path / "seal").write_text(new.run("sealaudit"), encoding="utf-8")
            if database == "postgres":
                go_on_working(old, release, other_receiver)
                fail_to_prune(old)
                verify(new, seal)
                old.kill()
            receiver.faults.clear()
            new.start()

            assert {id: site.shop.events({"id": id}) for id in histories} == histories
            finish_approvals(site, work)
            finish_runs(site, work, release)
            webhook = finish_delivery(site, work, receiver)
            new.run("erase", "--approval", work.half_voted["id"], "--reason", "Asked.")
            use_released_client(site, release, webhook, webhook_secret, work.half_voted)
            cancel_and_acknowledge_with_any_body(site)
            act_once_on(site, work.undelivered)
            assert new.attempt("doctor").returncode == 0
            verify(new, seal)


def todays_code_for(old):
    """The same data, address and settings, with nothing added."""
    (folder := old.folder / "today").mkdir()
    new = Installation(folder)
    new.port, new.url = old.port, old.url
    new.environment = old.environment | {"PYTHONPATH": new.environment["PYTHONPATH"]}
    return new


def add_accounts(installation, service, receiver):
    grants = f"--webhook-origin {receiver.origin} --flow {' --flow '.join(FLOWS)}"
    lines = [f"addservice {service} --inline-policies {grants}"]
    for person in (f"{service}-reviewer", f"{service}-lead"):
        lines += [f"adduser {person} --email {person}@example.com --group reviewers"]
        lines += [f"addtoken {person}"]
    script = COMMANDS.format([shlex.split(line) for line in lines])
    output = installation.run("shell", "--verbosity=0", "--command", script)
    secrets = [json.loads(line) for line in output.splitlines() if line.startswith("{")]
    apis = [Api(each["token"], installation.url) for each in secrets]
    return cast.Site(installation, *apis), secrets[0]["webhook_secret"]


def store_work(site, receiver):
    receiver.faults.extend([status(503)] * 1000)
    draft = {"text": "Grüße 👋", "data": {"z": 1.5, "a": 10**20}}
    work = Work(
        pending=site.shop.register(key="pending"),
        half_voted=site.shop.register(policy={"stages": [cast.stage("group:reviewers", quorum=2)]}),
        overdue=site.shop.register(deadline="1h"),
        undelivered=site.shop.register(draft=draft, target=receiver.target),
        runs={flow: start(site, flow) for flow in FLOWS},
    )
    assert site.reviewer.vote(work.half_voted).json()["status"] == "pending"
    work.undelivered = site.reviewer.vote(work.undelivered, comment="Très bien").json()
    edit_and_answer(site, draft)
    until(lambda: site.shop.read(work.undelivered)["delivery"]["last_error"])
    for run in work.runs.values():
        until(lambda run=run: read(site, run)["status"] == "waiting", 60)
    return work


def edit_and_answer(site, draft):
    """Today's code must work out the same hashes from what the release stored."""
    form = {"type": "object", "properties": {"fee": {"type": "number"}, "note": {"type": "string"}}}
    policy = {"stages": [cast.stage("group:reviewers", quorum=2)]}
    approval = site.shop.register(draft=draft, editable=True, form=form, policy=policy)
    edit = {"text": "Hello", "data": {"a": 10**20, "z": 2.25}}
    for voter, ballot in [
        (site.reviewer, {"answers": {"fee": 1.5, "note": "One"}}),
        (site.lead, {"draft": edit, "answers": {"note": None}}),
        (site.reviewer, {}),
    ]:
        approval = voter.vote(approval, **ballot).json()
    assert approval["status"] == "approved"


def go_on_working(old, release, receiver):
    """In a rolling upgrade, the release's processes meet the migrated database."""
    site, _ = add_accounts(old, "depot", receiver)
    approval = site.shop.register(target=receiver.target)
    decision = site.lead.vote(approval).json()["decision"]
    until(lambda: site.shop.read(approval)["delivery"]["status"] == "delivered")
    assert json.loads(receiver.requests[-1].body) == decision
    run = start(site, "agent")
    site.reviewer.vote(asked_by(site, run))
    assert state_at_the_end(site, run)["after"] == str(release.folder)
    assert (old.folder / "refunds").read_text() == f"45 {release.folder}\n"


def fail_to_prune(old):
    """A release from before the log cannot sign, so its pruning would look like tampering."""
    refusal = old.attempt("shell", "--verbosity=0", "--command", PRUNE).stderr
    assert 'null value in column "event_id" of relation "approvals_tombstone"' in refusal, refusal


def verify(new, seal):
    report = new.run(
        "shell",
        "--verbosity=0",
        "--command",
        COMMANDS.format([["sealaudit"], ["verifyaudit", "--seal", str(seal)]]),
    )
    assert report.endswith("1 of 1\nThe record agrees.\n")


def finish_approvals(site, work):
    repeat = site.shop.try_register(key="pending")
    assert (repeat.status_code, repeat.json()["id"]) == (200, work.pending["id"])
    assert site.reviewer.vote(work.pending, "reject").json()["status"] == "rejected"

    site.reviewer.vote(work.half_voted)
    assert site.shop.read(work.half_voted)["status"] == "pending"
    assert site.lead.vote(work.half_voted).json()["status"] == "approved"

    until(lambda: site.shop.read(work.overdue)["status"] == "expired")


def finish_runs(site, work, release):
    for flow in ("approval", "agent"):
        site.reviewer.vote(asked_by(site, work.runs[flow]))
    site.shop.post(f"/runs/{work.runs['signal']['id']}/signals/wait", {"key": "k", "data": "Go"})

    states = {flow: state_at_the_end(site, run) for flow, run in work.runs.items()}

    for state in states.values():
        assert (state["before"], state["after"]) == (str(release.folder), str(CHECKOUT))
    assert states["approval"]["wait"]["approved"] is True
    assert states["signal"]["wait"] == "Go"
    assert states["agent"]["wait"] == "Order 7: refunded 45"
    assert (site.installation.folder / "today" / "refunds").read_text() == f"45 {CHECKOUT}\n"


def finish_delivery(site, work, receiver):
    until(lambda: site.shop.read(work.undelivered)["delivery"]["status"] == "delivered")
    refused, *_, accepted = receiver.requests
    assert accepted.body == refused.body
    assert accepted.headers["webhook-id"] == refused.headers["webhook-id"]
    assert site.shop.read(work.undelivered)["decision"] == work.undelivered["decision"]
    return accepted


def cancel_and_acknowledge_with_any_body(site):
    for body in ODD_BODIES:
        approval = site.reviewer.vote(site.shop.register()).json()
        assert site.shop.post(f"/approvals/{approval['id']}/ack", body).status_code == 200
        assert site.shop.events(approval)[-1]["type"] == "delivery.acknowledged"
        answer = site.shop.post(f"/approvals/{site.shop.register()['id']}/cancel", body)
        assert (answer.status_code, answer.json()["status"]) == (200, "cancelled")


def act_once_on(site, approval):
    data = approval["decision"]["draft"]["data"]
    assert [site.shop.redeem(approval, data=data).status_code for _ in "12"] == [200, 409]
    assert site.shop.ack(approval, result="done", executed=data).json()["use"]["matches"] is True


def use_released_client(site, release, webhook, secret, erased):
    given = {"body": webhook.body.decode(), "headers": webhook.headers, "secret": secret}
    given["erased"] = erased["id"]
    environment = printed.as_a_service(site) | release.environment
    with printed.running(site, json.dumps(given), program=PROGRAM, env=environment) as process:
        [asked] = until(lambda: site.shop.get("/approvals?key=client/asked").json()["results"])
        site.reviewer.vote(asked)
        seen = json.loads(printed.output_of(process))

    assert Path(seen.pop("client")).is_relative_to(release.folder)
    assert seen == {
        "decision": [True, "shop-reviewer", {"amount": 120}],
        "acknowledged": True,
        "withdrawn": "cancelled",
        "listed": ["client/withdrawn"],
        "signal": 7,
        "cancelled": "cancelled",
        "webhook": json.loads(webhook.body),
        "erased": ["", "approved", None],
        "refusals": ["Pruned", "KeyReused", "Invalid", "NotFound", "Unauthenticated"],
    }


def start(site, flow):
    response = site.shop.post("/runs", {"flow": flow, "key": uuid4().hex, "input": "Order 7"})
    assert response.status_code == 201, response.text
    return response.json()


def read(site, run, wait=0):
    return site.shop.get(f"/runs/{run['id']}?wait={wait}").json()


def asked_by(site, run):
    [approval] = until(lambda: site.shop.get(f"/approvals?run={run['id']}").json()["results"], 60)
    return approval


def state_at_the_end(site, run):
    run = read(site, run, wait=60)
    assert run["status"] == "completed", run
    return run["state"]
