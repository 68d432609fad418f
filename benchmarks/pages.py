"""The time for the reviewer's and the operator's pages."""

import time
from statistics import median

import requests
from prometheus_client.utils import floatToGoString

from benchmarks import contenders, tables
from benchmarks.contenders import NAMES, PASSWORD, Contender
from benchmarks.cycle import TITLE

PENDING = 10_000
_SAMPLES = 30


def run(workers: int) -> None:
    rows = []
    for stack in ("sqlite", "postgres"):
        tables.progress(f"{NAMES[stack]}: pages with {PENDING:,} pending")
        with contenders.waypost(stack, workers) as waypost:
            approval = waypost.park(PENDING)
            reviewers = {
                "Approval": (approval["url"], TITLE),
                "Search": (f"{waypost.url}/?q=order+9876", TITLE),
            }
            operators = {"Overview": (f"{waypost.url}/admin/overview/", f"{PENDING:,}")}
            wait_until_counted(waypost, PENDING)
            times = main_pages(waypost) | times_of(waypost, "reviewer-1", reviewers)
            times |= times_of(waypost, "operator-1", operators)
            rows.append([NAMES[stack], *(f"{each:.0f} ms" for each in times.values())])
    tables.table([f"With {PENDING:,} pending", *times], rows)


def main_pages(waypost: Contender) -> dict[str, float]:
    operators = {
        "Stuck page": (f"{waypost.url}/admin/stuck/", "Nothing is stuck"),
        "/metrics": (f"{waypost.url}/metrics", "waypost_"),
    }
    inbox = {"Inbox": (f"{waypost.url}/", TITLE)}
    return times_of(waypost, "reviewer-1", inbox) | times_of(waypost, "operator-1", operators)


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


def times_of(waypost: Contender, who: str, pages: dict[str, tuple[str, str]]) -> dict[str, float]:
    """Each page's median in milliseconds, whole and without its static files."""
    with signed_in(waypost, who) as browser:
        return {
            name: median(milliseconds(browser, *page) for _ in range(_SAMPLES))
            for name, page in pages.items()
        }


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
