"""The time for the reviewer's and the operator's pages."""

import time
from collections.abc import Callable, Mapping
from functools import partial
from statistics import median
from typing import NamedTuple

import requests
from prometheus_client.utils import floatToGoString

from benchmarks import contenders, race, tables
from benchmarks.contenders import NAMES, PASSWORD, Contender
from benchmarks.cycle import TITLE

PENDING = 10_000
_SAMPLES = 30

Timer = Callable[[], float]


class Page(NamedTuple):
    reader: str
    url: str
    # A text that shows it to be the right page.
    expected: str


def run(workers: int) -> None:
    rows = []
    for stack in ("sqlite", "postgres"):
        tables.progress(f"{NAMES[stack]}: pages with {PENDING:,} pending")
        with contenders.waypost(stack, workers) as waypost:
            approval = waypost.park(PENDING)
            wanted = main_pages(waypost) | {
                "Approval": Page("reviewer-1", approval["url"], TITLE),
                "Search": Page("reviewer-1", f"{waypost.url}/?q=order+9876", TITLE),
                "Overview": Page("operator-1", f"{waypost.url}/admin/overview/", f"{PENDING:,}"),
            }
            wait_until_counted(waypost, PENDING)
            [times] = medians(timers(waypost, wanted))
            rows.append([NAMES[stack], *(f"{each:.0f} ms" for each in times.values())])
    tables.table([f"With {PENDING:,} pending", *times], rows)


def main_pages(waypost: Contender) -> dict[str, Page]:
    return {
        "Inbox": Page("reviewer-1", f"{waypost.url}/", TITLE),
        "Stuck page": Page("operator-1", f"{waypost.url}/admin/stuck/", "Nothing is stuck"),
        "/metrics": Page("operator-1", f"{waypost.url}/metrics", "waypost_"),
    }


def wait_until_counted(
    waypost: Contender,
    count: int,
    most_seconds: float = 1800,
    series: str = 'pending{policy="default"}',
) -> None:
    """The metrics have the copies' events to read, and the server is not idle until they have."""
    counted = f"{series} {floatToGoString(count)}\n"
    gives_up_at = time.monotonic() + most_seconds
    with signed_in(waypost, "operator-1") as browser:
        while time.monotonic() < gives_up_at:
            if counted in browser.get(f"{waypost.url}/metrics").text:
                return
            time.sleep(1)
    raise RuntimeError(f"The metrics did not count {count:,} as {series} in {most_seconds:.0f} s.")


def wait_until_sealed(waypost: Contender) -> None:
    """The sealer has the copies' events to read too."""
    contenders.in_shell(
        waypost.installation, "from approvals.audit.sealer import catch_up; assert catch_up()"
    )


def timers(waypost: Contender, pages: Mapping[str, Page]) -> dict[str, Timer]:
    """Each gives a page's milliseconds, whole and without its static files."""
    browsers = {who: signed_in(waypost, who) for who in {page.reader for page in pages.values()}}
    return {
        name: partial(milliseconds, browsers[page.reader], page.url, page.expected)
        for name, page in pages.items()
    }


def medians(*servers: Mapping[str, Timer]) -> list[dict[str, float]]:
    """For each server, by the names that they all have. They take turns at each."""
    found: list[dict[str, float]] = [{} for _ in servers]
    for name in servers[0]:
        measures = {f"server {number}": each[name] for number, each in enumerate(servers, 1)}
        samples = race.in_turns(measures, _SAMPLES, name)
        for figures, times in zip(found, samples.values(), strict=True):
            figures[name] = median(times)
    return found


def signed_in(waypost: Contender, username: str) -> requests.Session:
    browser = requests.Session()
    form = browser.get(waypost.url)
    fields = {"login": username, "password": PASSWORD}
    browser.post(form.url, {**fields, "csrfmiddlewaretoken": browser.cookies["csrftoken"]})
    browser.headers["Authorization"] = f"Bearer {waypost.token_of(username)}"
    return browser


def milliseconds(browser: requests.Session, url: str, expected: str) -> float:
    started = time.perf_counter()
    page = browser.get(url)
    took = time.perf_counter() - started
    if not page.ok or expected not in page.text:
        raise RuntimeError(f"{page.url} answered {page.status_code} without {expected!r}.")
    return took * 1000
