"""The built wheel, installed outside the checkout. Its dependencies are this environment's."""

import json
import os
import re
import tarfile
import tomllib
from importlib import metadata
from itertools import chain
from pathlib import Path

import pytest
import requests
from packaging.requirements import Requirement

from tests.packaging import sources
from tests.packaging.sources import CHECKOUT
from tests.support.api import Api
from tests.support.installation import Installation
from tests.support.peers import Google
from waypost.demo.fake_google import PROJECT


@pytest.fixture(scope="module")
def target(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    return sources.install(sources.build(CHECKOUT, folder), folder / "target")


@pytest.fixture(scope="module")
def installed(target, tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    # PYTHONPATH is searched before the editable checkout.
    path = {"PYTHONPATH": os.pathsep.join([str(target), os.environ["PYTHONPATH"]])}
    command = [str(target / "bin" / "waypost")]
    with (
        Google() as google,
        Installation(folder, "sqlite", google.environment(folder) | path, command) as installation,
    ):
        installation.google = google
        installation.start()
        yield installation


def test_the_wheel_holds_every_module_template_and_static_file(target):
    places = {name: name for name in ("approvals", "runs", "waypost")}
    places |= {name: f"waypost/{name}" for name in ("templates", "static", "examples")}
    places["sdk/waypost_client"] = "waypost_client"
    wanted = [
        target / place / file.relative_to(CHECKOUT / folder)
        for folder, place in places.items()
        for file in (CHECKOUT / folder).rglob("[!.]*.*")
        if "__pycache__" not in file.parts
    ]

    assert [file for file in wanted if not file.exists()] == []
    top_level = {each.name for each in target.iterdir() if each.suffix != ".dist-info"}
    assert top_level == {"approvals", "bin", "runs", "waypost", "waypost_client"}


@pytest.mark.sqlite
def test_a_git_url_installs_the_same_files_as_the_wheel(target, tmp_path):
    def contents(folder):
        files = (each for each in folder.glob("*/**/*") if each.is_file())
        made_here = re.compile(r"__pycache__|dist-info/(RECORD|direct_url.json)")
        kept = (each for each in files if not made_here.search(str(each)))
        return {str(each.relative_to(folder)): each.read_bytes() for each in kept}

    code = ("approvals", "runs", "waypost", "sdk", "templates", "static", "examples", "docs")
    url = sources.repository(tmp_path, *code, "pyproject.toml", "README.md", "LICENSE")

    from_git, from_wheel = contents(sources.install(url, tmp_path / "target")), contents(target)

    assert {name for name, _ in from_git.items() ^ from_wheel.items()} == set()
    assert {"bin/waypost-hook", "bin/waypost-mcp", "waypost/docs/runbook.md"} <= from_git.keys()


def test_no_dependency_has_one_of_the_project_s_own_names(target):
    """They are in no package index, so whatever pip found there would be someone else's."""
    [server] = metadata.distributions(path=[str(target)])
    client = tomllib.loads((CHECKOUT / "sdk/pyproject.toml").read_text())["project"]
    extras = chain(*client["optional-dependencies"].values())

    names = {
        Requirement(each).name for each in (*server.requires, *client["dependencies"], *extras)
    }

    assert [name for name in names if name.lower().startswith("waypost")] == []


def test_the_source_archive_holds_neither_the_typescript_client_nor_node_s_packages(target):
    with tarfile.open(next(target.parent.glob("*.tar.gz"))) as source:
        names = source.getnames()

    assert [name for name in names if re.search(r"^[^/]+/sdk/typescript|node_modules", name)] == []


def test_nothing_is_read_from_the_checkout(installed, target):
    script = (
        "import approvals, waypost.examples.order as flow; from django.conf import settings; "
        "print(approvals.__file__, flow.__file__, *settings.STATICFILES_DIRS, "
        "*settings.TEMPLATES[0]['DIRS'], sep='\\n')"
    )

    paths = installed.run("shell", "--verbosity=0", "--command", script).splitlines()

    assert [Path(path).is_relative_to(target) for path in paths] == [True] * 4


def test_it_serves_the_sign_in_page_with_its_stylesheet(installed):
    page = requests.get(installed.url, timeout=30)

    assert 'type="password"' in page.text
    [href] = re.findall(r'rel="stylesheet" href="(.+?)"', page.text)
    stylesheet = requests.get(installed.url + href, timeout=30)
    assert stylesheet.headers["Content-Type"].startswith("text/css")
    assert stylesheet.content == (CHECKOUT / href.lstrip("/")).read_bytes()


def test_it_delivers_a_vote_to_the_callback(installed):
    def api_from(line):
        return Api(json.loads(installed.run(*line.split()))["token"], installed.url)

    installed.run("adduser", "reviewer-1", "--email", "r@example.com", "--group", "reviewers")
    shop = api_from(f"addservice shop --workflows-project {PROJECT}")
    callback = installed.google.create_callback()
    approval = shop.register(target={"type": "cloud_workflows", "url": callback.url})

    api_from("addtoken reviewer-1").vote(approval)

    decision = installed.google.decision_at(callback)
    assert (decision["approval_id"], decision["approved"]) == (approval["id"], True)
