"""Budgets under concurrent registrations, through two server processes."""

import json
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from decimal import Decimal
from functools import partial

import requests

from tests.support.api import Api
from tests.support.cast import policy
from tests.support.installation import free_port
from tests.support.rules import draft, small
from tests.support.waiting import until

BUDGETS = [
    {"per": "1d", "sum": "/data/amount", "total": 700},
    {"per": "7d", "count": 9, "by": "/data/customer"},
]


def is_ready(url):
    with suppress(requests.ConnectionError):
        return requests.get(f"{url}/ready", timeout=30).ok


def test_200_registrations_at_once_never_overspend_and_a_restart_refills_nothing(
    stopped_site, receiver, tmp_path
):
    site, installation, port = stopped_site, stopped_site.installation, free_port()
    file = tmp_path / "policies.json"
    file.write_text(json.dumps({"refunds": policy(rules=[small(budgets=BUDGETS)])}))
    installation.run("loadpolicies", str(file))
    site.grant(policy=["refunds"])
    installation.start()
    installation.spawn("other", [*installation.command, "serve", f"--port={port}"])
    servers = [site.shop, Api(site.shop.token, f"http://127.0.0.1:{port}")]
    until(lambda: is_ready(servers[1].base_url), 60)

    def register(number):
        # Each key comes twice, once to each process. A quarter are for the same customer.
        key, customer = number // 2, f"c{0 if number < 100 else number // 2}"
        fields = {"draft": draft("7.10", customer=customer), "target": receiver.target}
        # A busy machine may turn a request away with a 503, which a client sends again.
        send = partial(servers[number % 2].try_register, key=str(key), **fields)
        return next(each for each in iter(send, None) if each.status_code != 503)

    with ThreadPoolExecutor(200) as pool:
        responses = list(pool.map(register, range(400)))

    assert Counter(each.status_code for each in responses) == {201: 200, 200: 200}
    approved = {a["id"]: a for each in responses if (a := each.json())["status"] == "approved"}
    customers = Counter(each["draft"]["data"]["customer"] for each in approved.values())
    assert (len(approved), customers["c0"] <= 9) == (700 // Decimal("7.10"), True)

    def delivered():
        return {json.loads(each.body)["approval_id"] for each in receiver.requests_to("/")}

    until(lambda: delivered() >= approved.keys())
    assert delivered() == approved.keys()

    installation.kill()
    installation.start()
    left = [site.shop.register(draft=draft(each, customer="new")) for each in ("4.21", "4.20")]
    assert [each["status"] for each in left] == ["pending", "approved"]
