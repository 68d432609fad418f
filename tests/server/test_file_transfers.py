"""An upload is refused before it is read, and holds no request thread while it arrives."""

import json
import threading
import tracemalloc

import pytest
import requests

from approvals.access import grants
from approvals.files import storage, uploads
from approvals.models import File
from tests.support import cast
from tests.support.api import Api, refusal
from tests.support.storage import original_of
from tests.support.waiting import until
from waypost import file_transfers, pool

MB = 1024 * 1024


@pytest.fixture
def server(serve):
    return serve()


def begin(server, token, length, name="a.bin", more=""):
    """A connection on which only the headers of an upload have been sent."""
    head = f"POST /api/v1/files?name={name} HTTP/1.1\r\nHost: testserver\r\n{more}"
    size = f"Content-Length: {length}" if length else "Transfer-Encoding: chunked"
    return server.send(f"{head}Authorization: Bearer {token}\r\n{size}\r\n\r\n".encode())


def arriving(server):
    return server.application._file_transfers._arriving.total()


def test_the_largest_file_arrives_and_leaves_whole_in_little_memory(server, shop):
    def pieces():
        return (bytes([number]) * (MB // 4) for number in range(100))

    headers = {"Authorization": f"Bearer {shop.token}"}
    Api(shop.token, server.url).upload("first", b"\0 loads what is loaded on first use")
    tracemalloc.start()
    try:
        sent = requests.post(f"{server.url}/api/v1/files/?name=a", pieces(), headers=headers)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()

    assert (sent.status_code, sent.json()["size"]) == (201, 25 * MB)
    assert peak < 8 * MB
    [attachment] = shop.register(attachments=[sent.json()["id"]])["attachments"]
    assert Api(shop.token, server.url).download(attachment).content == b"".join(pieces())


def test_a_refusal_does_not_wait_for_the_body(server, shop, reviewer):
    callers = {
        401: begin(server, "wrong", MB),
        403: begin(server, reviewer.token, MB),
        400: begin(server, shop.token, MB, name=""),
        413: begin(server, shop.token, 25 * MB + 1),
    }

    assert [server.answer_on(each).status for each in callers.values()] == list(callers)
    assert arriving(server) == 0


def test_a_caller_that_asks_first_is_told_to_go_on_only_if_it_may(server, shop):
    asking = "Expect: 100-continue\r\n"
    refused, admitted = (begin(server, each, 2, more=asking) for each in ("wrong", shop.token))

    assert refused.makefile("rb").read().startswith(b"HTTP/1.1 401")
    assert admitted.recv(100).startswith(b"HTTP/1.1 100")
    admitted.sendall(b"Hi")
    assert server.answer_on(admitted).status == 201


def test_a_chunked_upload_is_refused_as_it_passes_the_limit(server, shop):
    caller = begin(server, shop.token, None)

    caller.sendall(b"%x\r\n%s" % (30 * MB, bytes(25 * MB + 1)))

    assert json.load(server.answer_on(caller))["code"] == "too_large"
    assert not File.objects.exists()


def test_a_chunked_repeat_is_answered_when_its_service_has_no_room(server, shop, monkeypatch):
    def status_of(name, content):
        caller = begin(server, shop.token, None, name)
        caller.sendall(b"1\r\n%s\r\n0\r\n\r\n" % content)
        return server.answer_on(caller).status

    monkeypatch.setattr(uploads, "MOST_UNATTACHED", 1)

    assert [status_of("a", b"A"), status_of("a", b"A"), status_of("a", b"B")] == [201, 200, 413]
    assert server.answer_on(begin(server, shop.token, None, "b")).status == 413


def test_stalled_uploads_hold_up_no_vote_and_leave_nothing(server, shop, reviewer):
    approval = shop.register()
    stalled = [begin(server, shop.token, 25 * MB) for _ in range(pool.THREADS * 2)]
    for caller in stalled:
        caller.sendall(b"The beginning")
    until(lambda: arriving(server) == len(stalled) * 25 * MB)

    assert Api(reviewer.token, server.url).vote(approval).json()["status"] == "approved"
    for caller in stalled:
        caller.close()
    until(lambda: arriving(server) == 0)
    assert not File.objects.exists()


def test_slow_storage_holds_up_no_vote(server, shop, reviewer, monkeypatch):
    save, may_save = storage.save, threading.Event()
    monkeypatch.setattr(storage, "save", lambda *given: (may_save.wait(30), save(*given)))
    approval = shop.register()
    waiting = [begin(server, shop.token, 1, name=number) for number in range(pool.THREADS * 2)]
    for caller in waiting:
        caller.sendall(b"A")
    until(File.objects.exists)

    assert Api(reviewer.token, server.url).vote(approval).json()["status"] == "approved"
    may_save.set()
    stored = [json.load(server.answer_on(each)) for each in waiting]
    assert {original_of(each).read_bytes() for each in stored} == {b"A"}


def test_one_service_cannot_take_all_the_room_for_uploads(server, shop, monkeypatch):
    monkeypatch.setattr(file_transfers, "ARRIVING_FROM_A_SERVICE", 25 * MB)
    monkeypatch.setattr(file_transfers, "ARRIVING", 50 * MB)
    other, third = (cast.api_of(grants.add_service(name, [])) for name in ("other", "third"))
    begin(server, shop.token, 25 * MB)
    until(lambda: arriving(server) == 25 * MB)

    assert refusal(Api(shop.token, server.url).try_upload()) == (503, "unavailable")
    assert Api(other.token, server.url).try_upload().status_code == 201
    begin(server, other.token, None)
    until(lambda: arriving(server) == 50 * MB)
    assert refusal(Api(third.token, server.url).try_upload()) == (503, "unavailable")


def test_a_full_temporary_folder_is_named(server, shop, monkeypatch):
    monkeypatch.setattr(file_transfers, "TemporaryFile", lambda: open("/dev/full", "wb"))  # noqa: PTH123, SIM115

    response = Api(shop.token, server.url).try_upload()

    assert refusal(response) == (503, "unavailable")
    assert "no room on its disk" in response.json()["detail"]
