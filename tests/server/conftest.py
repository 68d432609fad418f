"""The real server on a socket, in a thread of this process so that its limits can be shrunk."""

import socket
import threading
from contextlib import ExitStack
from http.client import HTTPResponse

import pytest
import uvicorn
from django.core.wsgi import get_wsgi_application
from django.db import connection

from approvals.uptime import failed_votes
from tests.support.waiting import until
from waypost import pool, protocol
from waypost.server import Server


class Running:
    def __init__(self, cleanup):
        self._cleanup = cleanup
        self.application = Server(get_wsgi_application())
        listener = cleanup.enter_context(socket.create_server(("127.0.0.1", 0)))
        # Or the system would take megabytes of an answer that nobody reads.
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 32_768)
        self.address = listener.getsockname()
        self.url = f"http://127.0.0.1:{self.address[1]}"
        config = uvicorn.Config(
            self.application,
            http=protocol.Protocol,
            interface="asgi3",
            lifespan="off",
            ws="none",
            log_config=None,
            access_log=False,
            timeout_graceful_shutdown=1,
        )
        self._uvicorn = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._uvicorn.run, args=[[listener]])
        self._thread.start()
        cleanup.callback(self._stop)
        until(lambda: self._uvicorn.started)

    def _stop(self):
        self._uvicorn.should_exit = True
        self._thread.join()
        server = self.application
        for each in (server._pool, server._file_transfers._stores, server._file_downloads._pool):
            with each._threads as threads:
                all_threads = threading.Barrier(threads._max_workers)
                for _ in range(all_threads.parties):
                    threads.submit(lambda gate=all_threads: (gate.wait(30), connection.close()))

    @property
    def connections(self):
        return len(self._uvicorn.server_state.connections)

    def send(self, data):
        """A connection on which these bytes have been sent."""
        caller = self._cleanup.enter_context(socket.socket())
        caller.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 32_768)
        caller.settimeout(30)
        caller.connect(self.address)
        caller.sendall(data)
        return caller

    def begin(self, method, path, body=b"", length=None):
        head = f"{method} {path} HTTP/1.1\r\nHost: testserver\r\n"
        return self.send(f"{head}Content-Length: {length or len(body)}\r\n\r\n".encode() + body)

    def answer_on(self, caller):
        response = self._cleanup.enter_context(HTTPResponse(caller))
        response.begin()
        return response

    def hold_threads(self):
        """Until the function that this returns is called."""
        all_held, released = threading.Barrier(pool.THREADS + 1), threading.Event()
        self._cleanup.callback(released.set)
        for _ in range(pool.THREADS):
            self.application._pool._threads.submit(lambda: (all_held.wait(30), released.wait()))
        all_held.wait(30)
        return released.set


@pytest.fixture
def serve(transactional_db, monkeypatch):
    monkeypatch.setattr(failed_votes, "_unstored", {})
    with ExitStack() as cleanup:
        yield lambda: Running(cleanup)
