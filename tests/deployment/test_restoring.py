"""The backup and the restore that docs/deployment.md gives, for each database."""

import json
import shutil
import subprocess

from tests.support.installation import Installation
from tests.support.waiting import until

FLOW = """
from waypost.flow import Approval, Flow, Step
order = Flow("order", [Step("reserve", lambda ctx: ctx.attempt), Approval("review")])
"""


def back_up(installation, file):
    if url := installation.environment.get("DATABASE_URL"):
        subprocess.run(["pg_dump", "-Fc", "-f", file, url], check=True)
        shutil.copytree(installation.folder / "data" / "files", f"{file}.files")
    else:
        installation.run("backup", str(file))


def restore(installation, file):
    if url := installation.environment.get("DATABASE_URL"):
        restoring = ["pg_restore", "--clean", "--if-exists", "--no-owner", "-1", "-d", url, file]
        subprocess.run(restoring, check=True)
    else:
        (installation.folder / "data").mkdir()
        shutil.copy(file, installation.folder / "data" / "waypost.sqlite3")
    shutil.copytree(f"{file}.files", installation.folder / "data" / "files")


def test_waiting_work_is_finished_on_another_installation(stopped_site, receiver, tmp_path):
    site, lost = stopped_site, stopped_site.installation
    (tmp_path / "shop.py").write_text(FLOW)
    site.grant(flow=["order"])
    lost.environment["WAYPOST_FLOWS"] = "shop"
    lost.start()
    run = site.shop.post("/runs", {"flow": "order", "key": "k"}).json()
    [gate] = until(lambda: site.shop.get(f"/approvals?run={run['id']}").json()["results"])
    asked = {"draft": {"data": {"z": 1, "a": 10**30}}, "target": receiver.target}
    approval = site.shop.register_with({"invoice.bin": b"\0An invoice"}, **asked)
    back_up(lost, tmp_path / "backup")
    lost.kill()

    (folder := tmp_path / "elsewhere").mkdir()
    (folder / "shop.py").write_text(FLOW)
    same_address = {"WAYPOST_FLOWS": "shop", "PORT": str(lost.port)}
    with Installation(folder, lost.stack, same_address) as found:
        found.url = lost.url
        restore(found, tmp_path / "backup")
        found.start()

        assert site.shop.read(approval) == approval
        assert site.shop.download(approval["attachments"][0]).content == b"\0An invoice"
        for each in (approval, gate):
            site.reviewer.vote(each)
        run = site.shop.get(f"/runs/{run['id']}?wait=60").json()
        [delivered] = until(lambda: receiver.requests)

    assert (run["status"], run["state"]["reserve"]) == ("completed", 1)
    assert json.loads(delivered.body)["draft"] == approval["draft"]


def test_a_backup_overwrites_nothing_and_no_command_reports_on_an_empty_folder(tmp_path):
    with Installation(tmp_path) as installation:
        for reading in (["doctor"], ["exportaudit", "--format=csv"], ["backup", "first"]):
            refused = installation.attempt(*reading)
            assert (refused.returncode, "There is no data" in refused.stderr) == (1, True)
        installation.run("addservice", "shop")
        (tmp_path / "second").write_text("Yesterday's")

        assert "File exists" in installation.attempt("backup", "second").stderr

    assert (tmp_path / "second").read_text() == "Yesterday's"
    assert not (tmp_path / "first").exists()
