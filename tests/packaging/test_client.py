"""The client installed alone, beside nothing but what it declares that it needs."""

import json
import os
import shlex
import tarfile
import venv
from importlib import metadata

import pytest
import requests
from packaging.requirements import Requirement

from tests.packaging import sources
from tests.packaging.sources import CHECKOUT, run
from tests.support import hooks, mcp_settings
from tests.support.api import Api
from tests.support.printed import block


def wheel(folder):
    built = sources.build(CHECKOUT / "sdk", folder)
    with tarfile.open(next(folder.glob("*.tar.gz"))) as source:
        assert [name for name in source.getnames() if "/typescript/" in name] == []
    return built


def git_url(folder):
    return f"{sources.repository(folder, 'sdk')}#subdirectory=sdk"


def link_dependencies(distribution, target):
    """From this environment, since the tests reach no package index."""
    for requirement in map(Requirement, distribution.requires or []):
        if not requirement.marker or requirement.marker.evaluate({"extra": ""}):
            needed = metadata.distribution(requirement.name)
            for top in {file.parts[0] for file in needed.files} - {"..", "__pycache__"}:
                if not (target / top).exists():
                    (target / top).symlink_to(needed.locate_file(top))
            link_dependencies(needed, target)


def install(source, folder):
    """A Python that has nothing else, the folder of the client's commands, and their variables."""
    target = sources.install(source(folder), folder / "target")
    [client] = metadata.distributions(path=[str(target)])
    assert (client.name, (target / "waypost_client/py.typed").exists()) == ("waypost-client", True)
    link_dependencies(client, target)
    assert not (target / "django").exists()
    venv.create(folder / "bare", symlinks=True)
    environment = {
        "PYTHONPATH": os.pathsep.join([str(target), str(CHECKOUT / "tests/support/guard")]),
        "LOOPBACK_GUARD_LOG": os.environ["LOOPBACK_GUARD_LOG"],
    }
    return folder / "bare/bin/python", target / "bin", environment


@pytest.mark.parametrize("source", [wheel, git_url])
def test_its_commands_ask_a_real_server_and_check_its_evidence(site, tmp_path, source):
    python, commands, environment = install(source, tmp_path)
    environment.update(WAYPOST_URL=site.url, WAYPOST_TOKEN=site.shop.token)
    key = f"{tmp_path}/deploy"
    site.reviewer.vote(approval := site.shop.register(key=key, title="Deploy"))

    def output_of(name, *arguments, **options):
        return run(python, commands / name, *arguments, env=environment, cwd=tmp_path, **options)

    assert json.loads(output_of("waypost-ask", "Deploy", "--key", key))["approved"] is True

    evidence = site.shop.get(f"/approvals/{approval['id']}/evidence").text
    (tmp_path / "keys.json").write_text(requests.get(f"{site.url}/.well-known/jwks.json").text)
    assert "is genuine" in output_of("waypost-verify", "-", "--keys", "keys.json", input=evidence)

    event = json.dumps(hooks.Session(site, "claude-code").event())
    printed = output_of("waypost-hook", "--agent", "claude-code", "--wait", "0", input=event)
    assert f"{site.url}/approvals/" in hooks.read("claude-code", printed).words


@pytest.mark.sqlite
def test_the_readme_s_line_lets_reads_pass_and_asks_for_writes(stopped_site, tmp_path):
    site, entry = stopped_site, mcp_settings.entry_in(block("README.md", '"command"', "json"))
    python, commands, environment = install(wheel, tmp_path)
    (tmp_path / "policies.yaml").write_text(block("docs/gateway.md", "rules:", "yaml"))
    for line in block("docs/gateway.md", "loadpolicies", "sh").splitlines():
        printed = site.installation.run(*shlex.split(line)[1:])
    site.installation.start()
    service = Api(json.loads(printed)["token"], site.url)
    (notes := tmp_path / "notes").mkdir()
    entry = {
        "command": str(python),
        "args": [str(commands / entry["command"]), *entry["args"][:-1], str(notes)],
        "env": {**environment, "WAYPOST_URL": site.url, "WAYPOST_TOKEN": service.token},
    }
    path = str(notes / "note.txt")

    assert mcp_settings.call(entry, "write_file", path=path, content="Hello.")[0] is False
    assert list(notes.iterdir()) == []
    [approval] = service.get("/approvals").json()["results"]
    site.reviewer.vote(approval)
    assert mcp_settings.call(entry, "write_file", content="Hello.", path=path)[0] is True
    assert mcp_settings.call(entry, "read_text_file", path=path) == (True, "Hello.")
    assert service.read(approval)["use"]["result"] == "done"
