"""The built wheel, installed outside the checkout. Its dependencies are this environment's."""

import json
import os
import re
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest
import requests

from tests.support.api import Api
from tests.support.installation import Installation
from tests.support.peers import Google
from waypost.demo.fake_google import PROJECT

CHECKOUT = Path(__file__).parents[2]


def python(*arguments):
    finished = subprocess.run([sys.executable, *arguments], capture_output=True, text=True)
    assert finished.returncode == 0, finished.stdout + finished.stderr


@pytest.fixture(scope="module")
def target(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    # By way of the source archive, so that a file missing from either one shows.
    python("-m", "build", "--no-isolation", "--outdir", folder, CHECKOUT)
    [wheel] = folder.glob("*.whl")
    offline = ["--isolated", "--no-index", "--no-deps", "--disable-pip-version-check"]
    python("-m", "pip", "install", *offline, "--target", folder / "target", wheel)
    return folder / "target"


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


def test_the_source_archive_holds_neither_the_typescript_client_nor_node_s_packages(target):
    with tarfile.open(next(target.parent.glob("*.tar.gz"))) as source:
        names = source.getnames()

    assert [name for name in names if re.search(r"^[^/]+/sdk/typescript|node_modules", name)] == []


def test_nothing_is_read_from_the_checkout(installed, target):
    script = (
        "import approvals, waypost; from django.conf import settings; "
        "print(approvals.__file__, waypost.__file__, *settings.STATICFILES_DIRS, "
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
