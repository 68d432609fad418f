"""How long a click waits for its acknowledgement, with the fake Slack well and hanging."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from statistics import median

import requests

from benchmarks import contenders, tables
from benchmarks.client import PATIENCE_SECONDS
from benchmarks.cycle import Client
from benchmarks.tables import Verdict
from tests.support.waiting import until
from waypost.demo.fake_slack import Clock, FakeSlack, Hang, Message, User

PEOPLE = 120
# Each has its name, whether every method hangs, and how many clicks come at once.
_CASES = [("Slack is well", False, 1), ("Slack hangs", True, 1), ("Hangs, 40 at once", True, 40)]
_SET_UP = f"""
from approvals.access.people import add_person
for n in range({PEOPLE}): add_person(f"finance-{{n}}", f"finance-{{n}}@example.com")
Service.objects.update(inline_policies=True)
"""


def run(workers: int) -> list[Verdict]:
    measured = {way: _measure(way, workers) for way in ("HTTP", "Socket Mode")}
    tables.table(
        ["Clicks come by", *(f"{name}, ms" for name, _, _ in _CASES)],
        [[way, *map(tables.spread, cases)] for way, cases in measured.items()],
    )
    cases = [times for each in measured.values() for times in each]
    worst = max(map(max, cases))
    said = f"{max(map(median, cases)):,.0f} ms in the slowest case; {worst:,.0f} ms at worst"
    return [Verdict("Acknowledging a click in Slack", "Within 3 seconds", said, worst < 3000)]


def _measure(way: str, workers: int) -> list[list[float]]:
    """The milliseconds of each click, case by case."""
    with FakeSlack(clock=Clock()) as slack:
        slack.rates.clear()
        names = [f"finance-{n}" for n in range(PEOPLE)]
        users = [slack.add_user(name, f"{name}@example.com") for name in names]
        settings = {"BOT_TOKEN": slack.bot_token, "API_URL": slack.api_url}
        settings["SIGNING_SECRET" if way == "HTTP" else "APP_TOKEN"] = (
            slack.signing_secret if way == "HTTP" else slack.app_token
        )
        environment = {f"WAYPOST_SLACK_{name}": value for name, value in settings.items()}
        with contenders.waypost("postgres", workers, environment) as waypost:
            contenders.in_shell(waypost.installation, _SET_UP)
            if way == "HTTP":
                url = f"{waypost.url}/slack/interactions"
                slack.request_url = lambda body, headers: requests.post(
                    url, body, headers=headers, timeout=PATIENCE_SECONDS
                )
            else:
                slack.wait_for(lambda: slack.sockets.count == workers)
            with closing(waypost.client()) as client:
                asked = [_ask_everyone(slack, client, users) for _ in _CASES]
            times = []
            for (name, hangs, at_once), messages in zip(_CASES, asked, strict=True):
                tables.progress(f"{way}: {name}")
                if hangs:
                    slack.faults["*"] = Hang()
                times.append(_click(slack, list(zip(users, messages, strict=True)), at_once))
            # An acknowledgement alone does not show that the vote was counted.
            count = "print(Approval.objects.exclude(status='approved').count())"
            until(lambda: waypost.installation.run("shell", "-v0", "-c", count).strip() == "0")
            return times


def _ask_everyone(slack: FakeSlack, client: Client, users: list[User]) -> list[Message]:
    before = len(slack.posted)
    for user in users:
        stage = {"reviewers": [f"user:{user.name}"]}
        client.register(policy={"stages": [stage], "decide_in_slack": True})
    slack.wait_for(lambda: len(slack.posted) >= before + len(users), PATIENCE_SECONDS)
    return [slack.direct_messages(user)[-1] for user in users]


def _click(slack: FakeSlack, clicks: list[tuple[User, Message]], at_once: int) -> list[float]:
    def timed(click: tuple[User, Message]) -> float:
        started = time.perf_counter()
        if problem := slack.click(*click, "Approve").problem:
            raise RuntimeError(problem)
        return (time.perf_counter() - started) * 1000

    with ThreadPoolExecutor(at_once) as pool:
        bursts = (clicks[start : start + at_once] for start in range(0, len(clicks), at_once))
        return [each for burst in bursts for each in pool.map(timed, burst)]
