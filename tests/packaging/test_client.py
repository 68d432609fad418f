"""The client installed alone, beside nothing but what it declares that it needs."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import tarfile
import venv
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from tests.support import mcp_settings
from tests.support.api import Api
from tests.support.printed import block

CHECKOUT = Path(__file__).parents[2]
OFFLINE = ["--isolated", "--no-index", "--no-deps", "--no-build-isolation"]


def run(*command, **options):
    finished = subprocess.run(command, capture_output=True, text=True, **options)
    assert finished.returncode == 0, finished.stdout + finished.stderr


def wheel(folder):
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, CHECKOUT / "sdk")
    with tarfile.open(next(folder.glob("*.tar.gz"))) as source:
        assert [name for name in source.getnames() if "/typescript/" in name] == []
    [built] = folder.glob("*.whl")
    return built


def git_url(folder):
    untracked = shutil.ignore_patterns("node_modules")
    shutil.copytree(CHECKOUT / "sdk", folder / "repository" / "sdk", ignore=untracked)
    git = [
        "git",
        "-C",
        folder / "repository",
        "-c",
        "user.name=t",
        "-c",
        "user.email=t@example.com",
    ]
    for arguments in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "The client"]):
        run(*git, *arguments)
    return f"git+{(folder / 'repository').as_uri()}#subdirectory=sdk"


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
    target = folder / "target"
    run(sys.executable, "-m", "pip", "install", *OFFLINE, "--target", target, source(folder))
    [client] = metadata.distributions(path=[str(target)])
    assert (client.name, (target / "waypost_client/py.typed").exists()) == ("waypost-client", True)
    link_dependencies(client, target)
    venv.create(folder / "bare", symlinks=True)
    environment = {
        "PYTHONPATH": os.pathsep.join([str(target), str(CHECKOUT / "tests/support/guard")]),
        "LOOPBACK_GUARD_LOG": os.environ["LOOPBACK_GUARD_LOG"],
    }
    return folder / "bare/bin/python", target / "bin", environment


@pytest.mark.parametrize("source", [wheel, git_url])
def test_it_asks_a_real_server(site, tmp_path, source):
    python, commands, environment = install(source, tmp_path)
    environment.update(WAYPOST_URL=site.url, WAYPOST_TOKEN=site.shop.token)
    key = f"{tmp_path}/deploy"
    site.reviewer.vote(site.shop.register(key=key, title="Deploy"))

    run(python, commands / "waypost-ask", "Deploy", "--key", key, env=environment, cwd=tmp_path)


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
