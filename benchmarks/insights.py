"""The time for Insights with a million decisions, against a thousand, and for its lists."""

import re
import time
from html import unescape
from statistics import median

from benchmarks import contenders, pages, tables
from benchmarks.contenders import PASSWORD, Contender
from benchmarks.tables import Verdict

FEW = 1000
_PAGES = {
    "24 hours": ("operator-1", "period=day"),
    "7 days": ("operator-1", "period=week"),
    "30 days": ("operator-1", "period=month"),
    "30 days, for an owner": ("owner-1", "period=month"),
}
_LINK = re.compile(r'href="(/\?tab=decided[^"]*)"')
# Of the columns' links, which are many and alike.
_EVERY = 20


def run(workers: int, many: int) -> list[Verdict]:
    with (
        contenders.waypost("postgres", workers) as small,
        contenders.waypost("postgres", workers) as large,
    ):
        before, after = pages.medians(_prepare(small, FEW), _prepare(large, many))
        before |= _times_of_lists(small)
        after |= _times_of_lists(large)
    tables.table(
        ["Approvals decided", f"{FEW:,}", f"{many:,}"],
        [[name, f"{before[name]:.0f} ms", f"{after[name]:.0f} ms"] for name in before],
    )
    growth = max(after[f"Insights, {name}"] / before[f"Insights, {name}"] for name in _PAGES)
    measure = f"Insights with {many:,} decided"
    return [Verdict(measure, "Within 3 times", f"{growth:.2f} times at most", growth <= 3)]


def _prepare(waypost: Contender, total: int) -> dict[str, pages.Timer]:
    owner = ["owner-1", "--email=owner-1@example.com", "--group=owners", "--password-stdin"]
    waypost.installation.run("adduser", *owner, stdin=PASSWORD)
    contenders.add_history(waypost.installation, total)
    tables.progress(f"Waiting for the metrics to count {total:,}")
    pages.wait_until_counted(waypost, total, series='registered_total{policy="refunds"}')
    _wait_for_the_details(waypost)
    wanted = {
        f"Insights, {name}": pages.Page(who, f"{waypost.url}/insights?{query}", "No rule decided")
        for name, (who, query) in _PAGES.items()
    }
    return pages.timers(waypost, wanted)


def _times_of_lists(waypost: Contender) -> dict[str, float]:
    times = {}
    for who, reader in (("operator-1", "an operator"), ("owner-1", "an owner")):
        lists = _lists(waypost, who)
        times[f"A bar's list, for {reader}"] = median(lists)
        times[f"The slowest list, for {reader}"] = max(lists)
    return times


def _wait_for_the_details(waypost: Contender) -> None:
    with pages.signed_in(waypost, "operator-1") as browser:
        for _ in range(600):
            if "still counting" not in browser.get(f"{waypost.url}/insights").text:
                return
            time.sleep(1)
    raise RuntimeError("Insights was still counting after 10 minutes.")


def _lists(waypost: Contender, who: str) -> list[float]:
    with pages.signed_in(waypost, who) as browser:
        page = browser.get(f"{waypost.url}/insights?period=month").text
        links = sorted({waypost.url + unescape(link) for link in _LINK.findall(page)})
        of_columns = [link for link in links if "until=" in link]
        tried = {*links} - {*of_columns} | {*of_columns[::_EVERY]}
        return [
            median(pages.milliseconds(browser, link, "Refund order") for _ in range(3))
            for link in tried
        ]
