"""Twenty of the largest uploads at once: the memory that they add, and a vote meanwhile."""

import hashlib
import io
import json
import multiprocessing
import os
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import closing, suppress
from http.client import HTTPConnection
from pathlib import Path
from statistics import mean
from typing import Any
from uuid import uuid4

import psutil
from PIL import Image

from benchmarks import contenders, tables
from benchmarks.client import PATIENCE_SECONDS
from benchmarks.contenders import Contender
from benchmarks.cycle import Client
from benchmarks.memory import megabytes
from benchmarks.tables import Verdict
from tests.support.installation import Stack

UPLOADS = 20
SIZE = 25 * 1024 * 1024
_STACKS: list[Stack] = ["sqlite", "postgres"]
_ROUNDS = 3
_USUAL_VOTES = 100
_MOST_MEGABYTES, _WITHIN_TIMES = 100, 3


def run() -> list[Verdict]:
    rows, added, ratios = [], [], []
    for stack in _STACKS:
        for kind in ("Photos", "Other files"):
            with contenders.waypost(stack, workers=1) as waypost:
                usual, beside, server, decoder = _measure(waypost, is_photo=kind == "Photos")
            added.append(server)
            ratios.append(mean(beside) / mean(usual))
            memory = [f"{server:.0f} MB", f"{decoder:.0f} MB" if decoder else "None"]
            times = [*map(tables.mean_and_tail, (usual, beside)), f"{ratios[-1]:.2f}"]
            rows.append([waypost.name, kind, *memory, *times])
    heads = ["Server", "Uploads", "The server adds", "A preview's process"]
    tables.table([*heads, "A vote, usually", "Meanwhile", "Times"], rows)
    return [
        Verdict(
            f"{UPLOADS} uploads of 25 MB at once",
            f"Under {_MOST_MEGABYTES} MB more; a vote within {_WITHIN_TIMES} times",
            f"{max(added):.0f} MB; {max(ratios):.2f} times at most",
            max(added) < _MOST_MEGABYTES and max(ratios) <= _WITHIN_TIMES,
        )
    ]


def _measure(
    waypost: Contender, *, is_photo: bool
) -> tuple[list[float], list[float], float, float]:
    """Votes' milliseconds, usually and meanwhile; and the megabytes of server and decoder."""
    server = psutil.Process(waypost.installation.processes["web"].pid)
    beside, decoder = [], 0.0
    # The senders have a process of their own, and so not the voter's GIL.
    with (
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as senders,
        closing(waypost.client()) as client,
    ):
        senders.submit(_prepare, is_photo).result()
        votes = _timed_votes(client)
        usual = [next(votes) for _ in range(_USUAL_VOTES + 1)][1:]
        # This resets the peak.
        Path(f"/proc/{server.pid}/clear_refs").write_text("5")
        before = megabytes(server.pid, "VmRSS")
        for _ in range(_ROUNDS):
            sending = senders.submit(
                _send_all, waypost.installation.port, waypost.credentials.service_token
            )
            while not sending.done():
                beside.append(next(votes))
                decoder = max(decoder, _childrens_peak(server))
            # Files that no approval names would soon pass the service's limit.
            client.register(attachments=sending.result())
    return usual, beside, megabytes(server.pid, "VmHWM") - before, decoder


def _timed_votes(client: Client) -> Iterator[float]:
    while True:
        approval = client.register()
        started = time.perf_counter()
        client.approve(approval)
        yield (time.perf_counter() - started) * 1000


def _childrens_peak(server: psutil.Process) -> float:
    """Of the decoder. Until it has replaced its program, a child has its parent's memory."""
    # It may end at any moment.
    with suppress(psutil.Error, OSError, ValueError):
        decoders = [each for each in server.children() if "decoder" in " ".join(each.cmdline())]
        return max(megabytes(each.pid, "VmHWM") for each in decoders)
    return 0


# In the senders' process.
_file: dict[str, Any] = {}


def _prepare(is_photo: bool) -> None:
    start = io.BytesIO()
    if is_photo:
        # Twelve megapixels of noise. Decoders ignore what follows the picture.
        Image.effect_noise((4000, 3000), 64).convert("RGB").save(start, "JPEG", quality=95)
    content = start.getvalue() + os.urandom(SIZE - start.tell())
    _file.update(content=content, sha256=hashlib.sha256(content).hexdigest())


def _send_all(port: int, token: str) -> list[str]:
    def send(_: int) -> str:
        with closing(HTTPConnection("127.0.0.1", port, timeout=PATIENCE_SECONDS)) as connection:
            path, headers = (
                f"/api/v1/files?name={uuid4().hex}",
                {"Authorization": f"Bearer {token}"},
            )
            connection.request("POST", path, _file["content"], headers)
            answer = json.load(connection.getresponse())
        if answer.get("sha256") != _file["sha256"]:
            raise RuntimeError(f"An upload was answered with {answer}")
        return str(answer["id"])

    with ThreadPoolExecutor(UPLOADS) as threads:
        return list(threads.map(send, range(UPLOADS)))
