"""Sealing in real processes, and a log that moves between databases."""

import shutil
import signal
import sqlite3
from contextlib import closing
from pathlib import Path

import psycopg
from django.core.management import call_command
from waypost_client.proof.seals import seals_in

from tests.audit.auditor import assert_agrees, keep_seal
from tests.support import databases
from tests.support.installation import Installation
from tests.support.waiting import until

BACKLOG = """
    WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 8000)
    INSERT INTO approvals_event (type, at, actor, data)
    SELECT type, at, actor, data FROM numbers, (SELECT * FROM approvals_event LIMIT 1) AS first
"""
UNSEALED = "SELECT (SELECT COUNT(*) FROM approvals_event) - (SELECT COUNT(*) FROM approvals_leaf)"
DIES_BEFORE_ITS_SECOND_COMMIT = """
import os, signal
from approvals.audit import sealer, tree
def store_and_die(leaves, store=tree.store):
    store(leaves)
    if leaves[0].position:
        os.kill(os.getpid(), signal.SIGKILL)
tree.store = store_and_die
sealer.catch_up()
"""


def sqlite_file(installation):
    return Path(installation.environment["WAYPOST_DATA_DIR"], "waypost.sqlite3")


def ask(installation, statement):
    url = installation.environment.get("DATABASE_URL")
    database = (
        psycopg.connect(url) if url else sqlite3.connect(sqlite_file(installation), timeout=30)
    )
    with closing(database), database:
        cursor = database.execute(statement)
        return cursor.fetchone()[0] if cursor.description else None


def test_servers_seal_by_themselves_through_kills_and_their_logs_serve_as_seals(stopped_site):
    site, installation = stopped_site, stopped_site.installation
    sealer = "worker" if installation.stack == "celery" else "web"
    ask(installation, BACKLOG)
    waiting = ask(installation, UNSEALED)

    killed = installation.attempt("shell", "--command", DIES_BEFORE_ITS_SECOND_COMMIT)
    assert (killed.returncode, ask(installation, UNSEALED)) == (-signal.SIGKILL, waiting - 1000)

    logs = []
    for format in ("json", "text"):
        installation.environment["WAYPOST_LOG_FORMAT"] = format
        installation.start()
        site.reviewer.vote(site.shop.register())
        until(lambda: any(seals_in(installation.log(sealer))))
        if format == "text":
            until(lambda: ask(installation, UNSEALED) == 0)
        installation.kill()
        log = installation.folder / f"{sealer}.log"
        logs.append(str(log.rename(log.with_name(f"{format}.log"))))
        report = installation.run("verifyaudit", "--seal", *logs)
        assert report.endswith("The record agrees.\n")

    assert "Events not yet sealed: 0\n" in report


def test_the_log_verifies_after_a_backup_and_after_a_move_to_another_database(
    made, settings, tmp_path
):
    """From this pass's database to SQLite, through a backup, and back again."""
    kept, dump = keep_seal(tmp_path / "seal"), str(tmp_path / "dump.json")
    call_command("dumpdata", "approvals", "runs", output=dump, verbosity=0)
    with Installation(tmp_path, environment={"WAYPOST_SECRET_KEY": settings.SECRET_KEY}) as other:
        databases.on_sqlite(tmp_path / "data")
        # What the migrations add has other ids here.
        for table in ("namedpolicy", "group"):
            ask(other, f"DELETE FROM approvals_{table}")
        other.run("loaddata", dump)
        other.run("backup", "copy", *skipping_files(made))
        shutil.rmtree(tmp_path / "data")
        (tmp_path / "data").mkdir()
        shutil.copy(tmp_path / "copy", sqlite_file(other))

        assert "1 of 1" in other.run("verifyaudit", "--seal", str(kept))
        other.run("dumpdata", "approvals", "runs", "--output", dump)

    call_command("flush", interactive=False)
    call_command("loaddata", dump, verbosity=0)

    assert assert_agrees(kept).value("Approvals") == "10"


def skipping_files(made):
    """A dump has no bytes of attachments."""
    return [f"--skip={each['id']}" for each in made.pending["attachments"]]
