"""Fixtures for the whole suite."""

import gc
import os
import shutil
from contextlib import ExitStack
from copy import copy
from pathlib import Path
from unittest import mock
from urllib.parse import urlsplit

import pytest
from django.db import connection

from approvals.access import google_identity
from approvals.delivery import cloud_workflows
from approvals.delivery.google_credentials import AccessTokens
from approvals.delivery.outbox import Outbox
from approvals.files import scratch
from approvals.lifecycle import budgets
from approvals.lifecycle.timers import Timers
from approvals.models import NamedPolicy
from approvals.policy.definition import Policy
from approvals.work.drainer import Drainer
from runs.engine import catalog
from tests.support import cast, databases, samples
from tests.support import slack as slack_app
from tests.support.flows import Flows
from tests.support.installation import Installation
from tests.support.mail import MailServer
from tests.support.peers import Google, Receiver
from tests.support.quick import Quick
from tests.support.rules import Refunds
from waypost.demo import fake_google
from waypost.demo.fake_identity import FakeIdentity

ON_POSTGRES = bool(os.environ.get("TEST_DATABASE_URL"))
NEEDS_SERVERS = "install PostgreSQL and Redis, then run `scripts/with-servers make test`"
STACKS = ["postgres", "celery"] if ON_POSTGRES else ["sqlite"]
_DATABASES = {"db", "transactional_db", "django_db_setup", "live_server", "stack"}


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="only tests that start no process")
    parser.addoption("--sample", action="store_true", help="only a tenth of each long sweep")


def pytest_configure(config):
    Installation.may_fork = True
    # A test that moves its clock on would take other processes' folders for abandoned.
    scratch.PREFIX = f"waypost-test-{os.getpid()}-preview-"
    if config.getoption("--quick"):
        # Making it takes a process.
        databases.postgres_template() if ON_POSTGRES else databases.sqlite_template()
        config.pluginmanager.register(Quick())
    if config.getoption("--sample"):
        samples.one_in = 10
    databases.empty_quickly()


def pytest_report_header():
    return f"database: {'PostgreSQL' if ON_POSTGRES else 'SQLite'}"


def pytest_collection_modifyitems(items):
    """A test that belongs to the other pass is not a skip of this one."""
    items[:] = [item for item in items if _belongs_to_this_pass(item)]
    if ON_POSTGRES:
        # The trial takes minutes, and would otherwise be last, with no test beside it. It is then
        # also over before the pass on SQLite reaches its own.
        items.sort(key=lambda item: not item.nodeid.startswith("tests/chaos/"))


def pytest_collection_finish():
    # What has been imported stays, so the collector need never search it.
    gc.freeze()


def _belongs_to_this_pass(item):
    marks = {mark.name for mark in item.iter_markers()}
    if not ON_POSTGRES:
        return "postgres" not in marks
    # pytest-django keeps any other test from the database, so a second run would only repeat it.
    meets_a_database = marks & {"postgres", "django_db"} or _DATABASES & set(item.fixturenames)
    return bool(meets_a_database) and "sqlite" not in marks


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and os.environ.get("TEST_SKIP_NOTHING"):
        report.outcome = "failed"
    if report.failed:
        for fixture in item.funcargs.values():
            if isinstance(fixture, cast.Site):
                report.sections.extend(fixture.installation.last_complaints())
    return report


@pytest.fixture(autouse=True)
def only_loopback():
    log = Path(os.environ["LOOPBACK_GUARD_LOG"])
    yield log
    if log.exists():
        hosts = log.read_text().split()
        log.unlink()
        pytest.fail(f"The test reached beyond loopback, for {hosts}.")


# Servers that Waypost talks to


@pytest.fixture
def receiver():
    with Receiver() as server:
        yield server


@pytest.fixture(scope="session")
def shared_identity():
    """Making its RSA key takes longer than most tests."""
    return FakeIdentity()


@pytest.fixture
def google(settings, monkeypatch, tmp_path, shared_identity):
    """The fake of Google, with this process pointed at it."""
    identity = copy(shared_identity)
    identity.access_tokens = []
    with mock.patch.object(fake_google, "FakeIdentity", return_value=identity):
        fake = Google()
    with fake:
        for name, value in fake.environment(tmp_path).items():
            if name.startswith("WAYPOST_"):
                setattr(settings, name, value)
            else:
                monkeypatch.setenv(name, value)
        monkeypatch.setattr(cloud_workflows, "access_tokens", AccessTokens())
        monkeypatch.setattr(google_identity, "certificates", google_identity.Certificates())
        yield fake


# Waypost in this process


@pytest.fixture(scope="session")
def django_db_setup(django_test_environment, django_db_blocker, tmp_path_factory):
    """A copy of the template, where pytest-django would migrate a new database."""
    with ExitStack() as cleanup:
        if ON_POSTGRES:
            name = urlsplit(cleanup.enter_context(databases.on_postgres())).path[1:]
        else:
            # A file, because threads lock an in-memory database differently.
            name = shutil.copy(databases.sqlite_template(), tmp_path_factory.mktemp("database"))
            # This file need not survive a power cut. Those of real servers keep the setting.
            connection.settings_dict["OPTIONS"]["init_command"] += "; PRAGMA synchronous=OFF"
        connection.settings_dict["NAME"] = name
        yield
        with django_db_blocker.unblock():
            connection.close()


@pytest.fixture
def named_policy(db):
    def store(name, rules):
        stored = Policy.parse(rules).model_dump(mode="json")
        NamedPolicy.objects.update_or_create(name=name, defaults={"rules": stored})

    return store


@pytest.fixture
def service(db, receiver, named_policy):
    # A test that commits ends by emptying every table, this policy's too.
    named_policy("default", cast.policy())
    return cast.shop(receiver.origin)


@pytest.fixture
def reviewer_1(db):
    return cast.person("reviewer-1", "reviewers")


@pytest.fixture
def shop(service, reviewer_1):
    """The API as the service, which has someone to ask."""
    return cast.api_of(service)


@pytest.fixture
def reviewer(reviewer_1):
    """The API as `reviewer-1`."""
    return cast.api_of(reviewer_1)


@pytest.fixture
def refunds(service, reviewer_1):
    budgets._wary_until.clear()
    return Refunds(service)


@pytest.fixture
def drain(db):
    """Do all the background work that is due."""

    def drain_all():
        Drainer(Timers()).drain()
        Drainer(Outbox()).drain()

    return drain_all


# Waypost as real processes


@pytest.fixture(params=STACKS, scope="session")
def stack(request):
    if request.param == "celery" and not os.environ.get("TEST_REDIS_URL"):
        pytest.skip(f"The Celery driver: {NEEDS_SERVERS}.")
    return request.param


@pytest.fixture
def stopped_site(stack, google, receiver, tmp_path):
    """A site of the test's own, with short leases, to start and to kill."""
    environment = {**google.environment(tmp_path), "WAYPOST_LEASE_SECONDS": "2"}
    with Installation(tmp_path, stack, environment) as installation:
        yield cast.Site.set_up(installation, receiver.origin)


@pytest.fixture(scope="session")
def site(stack, tmp_path_factory):
    """A running site that tests share, with its own `google` and `receiver`."""
    folder = tmp_path_factory.mktemp("site")
    temporal = {"WAYPOST_TEMPORAL_ADDRESS": os.environ.get("TEST_TEMPORAL_ADDRESS", "")}
    with (
        Google() as google,
        Receiver() as receiver,
        Installation(folder, stack, google.environment(folder) | temporal) as installation,
    ):
        site = cast.Site.set_up(installation, receiver.origin)
        site.google, site.receiver = google, receiver
        installation.start()
        yield site


@pytest.fixture
def smtp(settings):
    with MailServer() as server:
        settings.WAYPOST_SENDS_MAIL = True
        settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
        settings.EMAIL_HOST, settings.EMAIL_PORT = "127.0.0.1", server.port
        yield server


@pytest.fixture
def slack(transactional_db, settings, monkeypatch):
    """The app's threads use the database, so the test must commit."""
    with slack_app.installed(settings, monkeypatch) as fake:
        yield fake


# Flows in this process


@pytest.fixture
def flows(transactional_db, service, shop, time_machine):
    yield Flows(service, shop, time_machine)
    catalog.install([])
