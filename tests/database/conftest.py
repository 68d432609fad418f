"""A PostgreSQL that these tests may freeze, fill and restart, and a PgBouncer in front of it."""

import os
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psycopg
import pytest
from django.db import connection, connections

from chaos.processes import Process, steady_port
from chaos.servers import Postgres
from tests.support.waiting import until
from waypost import environment
from waypost.postgres import sessions


class SmallServer(Postgres):
    """Like Cloud SQL's smallest tier: 25 connections, 3 of them kept from Waypost's role."""

    def __init__(self, logs, cleanup):
        super().__init__(logs, cleanup, connections=25)
        self.start()
        self.direct_url = self.add_role("waypost")

    def ask(self, statement):
        with psycopg.connect(self.url, autocommit=True) as session:
            cursor = session.execute(statement)
            return [value for (value,) in cursor] if cursor.description else None

    def sessions(self):
        return self.ask("SELECT pid FROM pg_stat_activity WHERE usename = 'waypost'")

    @contextmanager
    def frozen(self, *pids):
        """All that serves Waypost, or only these processes."""
        [lock_file] = self.ask("SELECT pg_read_file('postmaster.pid')")
        pids = pids or [int(lock_file.split()[0]), *self.sessions()]
        try:
            _signal(pids, signal.SIGSTOP)
            yield
        finally:
            _signal(pids, signal.SIGCONT)


def _signal(pids, how):
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, how)


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with ExitStack() as cleanup:
        yield SmallServer(tmp_path_factory.mktemp("postgres"), cleanup)


@pytest.fixture
def pgbouncer(server, tmp_path):
    """Its URL. It has one connection to the server, which all its clients therefore share."""
    program = shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")
    if not program:
        pytest.skip("This needs PgBouncer: apt install pgbouncer")
    port = steady_port()
    (tmp_path / "pgbouncer.ini").write_text(
        f"[databases]\nwaypost = host=127.0.0.1 port={server.port} user=waypost\n"
        f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
        "auth_type = any\npool_mode = transaction\ndefault_pool_size = 1\n"
    )
    as_user = ["--user", "postgres"] if os.geteuid() == 0 else []
    process = Process([program, *as_user, "pgbouncer.ini"], Path(tmp_path, "pgbouncer.log"), {})
    url = f"postgres://waypost@127.0.0.1:{port}/waypost"

    def answers():
        with suppress(psycopg.OperationalError), psycopg.connect(url) as session:
            return session.execute("SELECT 1").fetchone()

    process.start()
    try:
        until(answers)
        yield url
    finally:
        process.stop()


class Worker:
    """A thread with a connection of its own, as a request or a queue has."""

    def __init__(self, settings_dict):
        self._thread = ThreadPoolExecutor(1)
        self.do(self._attach, settings_dict)

    def _attach(self, settings_dict):
        connections["default"].settings_dict = settings_dict

    def begin(self, work, *arguments):
        return self._thread.submit(work, *arguments)

    def do(self, work, *arguments):
        return self.begin(work, *arguments).result(60)

    def ask(self, statement):
        return self.do(self.fetch, statement)

    @staticmethod
    def fetch(statement):
        with connection.cursor() as cursor:
            cursor.execute(statement)
            return cursor.fetchone()[0] if cursor.description else None

    def end(self):
        self._thread.shutdown()


@pytest.fixture
def worker(server, django_db_blocker):
    made = []

    def make(url=server.direct_url, **options):
        address = {**environment.database(url), "ENGINE": "waypost.postgres"}
        options = {**connection.settings_dict["OPTIONS"], **options}
        made.append(Worker({**connection.settings_dict, **address, "OPTIONS": options}))
        return made[-1]

    with django_db_blocker.unblock():
        yield make
        for each in made:
            with suppress(RuntimeError):
                each.do(connections.close_all)
            each.end()
    connection.close_pool()


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(sessions, "SILENCE_SECONDS", 0.5)
