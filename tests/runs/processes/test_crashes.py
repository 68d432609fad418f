import re
import sys
from contextlib import suppress

import pytest
import requests

from tests.support.waiting import until

MODULE = "tests.support.flow_modules.mortal"


def persistently(call, *arguments):
    """What a client gets that sends the same request again whenever the server dies under it."""

    def answer():
        with suppress(requests.ConnectionError, requests.exceptions.ChunkedEncodingError):
            response = call(*arguments)
            assert response.ok, response.text
            return response.json()

    return until(answer, 120)


@pytest.fixture
def play(stopped_site):
    """Start a run, approve what it asks, and give the ended run and what the processes printed."""
    site, installation = stopped_site, stopped_site.installation
    site.grant(flow=["order", "support"])
    installation.environment.update(WAYPOST_FLOWS=MODULE, WAYPOST_LEASE_SECONDS="1")
    (boundaries := installation.folder / "boundaries").mkdir()
    # One file, so that lines from the server and the worker stand in the order they were printed.
    (installation.folder / "worker.log").symlink_to("web.log")
    installation.spawn("web", [sys.executable, "-m", MODULE])

    def output():
        return installation.log("web")

    def play(flow, input):
        run = persistently(site.shop.post, "/runs", {"flow": flow, "key": "k", "input": input})
        if installation.stack == "celery":
            # Only now, so that the first kills come while the worker is still starting.
            installation.start_celery("worker")
            installation.start_celery("beat")
        listed = lambda: persistently(site.shop.get, "/approvals")["results"]  # noqa: E731
        [approval] = until(listed, 400)
        before_the_vote = output()
        persistently(site.reviewer.vote, approval)
        read = lambda: persistently(site.shop.get, f"/runs/{run['id']}?wait=5")  # noqa: E731
        until(lambda: read()["ended_at"], 400)
        assert len(listed()) == 1
        assert len(list(boundaries.iterdir())) >= 20
        return read(), before_the_vote, output()

    return play


def keys_by_action(output):
    keys = {}
    for action, key in re.findall(r"Shop: (\w+) .*, key (\S+)", output):
        keys.setdefault(action, []).append(key)
    return keys


def test_an_order_that_fails_to_ship_unwinds_through_a_kill_at_every_commit(play):
    run, _, output = play("order", {"order": 1, "amount": 5, "address": ""})

    assert (run["status"], run["compensated"]) == ("failed", ["charge", "reserve"])
    keys = keys_by_action(output)
    assert list(keys) == ["reserve", "charge", "refund", "release"]
    assert all(len(each) > 1 and len(set(each)) == 1 for each in keys.values())
    paths = ["reserve", "charge", "charge/undo", "reserve/undo"]
    for action, path in zip(keys, paths, strict=True):
        _, line, afterwards = output.partition(f"Checkpointed: {path}\n")
        assert f"Shop: {action} " not in afterwards
        # A line follows its commit, so the run can end before the last one is printed.
        assert line or path == paths[-1]


def test_a_gated_tool_keeps_its_gate_and_its_key_through_a_kill_at_every_commit(play):
    run, before_the_vote, output = play("support", "Order 7 was late. Refund 45 euros.")

    assert (run["status"], keys_by_action(before_the_vote)) == ("completed", {})
    assert "have refunded €45" in run["state"]["answer"]
    assert len(set(keys_by_action(output)["refund"])) == 1
