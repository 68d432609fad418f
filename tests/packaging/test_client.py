"""The client installed alone, beside nothing but what it declares that it needs."""

import os
import shutil
import subprocess
import sys
import tarfile
import venv
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement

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


@pytest.mark.parametrize("source", [wheel, git_url])
def test_it_asks_a_real_server(site, tmp_path, source):
    target = tmp_path / "target"
    run(sys.executable, "-m", "pip", "install", *OFFLINE, "--target", target, source(tmp_path))
    [client] = metadata.distributions(path=[str(target)])
    link_dependencies(client, target)
    venv.create(tmp_path / "bare", symlinks=True)
    environment = {
        "PYTHONPATH": os.pathsep.join([str(target), os.environ["PYTHONPATH"]]),
        "LOOPBACK_GUARD_LOG": os.environ["LOOPBACK_GUARD_LOG"],
        "WAYPOST_URL": site.url,
        "WAYPOST_TOKEN": site.shop.token,
    }
    key = f"{tmp_path}/deploy"
    site.reviewer.vote(site.shop.register(key=key, title="Deploy"))

    command = [tmp_path / "bare/bin/python", target / "bin/waypost-ask", "Deploy", "--key", key]
    run(*command, env=environment, cwd=tmp_path)

    assert (client.name, (target / "waypost_client/py.typed").exists()) == ("waypost-client", True)
