"""Many open long-polls, and what they cost other requests, against a server that has none."""

import time
from contextlib import ExitStack, closing
from functools import partial
from statistics import median

from benchmarks import contenders, race, tables
from benchmarks.client import Api
from benchmarks.contenders import Contender
from benchmarks.tables import Verdict
from waypost.serving import allow_many_connections

COUNT = 2000
_SAMPLES = 200


def run(workers: int) -> list[Verdict]:
    tables.progress(f"{COUNT:,} long-polls")
    allow_many_connections()
    with ExitStack() as opened:
        quiet = opened.enter_context(contenders.waypost("postgres", workers))
        polled = opened.enter_context(contenders.waypost("postgres", workers))
        client, token = (
            opened.enter_context(closing(polled.client())),
            polled.credentials.service_token,
        )
        quiet.park(COUNT)
        approvals = [client.register() for _ in range(COUNT)]
        polls = [opened.enter_context(closing(Api(polled.installation.port))) for _ in approvals]
        for poll, approval in zip(polls, approvals, strict=True):
            poll.send(token, f"/approvals/{approval['id']}?wait=60")
        # For the server to take them all up.
        time.sleep(8)
        measures = {
            "Usually": partial(_request_milliseconds, quiet),
            "While they wait": partial(_request_milliseconds, polled),
        }
        usual, meanwhile = map(median, race.in_turns(measures, _SAMPLES, "Registering").values())
        for approval in approvals:
            client.approve(approval)
        # One that had timed out, or had never been held, would say that it is pending.
        answered = sum(poll.answer()["status"] == "approved" for poll in polls)
    tables.table(
        ["Long-polls", "Answered with their decision", "Registering, usually", "While they wait"],
        [[f"{COUNT:,}", f"{answered:,}", f"{usual:.1f} ms", f"{meanwhile:.1f} ms"]],
    )
    measured = f"{answered:,} answered; {meanwhile / usual:.2f} times"
    target = "All answered; other requests within 2 times"
    is_met = answered == COUNT and meanwhile <= 2 * usual
    return [Verdict(f"{COUNT:,} long-polls", target, measured, is_met)]


def _request_milliseconds(waypost: Contender) -> float:
    time.sleep(0.01)
    with closing(waypost.client()) as client:
        started = time.perf_counter()
        client.register()
        return (time.perf_counter() - started) * 1000
