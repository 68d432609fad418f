"""A trial's own PostgreSQL and Redis, since it restarts the one and flushes the other."""

import os
import shutil
import signal
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import psycopg
import redis

from chaos.machine.disks import Disk
from chaos.processes import Process, steady_port
from chaos.waiting import Stalled, until

NEIGHBOUR = "neighbour"
# PostgreSQL's defaults keep this many connections for superusers, and 64 files of log for reuse.
_RESERVED, _MOST_LOG_FILES = 3, 200
_END_THE_OTHERS = f"""
    SELECT pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE backend_type = 'client backend' AND usename NOT IN ('postgres', '{NEIGHBOUR}')
""".encode()


def program(name: str) -> str:
    # Debian keeps PostgreSQL's server programs off the PATH.
    folders = [*map(str, Path("/usr/lib/postgresql").glob("*/bin")), *os.get_exec_path()]
    if found := shutil.which(name, path=os.pathsep.join(folders)):
        return found
    raise Stalled(
        f"{name} is missing. Install PostgreSQL and Redis (apt install postgresql redis-server), "
        "or choose --setup embedded."
    )


class Postgres:
    """With its default durability: fsync and synchronous commits are on."""

    disk: Disk

    def __init__(
        self, logs: Path, cleanup: ExitStack, connections: int = 100, image: Path | None = None
    ) -> None:
        """With `image`, its data is on a `Disk`."""
        # Apart from the logs, because it refuses to run as root and must reach its folder.
        folder = Path(cleanup.enter_context(TemporaryDirectory(prefix="waypost-chaos-postgres-")))
        if image:
            self.disk = Disk(image, folder, cleanup)
        folder.chmod(0o755)
        (data := folder / "data").mkdir()
        user = "postgres" if os.geteuid() == 0 else None
        if user:
            shutil.chown(data, user)
        create = [program("initdb"), "-D", str(data), "-U", "postgres", "-A", "trust", "-E", "UTF8"]
        subprocess.run([*create, "--no-sync"], user=user, cwd=data, check=True, capture_output=True)
        # For a trial's hosts too.
        (data / "pg_hba.conf").write_text("host all all 127.0.0.0/8 trust\n")
        self.port = port = steady_port()
        self.url = self._url_of("postgres")
        self._connections = connections
        serve = [program("postgres"), "-D", str(data), "-h", "127.0.0.1", "-p", str(port), "-k", ""]
        serve += ["-N", str(connections)]
        self.process = Process(serve, logs / "postgres.log", os.environ, user)
        cleanup.callback(self.process.stop, signal.SIGQUIT)

    def start(self) -> None:
        self.process.start()
        self.await_ready()

    def await_ready(self) -> None:
        until("PostgreSQL to start", self._answers, pause=0.2)

    def add_role(self, name: str) -> str:
        """An ordinary one, which gets no reserved connection. Gives the URL of its own database."""
        with psycopg.connect(self.url, autocommit=True) as admin:
            admin.execute(f"CREATE ROLE {name} LOGIN".encode())
            admin.execute(f"CREATE DATABASE {name} OWNER {name}".encode())
        return self._url_of(name)

    @contextmanager
    def frozen(self) -> Iterator[None]:
        """Its connections stay open, and the kernel still accepts new ones."""
        with ExitStack() as thaw:

            def freeze(process: psutil.Process) -> None:
                with suppress(psutil.NoSuchProcess):
                    process.suspend()
                    thaw.callback(_resume, process)

            # First, so that it starts no more. Each of the others leads a process group.
            freeze(first := psutil.Process(self.process.pid))
            for other in first.children():
                freeze(other)
            yield

    @contextmanager
    def crowded(self) -> Iterator[None]:
        """The role `neighbour` has every connection that an ordinary role could get."""
        with ExitStack() as leave:
            admin = leave.enter_context(psycopg.connect(self.url, autocommit=True))
            taken = 0

            def has_all() -> bool:
                nonlocal taken
                admin.execute(_END_THE_OTHERS)
                with suppress(psycopg.OperationalError):
                    while True:
                        leave.callback(psycopg.connect(self._url_of(NEIGHBOUR)).close)
                        taken += 1
                # The admin's own counts too.
                return taken + 1 + _RESERVED >= self._connections

            until("every connection to be taken", has_all, pause=0.01)
            yield

    def use_up_log_files(self) -> None:
        """On a full disk, until it has no file left for its log of changes, and crashes."""
        with (
            suppress(psycopg.OperationalError),
            psycopg.connect(self.url, autocommit=True) as admin,
        ):
            for _ in range(_MOST_LOG_FILES):
                admin.execute("SELECT pg_logical_emit_message(true, 'trial', ''), pg_switch_wal()")
            raise Stalled("PostgreSQL went on writing its log on a full disk.")

    def _url_of(self, role: str) -> str:
        return f"postgres://{role}@127.0.0.1:{self.port}/{role}"

    def _answers(self) -> bool:
        # After SIGKILL it refuses to start until the old backends have noticed and gone.
        self.process.revive()
        with suppress(psycopg.OperationalError), psycopg.connect(self.url, connect_timeout=10):
            return True
        return False


def _resume(process: psutil.Process) -> None:
    with suppress(psutil.NoSuchProcess):
        process.resume()


class Redis:
    """It saves nothing, so a restart loses every message."""

    def __init__(self, logs: Path, cleanup: ExitStack) -> None:
        port = steady_port()
        self.url = f"redis://127.0.0.1:{port}/0"
        serve = [program("redis-server"), "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
        # Or it would refuse a trial's hosts, whose loopback addresses are not 127.0.0.1.
        serve += ["--protected-mode", "no"]
        self.process = Process(serve, logs / "redis.log", os.environ)
        cleanup.callback(self.process.stop)

    def start(self) -> None:
        self.process.start()
        until("Redis to start", self._answers)

    def flush(self) -> None:
        with redis.Redis.from_url(self.url) as connection:
            connection.flushall()

    def _answers(self) -> bool:
        with suppress(redis.RedisError), redis.Redis.from_url(self.url) as connection:
            return bool(connection.ping())
        return False
