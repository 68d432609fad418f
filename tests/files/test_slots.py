"""Storage cannot take all of a server's request threads."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from approvals.files import slots, storage
from approvals.models import File
from approvals.problems import Unavailable
from waypost.pool import THREADS, Pool


def test_silent_storage_leaves_threads_for_other_requests(db, monkeypatch):
    storage_answers = threading.Event()
    monkeypatch.setattr(storage.Folder, "size", lambda *_: storage_answers.wait(60) and 1)
    pool, look = Pool(None), partial(storage.has, File(size=1))

    async def flood():
        looks = [asyncio.ensure_future(pool.run(look, 30)) for _ in range(5 * THREADS)]
        await asyncio.sleep(0)
        try:
            assert await pool.run(lambda: "a vote", 30) == "a vote"
            while len(waiting := [each for each in looks if not each.done()]) > THREADS // 2:
                await asyncio.wait(waiting, return_when=asyncio.FIRST_COMPLETED)
        finally:
            storage_answers.set()
        return await asyncio.gather(*looks, return_exceptions=True), await pool.run(look, 30)

    during, afterwards = asyncio.run(flood())

    assert during.count(True) == THREADS // 2
    assert sum(isinstance(each, Unavailable) for each in during) == len(during) - THREADS // 2
    assert afterwards is True


def test_threads_wait_their_turn_while_storage_answers():
    in_pairs = threading.Barrier(2, timeout=30)

    def use_storage(_):
        with slots.take():
            return in_pairs.wait()

    with ThreadPoolExecutor(8, initializer=slots.Slots(2, patience=30).bind_thread) as threads:
        assert sorted(threads.map(use_storage, range(40))) == [0] * 20 + [1] * 20


def test_storage_is_left_alone_for_a_moment_after_a_slow_failure(monkeypatch):
    times = [0]
    monkeypatch.setattr(slots, "monotonic", lambda: times[-1])
    few = slots.Slots(1)

    def take_at(start, *, fails_at=None):
        times.append(start)
        with few.take():
            if fails_at:
                times.append(fails_at)
                raise ConnectionError

    with pytest.raises(ConnectionError):
        take_at(0, fails_at=60)
    with pytest.raises(TimeoutError):
        take_at(64)
    take_at(65)
