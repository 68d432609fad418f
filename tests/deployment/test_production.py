import os
import re
import secrets
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from tests.support import printed
from tests.support.installation import Installation
from tests.support.peers import Gate
from tests.support.waiting import until

ROOT = Path(__file__).parents[2]


def test_the_documented_settings_pass_django_s_deployment_check(tmp_path):
    block = printed.block("docs/deployment.md", "export WAYPOST_URL", "sh")
    documented = dict(re.findall(r"^export (\w+)=(\S+)", block, re.MULTILINE))
    on_loopback = {"DATABASE_URL": "postgres://127.0.0.1:1/waypost"}
    assert documented.keys() == {"WAYPOST_URL", "DATABASE_URL", "WAYPOST_SECRET_KEY"}
    environment = {**documented, **on_loopback, "WAYPOST_SECRET_KEY": secrets.token_hex(32)}

    report = Installation(tmp_path, environment=environment).run("check", "--deploy")

    assert report == "System check identified no issues (0 silenced).\n"


def test_compose_accepts_its_file_and_refuses_to_go_without_secrets(tmp_path):
    if not shutil.which("docker-compose"):
        pytest.skip("This needs Compose: apt install docker-compose")
    shutil.copytree(ROOT / "deploy", deploy := tmp_path / "deploy")
    command = ["docker-compose", "config"]
    given = {"WAYPOST_SECRET_KEY": "a" * 64, "POSTGRES_PASSWORD": "b" * 32, "WAYPOST_FLOWS": "shop"}

    def configure(settings):
        (deploy / ".env").write_text("".join(f"{name}={text}\n" for name, text in settings.items()))
        only_path = {"PATH": os.environ["PATH"]}
        return subprocess.run(command, cwd=deploy, env=only_path, capture_output=True)

    bare, accepted = configure({}), configure(given)

    assert (bare.returncode != 0, accepted.returncode) == (True, 0), accepted.stderr
    services = YAML(typ="safe").load(accepted.stdout)["services"]
    assert services.keys() == {"web", "worker", "beat", "migrate", "postgres", "redis"}
    assert given["POSTGRES_PASSWORD"] in services["worker"]["environment"]["DATABASE_URL"]
    assert services["worker"]["environment"]["WAYPOST_FLOWS"] == "shop"
    web, worker = services["web"], services["worker"]
    for each in (web, worker):
        assert each["environment"]["WAYPOST_FILES_URL"] == "/data/files"
    assert web["volumes"] == worker["volumes"]
    assert "/data" in str(web["volumes"])


def test_sigterm_answers_long_polls_and_leaves_a_hanging_delivery_to_the_next_process(
    stopped_site, receiver
):
    site, installation, gate = stopped_site, stopped_site.installation, Gate()
    installation.start()
    receiver.faults.append(gate.before)
    waiting = site.shop.register()
    with site.shop.begin_long_poll(waiting) as poll:
        decided = site.reviewer.vote(site.shop.register(target=receiver.target)).json()
        assert gate.reached.wait(60)

        for process in installation.processes.values():
            process.send_signal(signal.SIGTERM)

        assert poll.getresponse().status == 200
    for process in installation.processes.values():
        process.wait(60)
    installation.start()
    until(lambda: site.shop.read(decided)["delivery"]["status"] == "delivered")
    gate.opened.set()
    assert receiver.requests[0].body == receiver.requests[1].body
