"""Options, and the default names."""

import socket

import pytest
from waypost_client.mcp import names
from waypost_client.mcp.command import main

URL = "http://127.0.0.1:1/mcp"


@pytest.fixture
def complaint(monkeypatch, capsys):
    monkeypatch.setenv("WAYPOST_URL", "http://127.0.0.1:1")
    monkeypatch.setenv("WAYPOST_TOKEN", "the-token")

    def of(*arguments):
        with pytest.raises(SystemExit, match="2"):
            main(arguments)
        printed = capsys.readouterr()
        assert printed.out == ""
        return printed.err.splitlines()[-1]

    return of


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "give either"),
        (["--url", URL, "--", "server"], "give either"),
        (["npx", "server"], "goes after --"),
        (["--edit", "--", "server"], "'--edit' is not an option"),
        (["--listen", "8000", "--", "server"], "--listen needs --url"),
        (["--header", "A: b", "--", "server"], "--header needs --url"),
        (["--url", "example.com/secret"], "must begin with http"),
        (["--url", URL, "--header", "Bearer secret"], "NAME: VALUE"),
        (["--url", URL, "--header", "A: secret\r\nB: c"], "on one line"),
        (["--url", URL, "--header", "Authorization: Bearer the-token"], "Waypost's token"),
        (["--url", URL, "--listen", "0.0.0.0:80"], "binds to 127.0.0.1"),
        (["--url", URL, "--hold", "-1"], "number of seconds"),
        (["--url", URL, "--hold", "nan"], "number of seconds"),
        (["--url", URL, "--valid-for", "soon"], "length of time"),
        (["--url", URL, "--valid-for", "0m"], "length of time"),
        (["--url", URL, "--name", " "], "must not be blank"),
    ],
    ids=str,
)
def test_a_bad_option_is_named_at_the_start(complaint, arguments, cause):
    said = complaint(*arguments)

    assert (cause in said, "secret" in said) == (True, False)


@pytest.mark.parametrize("variable", ["WAYPOST_URL", "WAYPOST_TOKEN"])
def test_so_is_a_missing_variable(complaint, monkeypatch, variable):
    monkeypatch.delenv(variable)

    assert variable in complaint("--url", URL, "--header", "A: b")


def test_so_is_a_port_that_is_taken(complaint):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "in use" in complaint("--url", URL, "--listen", str(taken.getsockname()[1]))


@pytest.mark.parametrize(
    ("command", "stem"),
    [
        (["npx", "-y", "@scope/server-files@1.2", "secret"], "server-files"),
        (["/usr/bin/python3", "-m", "shop", "--key=secret"], "shop"),
        (["npx", "--token", "secret", "server"], "npx"),
        (["uvx", "https://user:secret@example.com/server"], "uvx"),
        (["/opt/bin/server", "secret"], "server"),
        (["env", "KEY=secret", "server"], "env"),
        (["server --url example.com/secret"], "server"),
    ],
)
def test_a_commands_name_has_none_of_its_secrets(command, stem):
    assert names.of_command(command).rpartition("-")[0] == stem


def test_servers_that_differ_have_different_names(monkeypatch, tmp_path):
    found = [names.of_command(["server", each]) for each in ("a", "b", "a")]
    monkeypatch.chdir(tmp_path)
    found += [names.of_command(["server", "a"]), names.of_url(URL, {})]
    found += [names.of_url(f"{URL}?b", {}), names.of_url(URL, {"key": "b"})]

    assert (found[0], len(set(found))) == (found[2], 6)


def test_an_addresss_name_has_only_its_host():
    name = names.of_url("https://user:secret@example.com/secret?secret", {"key": "secret"})

    assert name.rpartition("-")[0] == "example.com"
