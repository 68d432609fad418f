"""The command line as a real process."""

import json
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from django.core.management import CommandError

from tests.support.installation import Installation, free_port

MANAGE = (sys.executable, str(Path(__file__).parents[2] / "manage.py"))


def only_message(finished):
    assert (finished.returncode, finished.stdout) == (1, "")
    [message] = finished.stderr.splitlines()
    return message


def test_waypost_alone_and_manage_py_list_the_commands_and_create_nothing(fresh, tmp_path):
    usage = fresh.run()

    assert "waypost loadpolicies" in usage
    assert Installation(tmp_path, command=MANAGE).run() == usage
    assert not (tmp_path / "data").exists()


def test_several_commands_start_at_once_in_an_empty_data_folder(fresh):
    policy = json.dumps({"deploys": {"stages": [{"reviewers": ["group:release"]}]}})
    lines = ["adduser release-1 --email r@example.com", "addservice shop", "loadpolicies -"]

    with ThreadPoolExecutor() as pool:
        person, service, policies = pool.map(lambda x: fresh.run(*x.split(), stdin=policy), lines)

    assert person.splitlines()[-1].startswith(fresh.url)
    assert list(json.loads(service)) == ["token", "webhook_secret"]
    assert policies.startswith("Created deploys")


@pytest.mark.parametrize("command", ["serve", "migrate"])
def test_a_wrong_setting_stops_start_up_with_one_line(fresh, command):
    fresh.environment["WAYPOST_LEASE_SECONDS"] = "soon"

    assert only_message(fresh.attempt(command)).startswith("waypost: WAYPOST_LEASE_SECONDS: 'soon'")


@pytest.mark.parametrize("options", ["--port 0", "--port http", "--workers 0", "--workers 1.5"])
def test_serve_refuses_a_bad_option_by_name(waypost, options):
    with pytest.raises(CommandError, match=f"{options.split()[0]}: Must be a whole number"):
        waypost(f"serve {options}")


def test_serve_says_that_its_port_is_in_use(fresh):
    with socket.create_server(("127.0.0.1", fresh.port)):
        message = only_message(fresh.attempt("serve"))

    assert f"Cannot listen on 127.0.0.1:{fresh.port}" in message
    assert "--port" in message


def test_the_demo_says_how_to_choose_another_port_with_its_own_options(fresh):
    with socket.create_server(("127.0.0.1", fresh.port)):
        message = only_message(fresh.attempt("demo"))

    assert f"Cannot listen on 127.0.0.1:{fresh.port}" in message
    assert "make demo PORT=" in message
    assert "--host" not in message


def test_a_damaged_sqlite_file_is_reported_under_its_setting(fresh, tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "waypost.sqlite3").write_text("Not a database. " * 100)

    assert only_message(fresh.attempt("serve")).startswith("waypost: WAYPOST_DATA_DIR: ")


@pytest.mark.parametrize("command", ["serve", "migrate"])
def test_an_unreachable_postgresql_is_one_line_without_the_password(fresh, command):
    url = f"postgres://waypost:hunter2@127.0.0.1:{free_port()}/waypost"
    fresh.environment.update(DATABASE_URL=url, WAYPOST_SECRET_KEY="key")

    message = only_message(fresh.attempt(command))

    assert message.startswith("waypost: DATABASE_URL: the database cannot be used.")
    assert "hunter2" not in message


@pytest.mark.postgres
def test_postgresql_is_never_migrated_unasked(tmp_path):
    with Installation(tmp_path, "postgres") as installation:
        installation.run("migrate", "approvals", "0001")

        for command in (["serve"], ["addservice", "shop"]):
            assert "Run `waypost migrate`" in only_message(installation.attempt(*command))


def test_a_server_loads_large_libraries_only_when_it_needs_them(tmp_path):
    script = (
        "import sys, waypost.asgi, waypost.serving, waypost.urls; print(*sys.modules, sep='\\n')"
    )
    loaded = set(Installation(tmp_path, command=(sys.executable, "-c", script)).run().splitlines())

    assert "waypost.drivers.drainers" in loaded
    on_demand = {"google.auth", "google.adk", "structlog", "celery", "temporalio", "slack_sdk"}
    on_demand |= {"apprise", "PIL", "scim2_models", "opentelemetry", "boto3"}
    assert loaded & on_demand == set()
