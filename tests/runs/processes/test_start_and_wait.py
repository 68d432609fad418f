"""Starting a run and waiting for its end in one request."""

from concurrent.futures import ThreadPoolExecutor

from tests.support.waiting import until
from waypost.pool import THREADS

FLOW = """
from waypost.flow import Flow, Signal, Step
order = Flow("order", [Signal("paid"), Step("pack", lambda ctx: 1), Step("ship", lambda ctx: 2)])
"""


def test_more_starts_wait_than_there_are_threads_and_each_gets_its_ended_run(stopped_site):
    site, installation = stopped_site, stopped_site.installation
    (installation.folder / "shop.py").write_text(FLOW)
    installation.environment["WAYPOST_FLOWS"] = "shop"
    site.grant(flow=["order"])
    installation.start()
    keys = [f"order-{number}" for number in range(THREADS + 2)]

    def start(key, wait=60):
        return site.shop.post(f"/runs?wait={wait}", {"flow": "order", "key": key})

    def started():
        return site.shop.get("/runs").json()["results"]

    start(keys[0], wait=0)
    with ThreadPoolExecutor(len(keys)) as pool:
        waiting = pool.map(start, keys)
        until(lambda: len(started()) == len(keys))
        for run in started():
            site.shop.post(f"/runs/{run['id']}/signals/paid", {"key": "k"})
        answers = list(waiting)

    assert [each.status_code for each in answers] == [200] + [201] * (len(keys) - 1)
    for key, answer in zip(keys, answers, strict=True):
        run = answer.json()
        assert (run["key"], run["status"], run["state"]["ship"]) == (key, "completed", 2)
        assert answer.headers["Location"] == f"/api/v1/runs/{run['id']}"
