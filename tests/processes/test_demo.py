import html
import io
import json
import math
import re
import shlex
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path

import pypdfium2
import requests
from PIL import Image, ImageOps

from tests.support import mcp_settings
from tests.support.demo import curl_line, more, password
from tests.support.installation import Installation
from tests.support.node import MCP_PACKAGES, node_for
from tests.support.waiting import until

# Deliveries start with the lifespan, and uvicorn listens only after that.
SLOW_TO_LISTEN = """
import asyncio
from uvicorn.lifespan.on import LifespanOn
from waypost.cli import main

async def start_slowly(self, start=LifespanOn.startup):
    await start(self)
    await asyncio.sleep(2)

LifespanOn.startup = start_slowly
main()
"""


def test_the_demo_tells_its_story_has_what_it_offers_and_leaves_nothing_behind(tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    real_settings = {"DATABASE_URL": "postgres://127.0.0.1:1/real", "TMPDIR": str(scratch)}
    real_settings |= {
        "WAYPOST_SLACK_BOT_TOKEN": "xoxb-real",
        "WAYPOST_SLACK_APP_TOKEN": "xapp-real",
        "WAYPOST_SLACK_SIGNING_SECRET": "real",
        "WAYPOST_SLACK_API_URL": "http://127.0.0.1:1/api/",
        "HTTPS_PROXY": "http://127.0.0.1:1",
        "no_proxy": "",
    }
    with Installation(tmp_path, environment=real_settings) as demo:
        demo.spawn("web", [sys.executable, "-m", "waypost", "demo"])
        demo.wait_until_ready()
        _check_that_the_start_fits_one_screen(demo)
        _follow_the_story(demo)

        text = more(demo)
        service, body = curl_line(demo)
        approval = service.post("/approvals", json.loads(body)).json()

        browser = _signed_in("reviewer-1", demo)
        vote = {"action": "approve", "draft_hash": approval["draft_hash"]}
        _submit(browser, browser.get(approval["url"]), 'name="action"', vote)

        assert "Approved by rule small" in browser.get(f"{demo.url}/?tab=checks").text
        until(lambda: service.read(approval)["delivery"]["acknowledged_at"])
        printed = Path(re.search(r"print is in (.+)", text)[1]).read_text()
        assert "'my-first' received its callback: approved by reviewer-1" in printed
        fake = requests.get(approval["target"]["url"].split("/v1/")[0]).text
        assert "This is not Google" in fake
        assert service.read(approval)["decision"]["decision_id"] in fake
        notices = re.search(r"mail and chat .* at (\S+)", text)[1]
        signs = ("to reviewer-1@example.com", "for the finance group")
        until(lambda: all(sign in requests.get(notices).text for sign in signs))

        voucher = lambda: service.get("/approvals?key=voucher-3310").json()["results"][0]  # noqa: E731
        until(lambda: voucher()["delivery"]["status"] == "dead")

        _check_the_refunds_files(service)
        _check_that_two_reviewers_take_different_refunds(service, demo, browser)
        _check_the_fake_slack(service, re.search(r"FAKE of Slack, at (\S+)", text)[1])
        assert demo.log("web").endswith("read more.txt in the same folder.\n")

        [data] = (each.parent for each in scratch.rglob("waypost.sqlite3"))
        demo.environment |= {"WAYPOST_DATA_DIR": str(data), "DATABASE_URL": ""}
        assert demo.run("verifyaudit").endswith("The record agrees.\n")

        demo.processes["web"].send_signal(signal.SIGTERM)
        demo.processes["web"].wait(30)
    assert list(scratch.iterdir()) == []
    assert not (tmp_path / "data").exists()


def test_the_demo_s_gateway_asks_for_writes_and_its_agent_obeys_a_rejection(tmp_path):
    with Installation(tmp_path, environment={"TMPDIR": str(tmp_path)}) as demo:
        node_for(MCP_PACKAGES)
        demo.spawn("web", [sys.executable, "-m", "waypost", "demo"])
        demo.wait_until_ready()
        entry = mcp_settings.entry_in(re.search('^"files": .*', more(demo), re.M)[0])
        path = f"{entry['args'][-1]}/notes.txt"

        has_run, told = mcp_settings.call(entry, "write_file", path=path, content="Tea.")
        assert (has_run, f"{demo.url}/approvals/" in told) == (False, True)
        read = mcp_settings.call(entry, "read_text_file", path=path)
        assert read == (True, "Order more coffee.\n")

        ending = _decide_the_story_s_refund(demo, {"action": "reject", "comment": "Too much."})
        assert re.findall("Agent: .*", ending) == [
            "Agent: paid nothing for order 5004. Rejected by manager-1: Too much."
        ]
        assert "start the demo again" in ending


def test_a_sample_that_is_delivered_before_the_demo_listens_spoils_nothing(tmp_path):
    with Installation(tmp_path, environment={"TMPDIR": str(tmp_path)}) as demo:
        demo.spawn("web", [sys.executable, "-c", SLOW_TO_LISTEN, "demo"])
        demo.wait_until_ready()

        _check_that_the_start_fits_one_screen(demo)


def _check_that_the_start_fits_one_screen(demo):
    until(lambda: demo.log("web").endswith("and waits ...\n"))
    rows = sum(math.ceil(len(line) / 80) or 1 for line in demo.log("web").splitlines())
    # The command and the cursor take a row each.
    assert rows + 2 <= 24
    assert demo.log("web").count("Approved by the rule 'up-to-50'.") == 3


def _decide_the_story_s_refund(demo, vote):
    browser = _signed_in("manager-1", demo)
    waiting = lambda: set(re.findall(r'"(/approvals/\w+)', browser.get(demo.url).text))  # noqa: E731
    [path] = until(waiting)
    page = browser.get(demo.url + path)
    shown = re.search('name="draft_hash" value="(.+?)"', page.text)[1]
    _submit(browser, page, 'name="action"', {**vote, "draft_hash": shown})
    until(lambda: "the end of the story" in demo.log("web"))
    return demo.log("web").partition("and waits ...\n")[2]


def _follow_the_story(demo):
    ending = _decide_the_story_s_refund(demo, {"action": "approve", "editing": "", "edit-0": "120"})
    assert re.findall("Agent: paid.*", ending) == [
        "Agent: paid €120 for order 5004. Approved by manager-1.",
        "Agent: paid nothing more, because that approval has been used.",
    ]
    assert "start the demo again" not in ending

    (_, folder), command = map(shlex.split, re.findall("^  (.+)", ending, re.M))
    verify = partial(subprocess.run, command, cwd=folder, capture_output=True, text=True)
    assert re.search(r'(?s)is genuine.*The final draft.*"amount": 120', verify().stdout)
    evidence = Path(folder, "evidence.json")
    evidence.write_text(evidence.read_text().replace(":120", ":130"))
    assert verify().stderr.startswith("Not verified.")


def _check_the_refunds_files(service):
    [refund] = service.get("/approvals?key=refund").json()["results"]
    receipt, invoice = (service.download(each).content for each in refund["attachments"])
    photo = Image.open(io.BytesIO(receipt))

    assert (photo.size, ImageOps.exif_transpose(photo).size) == ((1280, 960), (960, 1280))
    assert len(pypdfium2.PdfDocument(invoice)) == 2
    [subscription] = service.get("/approvals?key=refund-subscription").json()["results"]
    assert [each["type"] for each in subscription["attachments"]] == ["text/csv"]


def _check_that_two_reviewers_take_different_refunds(service, demo, browser):
    for each in (browser, _signed_in("finance-1", demo)):
        _submit(each, each.get(demo.url), "Take next", {})

    pending = service.get("/approvals?status=pending&policy=refunds").json()["results"]
    holders = [[claim["actor"]["id"] for claim in each["claims"]] for each in pending]
    assert sorted(holders) == [[], [], [], ["finance-1"], ["reviewer-1"]]


def _check_the_fake_slack(service, url):
    *_, full, link_only, digest = _messages(url)
    assert list(_buttons(full))[:2] == ["Approve", "Reject"]
    assert "the course was cancelled" in full
    assert list(_buttons(link_only)) == ["Open in Waypost ↗"]
    assert "3 approvals need a decision" in digest

    channel = _follow(url, "# finance")
    as_guest = _follow(channel, "guest-1")
    requests.post(as_guest, {"press": _buttons(_messages(as_guest)[-1])["Review"]})
    until(lambda: "guests cannot decide" in requests.get(as_guest).text)

    # Again if need be, since a busy machine may miss the three seconds in which a dialog can open.
    reject = {"press": _buttons(full)["Reject"]}
    dialog = until(lambda: re.search('"submit" value="(.+?)"', requests.post(url, reject).text))[1]
    requests.post(url, {"submit": dialog, "input:reason": "duplicate"})
    course = lambda: service.get("/approvals?key=refund-course").json()["results"][0]  # noqa: E731
    until(lambda: course()["status"] == "rejected")
    until(lambda: "finance-1 rejected this. Reason: duplicate." in requests.get(channel).text)


def _messages(url):
    return re.findall("<article.*?</article>", requests.get(url).text, re.S)


def _buttons(message):
    return {label: key for key, label in re.findall('value="(.+?)".*?>(.+?)</button>', message)}


def _follow(url, link):
    address = re.search(f'<a href="([^"]+)"[^>]*>{link}', requests.get(url).text)[1]
    return requests.compat.urljoin(url, html.unescape(address))


def _signed_in(name, demo):
    browser = requests.Session()
    sign_in = {"login": name, "password": password(demo)}
    _submit(browser, browser.get(demo.url), "password", sign_in)
    return browser


def _submit(browser, page, field, values):
    [form] = [form for form in re.findall("<form.*?</form>", page.text, re.S) if field in form]
    action = re.match('<form[^>]* action="([^"]*)"', form)
    url = requests.compat.urljoin(page.url, action[1] if action else "")
    sent = browser.post(url, {**values, "csrfmiddlewaretoken": browser.cookies["csrftoken"]})
    sent.raise_for_status()
