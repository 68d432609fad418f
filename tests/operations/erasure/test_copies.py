"""No copy of what was erased is left in the data folder, or in a dump of the database."""

import sqlite3
import subprocess
from contextlib import closing
from hashlib import sha256
from pathlib import Path

import pytest
import requests
from django.db import connection

from tests.support import cast
from tests.support.files import photo
from tests.support.mail import MailServer
from tests.support.rules import draft, ruled_service, small
from tests.support.waiting import until
from waypost.operations.erasure import sqlite

MARKER = "zqmarkerzq"
ABOUT = {"subjects": [f"customer:{MARKER}"]}
BUDGET = {"per": "1d", "count": 1, "by": "/data/customer"}


def stored_by(installation):
    """Every byte, in lower case, with the names of the files."""
    folder = Path(installation.environment["WAYPOST_DATA_DIR"])
    found = [bytes(path) + path.read_bytes() for path in folder.rglob("*") if path.is_file()]
    if url := installation.environment.get("DATABASE_URL"):
        found.append(subprocess.check_output(["pg_dump", url]))
    return b"\n".join(found).lower()


def stored_values(installation, expression):
    script = f"print(*{expression})"
    return installation.run("shell", "--verbosity=0", "--command", script).split()


def decide_an_approval(site, receiver):
    files = {f"{MARKER}.txt": MARKER.encode(), f"{MARKER}.jpg": photo()}
    when = {"path": f"/data/{MARKER}", "one_of": [MARKER]}
    rule = {"name": "odd", "when": [when], "then": "ask", "comment": MARKER}
    stages = [cast.stage("group:leads", when=when), cast.stage("group:reviewers")]
    fields = {
        **dict.fromkeys(("title", "context", "run"), MARKER),
        "requested_by": f"{MARKER}@example.com",
        "draft": {"text": f"{MARKER} " * 2000, "data": {MARKER: MARKER}},
        "metadata": {MARKER: MARKER},
        "editable": {f"/data/{MARKER}": {"type": "string"}},
        "form": {"type": "object", "properties": {MARKER: {"type": "string"}}},
        "policy": {"stages": stages, "rules": [rule], "reasons": [MARKER]},
        "target": {"type": "webhook", "url": f"{receiver.origin}/{MARKER}"},
    }
    first = site.shop.register_with(files, **fields)
    site.lead.vote(first, "reject", reason=MARKER, comment=MARKER)
    approval = site.shop.register_with(files, revises=first["id"], **fields, **ABOUT)
    site.lead.post(f"/approvals/{approval['id']}/comments", {"comment": MARKER})
    edit = {"data": {MARKER: MARKER.upper()}, "text": fields["draft"]["text"]}
    edited = site.lead.vote(approval, draft=edit, answers={MARKER: MARKER}, comment=MARKER).json()
    assert site.reviewer.vote(edited, comment=MARKER).json()["status"] == "approved"
    assert site.shop.redeem(approval, by=MARKER).ok
    assert site.shop.ack(approval, result="done", detail=MARKER, executed=edit["data"]).ok
    return [
        approval["draft_hash"],
        edited["draft_hash"],
        *(f["sha256"] for f in first["attachments"]),
    ]


def finish_a_run(site):
    run = site.shop.post("/runs", {"flow": "case", "key": "k", "input": MARKER, **ABOUT}).json()
    site.shop.post(f"/runs/{run['id']}/signals/go", {"key": "k", "data": MARKER})
    [gate] = until(lambda: site.shop.get(f"/approvals?run={run['id']}").json()["results"], 60)
    site.reviewer.vote(gate, comment=MARKER)
    assert MARKER in site.shop.get(f"/runs/{run['id']}?wait=60").json()["error"]
    return [gate["draft_hash"], sha256(f"About {MARKER}".encode()).hexdigest()]


def call_the_endpoint(site):
    body = {"executionId": MARKER, "step": MARKER, "input": MARKER, **ABOUT}
    headers = {"Authorization": f"Bearer {site.shop.token}"}
    return requests.post(f"{site.url}/steps/reply", json=body, headers=headers, timeout=90)


def test_a_marker_in_every_field_is_gone_while_the_server_runs(stopped_site, receiver):
    site, installation = stopped_site, stopped_site.installation
    site.grant(flow=["case"], endpoint=["reply"])
    ruled = ruled_service(installation, [small(budgets=[BUDGET])])
    with MailServer() as mail:
        installation.environment.update(
            WAYPOST_FLOWS="tests.support.flow_modules.marked",
            EMAIL_URL=f"smtp://127.0.0.1:{mail.port}",
        )
        installation.start()
        digests = [*decide_an_approval(site, receiver), *finish_a_run(site)]
        assert call_the_endpoint(site).json()["text"] == MARKER
        spent = draft(customer=MARKER)
        ruled.register(
            key=f"call/{(key := sha256(MARKER.encode()).hexdigest()[:32])}", draft=spent, **ABOUT
        )
        site.shop.cancel(site.shop.register(title="someone-else", subjects=["customer:2"]))
        is_busy = "[Preview.objects.filter(result=None).exists(), not Notice.objects.exists()]"
        until(lambda: "True" not in stored_values(installation, is_busy), 60)
        digests += stored_values(
            installation,
            "[*Spend.objects.values_list('account', flat=True), "
            "*Run.objects.values_list('request_digest', flat=True), "
            "*(each.request_digest for each in Approval.objects.filter(title__contains='zq'))]",
        )
        traces = [each.removeprefix("sha256:").encode() for each in (MARKER, key, *digests)]
        before = stored_by(installation)
        assert [each for each in traces if each not in before] == []
        options = [
            "erase",
            "--subject",
            f"Customer:{MARKER}",
            "--reason",
            f"customer:{MARKER} asked.",
        ]
        until(lambda: installation.attempt(*options, "--dry-run").returncode == 0, 60)

        printed = installation.run(*options)

        after = stored_by(installation)
        assert [each for each in traces if each in after] == []
    assert (b"someone-else" in after, MARKER in printed) == (True, False)
    assert ("Erased: 6" in printed, "Files deleted: 2" in printed) == (True, True)
    assert not [
        each for each in Path(installation.folder, "data/files").rglob("*") if each.is_file()
    ]
    installation.run("sealaudit")
    installation.run("verifyaudit")
    assert call_the_endpoint(site).json()["code"] == "erased"
    assert ruled.register(draft=spent)["status"] == "pending"


def bytes_of_the_database():
    """Read by another process: closing the file in this one would drop SQLite's locks."""
    name = connection.settings_dict["NAME"]
    return subprocess.check_output(["cat", name, f"{name}-wal"])


@pytest.mark.sqlite
def test_a_large_database_is_rebuilt_only_on_request(transactional_db, erase, shop, monkeypatch):
    monkeypatch.setattr(sqlite, "LARGEST_REBUILT", 0)
    # As an earlier release did, where SQLite was built without this default.
    with connection.cursor() as cursor:
        cursor.execute("PRAGMA secure_delete=OFF")
        approval = shop.cancel(shop.register(draft=f"{MARKER} " * 20_000)).json()
        cursor.execute("UPDATE approvals_approval SET context = draft || draft || draft")
        cursor.execute("UPDATE approvals_approval SET context = NULL")
        cursor.execute("PRAGMA secure_delete=ON")

    printed, code = erase("--approval", approval["id"])
    assert ("--vacuum" in printed, code) == (True, 0)
    assert MARKER.encode() in bytes_of_the_database()

    erase("--approval", approval["id"], "--vacuum")
    assert MARKER.encode() not in bytes_of_the_database()


@pytest.mark.sqlite
def test_a_reader_that_keeps_old_pages_is_reported(transactional_db, erase, shop, monkeypatch):
    monkeypatch.setattr(sqlite, "_TRIES", 1)
    monkeypatch.setattr(sqlite, "_TRY_MS", 1)
    approval = shop.cancel(shop.register(title=MARKER)).json()
    with closing(sqlite3.connect(connection.settings_dict["NAME"])) as reader:
        reader.execute("BEGIN").execute("SELECT count(*) FROM approvals_approval").fetchall()
        printed, code = erase("--approval", approval["id"])
    assert ("something is reading the database" in printed, code) == (True, 1)

    assert erase("--approval", approval["id"])[1] == 0
    assert MARKER.encode() not in bytes_of_the_database()
