"""Waypost behind nginx, with the server block that deploy/ has, and in Chromium."""

import os
import shutil
import ssl
import subprocess
from contextlib import closing, suppress
from http.client import HTTPSConnection
from pathlib import Path

import pytest
import requests

from approvals.file_limits import LARGEST_FILE
from tests.browser.conftest import chromium  # noqa: F401
from tests.support import cast
from tests.support.installation import free_port
from tests.support.waiting import until

SERVER_BLOCK = Path(__file__).parents[2] / "deploy" / "nginx.conf"
FRAME = """
daemon off; master_process off; pid nginx.pid; events {}
http {
    access_log off;
    client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t; uwsgi_temp_path t;
    scgi_temp_path t;
    %s
}
"""
SELF_SIGNED = (
    "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=waypost "
    "-addext subjectAltName=IP:127.0.0.1 -keyout waypost.key -out waypost.crt"
)


@pytest.fixture
def public(stopped_site, tmp_path):
    """The https address of a running site."""
    if not (nginx := shutil.which("nginx", path="/usr/sbin:/usr/local/bin:/opt/homebrew/bin")):
        pytest.skip("This needs nginx: apt install nginx-light")
    installation, address = stopped_site.installation, f"127.0.0.1:{free_port()}"
    subprocess.run(SELF_SIGNED.split(), cwd=tmp_path, check=True, capture_output=True)
    block = (
        SERVER_BLOCK.read_text()
        .replace("listen 443", f"listen {address}")
        .replace("http://127.0.0.1:8000", installation.url)
        .replace("/etc/ssl/waypost", str(tmp_path))
    )
    (tmp_path / "nginx.conf").write_text(FRAME % block)
    installation.environment["WAYPOST_URL"] = f"https://{address}"
    installation.start()
    installation.spawn("proxy", [nginx, "-p", str(tmp_path), "-c", "nginx.conf", "-e", "stderr"])

    def answers():
        with suppress(requests.ConnectionError):
            return requests.get(f"https://{address}/ready", verify=tmp_path / "waypost.crt").ok

    until(answers)
    return f"https://{address}"


def test_a_reviewer_signs_in_and_votes(stopped_site, public, chromium):  # noqa: F811
    approval = stopped_site.shop.register()
    profile = chromium.new_context(ignore_https_errors=True)
    page = profile.new_page()

    page.goto(approval["url"])
    page.get_by_label("Username or email").fill("reviewer-1")
    page.get_by_label("Password").fill(cast.PASSWORD)
    page.get_by_role("button", name="Sign in").click()
    page.wait_for_url(approval["url"])
    cookies = {cookie["name"]: cookie for cookie in profile.cookies()}
    ballot = {"action": "reject", "draft_hash": approval["draft_hash"]}
    forged = profile.request.post(
        approval["url"],
        form={**ballot, "csrfmiddlewaretoken": cookies["csrftoken"]["value"]},
        headers={"Origin": "https://elsewhere.example.com"},
    )
    page.get_by_role("button", name="Approve").click()
    page.wait_for_url(f"{public}/?decided=*")

    assert approval["url"].startswith(public)
    assert all(cookies[name]["secure"] for name in ("sessionid", "csrftoken"))
    assert (forged.status, "WAYPOST_URL" in forged.text()) == (403, True)
    assert stopped_site.shop.read(approval)["status"] == "approved"
    in_the_clear = requests.get(stopped_site.url, allow_redirects=False)
    assert in_the_clear.headers["Location"].startswith("https://")


@pytest.mark.sqlite
def test_only_a_file_may_be_large_and_nginx_does_not_wait_for_it(stopped_site, public, tmp_path):
    content, certificate = os.urandom(LARGEST_FILE), tmp_path / "waypost.crt"
    caller = {
        "headers": {"Authorization": f"Bearer {stopped_site.shop.token}"},
        "verify": certificate,
    }

    def status_before_any_body(path, header, value):
        trusting = ssl.create_default_context(cafile=certificate)
        address = public.removeprefix("https://")
        with closing(HTTPSConnection(address, context=trusting, timeout=30)) as connection:
            connection.putrequest("POST", path)
            connection.putheader(header, value)
            connection.endheaders()
            return connection.getresponse().status

    file = requests.post(f"{public}/api/v1/files?name=scan.bin", content, **caller).json()
    [attachment] = stopped_site.shop.register(attachments=[file["id"]])["attachments"]

    assert requests.get(attachment["url"], **caller).content == content
    for framing in (("Content-Length", LARGEST_FILE), ("Transfer-Encoding", "chunked")):
        assert status_before_any_body("/api/v1/files?name=a", *framing) == 401
    assert status_before_any_body("/api/v1/approvals", "Content-Length", LARGEST_FILE) == 413
