"""Fetching attachments and their pictures from storage, in threads of their own.

A page asks for up to twenty pictures at once, and a bucket takes a while over each. No vote waits
behind them.
"""

import re
from collections import defaultdict
from typing import Any
from weakref import WeakKeyDictionary

from approvals.file_limits import MB
from approvals.files import storage
from approvals.problems import Unavailable
from waypost.pool import THREADS, Answer, Message, Pool, Stream

# What a bucket has sent is in temporary files until the callers have read it. Originals may take
# this much there, and so may pictures, so that unread originals keep no picture off a page.
LEAVING = 512 * MB
# For a thread, beyond what other requests wait. A late picture is better than none.
_EXTRA_WAIT_SECONDS = 20.0

_PATH = re.compile(r"(/api/v1)?/approvals/[^/]+/files/")
_TOO_MANY = "Waypost is sending too many files at once. Try again in a moment."


def is_one(scope: Message) -> bool:
    return scope["method"] in ("GET", "HEAD") and bool(_PATH.match(scope["path"]))


class FileDownloads:
    def __init__(self, django: Any) -> None:
        self._pool = Pool(django, name="download", in_storage=THREADS)
        # The size of each, by whether it is a picture.
        self._leaving = defaultdict[bool, WeakKeyDictionary[Stream, int]](WeakKeyDictionary)

    async def answer(self, environ: Any, patience: float) -> Answer:
        answer = await self._pool.answer(environ, patience + _EXTRA_WAIT_SECONDS)
        if answer.rest and not storage.own_folder():
            leaving = self._leaving["/pages/" in environ["PATH_INFO"]]
            leaving[answer.rest] = int(dict(answer.headers)[b"content-length"])
            if sum(size for stream, size in leaving.items() if not stream.has_ended) > LEAVING:
                del leaving[answer.rest]
                self._pool.close(answer.rest)
                raise Unavailable(_TOO_MANY)
        return answer
