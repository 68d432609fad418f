"""Copies of a migrated database.

Migrating takes seconds, so workers and later runs share one template. Its name is a digest of all
that decides its content, so a changed migration gets a new one.
"""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit
from uuid import uuid4

import psycopg
from django.conf import settings
from django.core.management.commands import flush
from django.db import connection
from filelock import FileLock

_ROOT = Path(__file__).parents[2]
_CACHE = _ROOT / ".template_cache"
# Migrations import the models' own field types.
_SOURCES = ("*/migrations/*.py", "*/models/fields.py")
_LIBRARIES = ("django", "django-allauth")
_SQLITE_FILE = "waypost.sqlite3"
# Django fills these after each migration, and no test changes them.
_CONSTANT_TABLES = {"django_content_type", "auth_permission"}


@contextmanager
def on_postgres(*, migrated: bool = True) -> Iterator[str]:
    """The URL of a new database on the server at TEST_DATABASE_URL."""
    name = f"waypost_{uuid4().hex}"
    template = postgres_template() if migrated else "DEFAULT"
    administer(f"CREATE DATABASE {name} TEMPLATE {template}")
    try:
        yield _url_of(name)
    finally:
        administer(f"DROP DATABASE {name} WITH (FORCE)")


def on_sqlite(data_dir: Path) -> None:
    data_dir.mkdir(mode=0o700, exist_ok=True)
    shutil.copy(sqlite_template(), data_dir / _SQLITE_FILE)


def empty_quickly() -> None:
    """After each test that commits. TRUNCATE would make new files for every table and index."""

    def empty(*_: object, **__: object) -> None:
        tables = set(connection.introspection.django_table_names(only_existing=True))
        # No model has the cache's table, which holds kept forms and the counts of sign-ins.
        tables.add(settings.CACHES["default"]["LOCATION"])
        statements = [f'DELETE FROM "{table}"' for table in tables - _CONSTANT_TABLES]
        connection.ops.execute_sql_flush(statements)

    flush.Command.handle = empty  # type: ignore[method-assign]


def administer(statement: str) -> None:
    with _connect() as server:
        server.execute(statement.encode())


@cache
def postgres_template() -> str:
    name = f"waypost_template_{_digest()}"
    with _connect() as server:
        # Held until the connection closes.
        server.execute("SELECT pg_advisory_lock(hashtext(%s))", [name])
        if not server.execute("SELECT FROM pg_database WHERE datname = %s", [name]).rowcount:
            with on_postgres(migrated=False) as url:
                _migrate(DATABASE_URL=url, WAYPOST_SECRET_KEY=name)
                administer(f"CREATE DATABASE {name} TEMPLATE {urlsplit(url).path[1:]}")
    return name


@cache
def sqlite_template() -> Path:
    template = _CACHE / f"{_digest()}.sqlite3"
    _CACHE.mkdir(exist_ok=True)
    with FileLock(_CACHE / "lock"):
        if not template.exists():
            with TemporaryDirectory(dir=_CACHE) as folder:
                _migrate(WAYPOST_DATA_DIR=folder)
                Path(folder, _SQLITE_FILE).rename(template)
    return template


def _digest() -> str:
    digest = sha256(" ".join(map(version, _LIBRARIES)).encode())
    for path in sorted(path for pattern in _SOURCES for path in _ROOT.glob(pattern)):
        digest.update(path.name.encode() + path.read_bytes())
    return digest.hexdigest()[:16]


def _connect() -> psycopg.Connection:
    return psycopg.connect(os.environ["TEST_DATABASE_URL"], autocommit=True)


def _url_of(name: str) -> str:
    return urlsplit(os.environ["TEST_DATABASE_URL"])._replace(path=f"/{name}").geturl()


def _migrate(**environment: str) -> None:
    command = [sys.executable, "-m", "waypost", "migrate", "--verbosity=0"]
    # PYTHONPATH brings the guard that keeps tests on loopback.
    environment["PYTHONPATH"] = os.environ.get("PYTHONPATH", "")
    subprocess.run(command, env=environment, cwd=_ROOT, check=True)
