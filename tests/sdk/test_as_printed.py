"""Each block of docs/client.md, and the command."""

import json
import re
import shlex
import sys

import pytest
from waypost_client import WaypostError, clients, command

from approvals.models.services import new_webhook_secret
from tests.support import printed
from tests.support.installation import free_port
from tests.support.waiting import until

PAGE = "docs/client.md"
COMMAND = (sys.executable, "-m", "waypost_client.command")


def lowered(draft):
    return json.loads(json.dumps(draft).replace("120", "80"))


@pytest.mark.parametrize("marker", ["reply/1042", "waypost.redeem", "payout/"])
@pytest.mark.parametrize(
    ("action", "output"), [("approve", "Refunding 80\n"), ("reject", "Rejected by reviewer-1.\n")]
)
def test_asking_and_gating(site, asked, key, marker, action, output):
    code = re.sub(r'key="\w+/', f'key="{key}/', printed.block(PAGE, marker))
    with printed.running(site, code) as process:
        approval = asked(f"{key}/1042")
        edit = {"draft": lowered(approval["draft"])} if action == "approve" else {}
        site.reviewer.vote(approval, action, **edit)

        assert printed.output_of(process) == output
    assert site.shop.events(approval)[-1]["type"] == "delivery.acknowledged"


def test_attaching(fake, monkeypatch, tmp_path, capsys):
    fake.on_ask = fake.approve
    monkeypatch.setattr("waypost_client.Client", fake.client)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "receipt.jpg").write_bytes(b"photo")

    exec(printed.block(PAGE, "waypost.download"), {})

    assert capsys.readouterr().out == "receipt.jpg 5 5\nitems.csv 22 22\n"


def test_a_correction_after_a_refusal(fake, monkeypatch, capsys):
    decisions = [fake.approve, fake.reject]
    fake.on_ask = lambda approval: decisions.pop()(approval)
    monkeypatch.setattr("waypost_client.Client", fake.client)

    exec(printed.block(PAGE, "rounds=True"), {})

    refused, paid = fake.asked
    assert capsys.readouterr().out == "Paying 80\n"
    assert (paid.raw["revises"], paid.use.result) == (refused.id, "done")


def test_a_webhook_is_taken_only_as_it_was_signed(shop, service, reviewer, receiver, drain, capsys):
    reviewer.vote(shop.register(key="k", target=receiver.target))
    drain()
    [request], names = receiver.requests, {}
    exec(printed.block(PAGE, "verify_webhook"), names)
    handle, body, headers = names["handle"], request.body, dict(request.headers)
    secret = service.webhook_secret

    assert handle(body, {name.title(): value for name, value in headers.items()}, secret) == 204
    assert capsys.readouterr().out == "k may go ahead\n"
    forgeries = [
        (body.replace(b'"k"', b'"j"'), headers, secret),
        (b"\xff", headers, secret),
        (body, {}, secret),
        (body, {**headers, "webhook-signature": "junk"}, secret),
        (body, headers, new_webhook_secret()),
    ]
    assert {handle(*forgery) for forgery in forgeries} == {401}
    with pytest.raises(WaypostError, match="empty"):
        handle(body, headers, "")


def test_a_google_account_needs_no_token(stopped_site, google, tmp_path):
    stopped_site.grant(google_account=["waypost@fake-project.iam.gserviceaccount.com"])
    stopped_site.installation.start()
    stopped_site.shop.register(title="Seen by Google's account")
    environment = {**printed.as_a_service(stopped_site), "WAYPOST_TOKEN": ""}
    # With this file, google-auth has no reason to look for a metadata server.
    environment["GOOGLE_APPLICATION_CREDENTIALS"] = google.environment(tmp_path)[
        "GOOGLE_APPLICATION_CREDENTIALS"
    ]

    with printed.running(stopped_site, printed.block(PAGE, "IdTokens"), env=environment) as process:
        assert "Seen by Google's account" in printed.output_of(process)


def test_the_stand_in():
    names = {}
    exec(printed.block(PAGE, "FakeWaypost"), names)

    assert [each.status for each in names["fake"].asked] == ["approved"]


@pytest.mark.parametrize(("action", "status"), [("approve", 0), ("reject", 1)])
def test_a_shell_deploys_only_on_approval(site, asked, key, action, status):
    line = printed.block(PAGE, "waypost-ask", "sh")
    line = line.replace("git show", "printf '%s\\n' '-old' '+né'").replace("./deploy", "echo out")
    script = f"COMMIT={key}; {line.replace('waypost-ask', f'exec {shlex.join(COMMAND)}')}"
    with printed.running(site, script, program=["sh", "-c"]) as job:
        approval = asked(f"deploy/{key}")
        site.reviewer.vote(approval, action)
        out, errors = job.communicate(timeout=60)

    assert approval["draft"] == {"text": "-old\n+né\n", "format": "diff", "data": None}
    assert (job.returncode, out.endswith("out\n")) == (status, action == "approve")
    assert json.loads(out.splitlines()[0])["approved"] is (action == "approve")
    assert approval["url"] in errors


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        (["--timeout=0"], 3, "is still pending"),
        (["--deadline=0.1"], 1, "expired by default"),
        (["--deadline=soon"], 2, "'soon' is not a duration"),
        (["--data={"], 2, "not JSON"),
        (["--draft-file=missing"], 2, "No such file"),
        (["--timeout=5m"], 2, "whole number of seconds"),
    ],
)
def test_the_command_fails_with_a_status_for_each_cause(site, key, options, status, message):
    with printed.running(site, "Deploy", f"--key={key}", *options, program=COMMAND) as job:
        until(lambda: job.poll() is not None)

        assert (job.returncode, message in job.stderr.read()) == (status, True)


@pytest.mark.parametrize(
    ("arguments", "status"), [(["--help"], 0), (["-h", "--key=k"], 2), (["--he", "--key=k"], 2)]
)
def test_a_title_that_reads_as_a_call_for_help_is_no_approval(capsys, arguments, status):
    with pytest.raises(SystemExit) as raised:
        command.main(arguments)

    assert (raised.value.code, "Exit status" in capsys.readouterr().out) == (status, True)


def test_the_command_s_timeout_also_ends_an_outage(monkeypatch, capsys):
    """With no time left, the client has nothing to sleep for."""
    monkeypatch.setenv("WAYPOST_TOKEN", "t")
    monkeypatch.setattr(clients, "time", None)

    status = command.main(
        ["Deploy", "--key=k", f"--url=http://127.0.0.1:{free_port()}", "--timeout=0"]
    )

    assert (status, "unavailable" in capsys.readouterr().err) == (2, True)


def test_the_command_refuses_an_empty_draft(tmp_path, capsys):
    (tmp_path / "diff").write_text("\n")

    with pytest.raises(SystemExit, match="2"):
        command.main(["Deploy", "--key=k", f"--draft-file={tmp_path / 'diff'}"])

    assert "is empty" in capsys.readouterr().err
