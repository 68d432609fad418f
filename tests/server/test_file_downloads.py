"""Downloads wait for storage in threads of their own, and take a bounded room on the disk."""

import threading
from http import HTTPStatus

import pytest

from approvals.file_limits import MB
from approvals.files import storage
from tests.support.api import Api
from tests.support.waiting import until
from waypost import file_downloads, pool


@pytest.fixture
def server(serve):
    return serve()


def begin(server, shop, approval):
    path = f"/api/v1/approvals/{approval['id']}/files/{approval['attachments'][0]['id']}"
    head = f"GET {path} HTTP/1.1\r\nHost: testserver\r\nAuthorization: Bearer {shop.token}\r\n\r\n"
    return server.send(head.encode())


def test_downloads_from_slow_storage_wait_their_turn_and_hold_up_no_vote(
    server, shop, reviewer, monkeypatch
):
    approval = shop.register_with({"a.txt": b"A"})
    read, reading, may_read = storage.Folder._open, [], threading.Event()

    def slowly(*given):
        reading.append(given)
        may_read.wait(30)
        return read(*given)

    monkeypatch.setattr(storage.Folder, "_open", slowly)
    waiting = [begin(server, shop, approval) for _ in range(pool.THREADS * 3)]
    until(lambda: len(reading) >= pool.THREADS // 2)

    vote = Api(reviewer.token, server.url).vote(approval)
    may_read.set()

    assert vote.json()["status"] == "approved"
    assert {server.answer_on(each).read() for each in waiting} == {b"A"}


@pytest.mark.parametrize(
    ("is_a_bucket", "status"), [(True, HTTPStatus.SERVICE_UNAVAILABLE), (False, HTTPStatus.OK)]
)
def test_unread_downloads_from_a_bucket_take_only_so_much_room(
    server, shop, monkeypatch, is_a_bucket, status
):
    monkeypatch.setattr(file_downloads, "LEAVING", 5 * MB)
    if is_a_bucket:
        monkeypatch.setattr(storage, "own_folder", lambda: None)
    large, small = (shop.register_with({"a.bin": bytes(size)}) for size in (2 * MB, 2))

    def download(approval):
        return server.answer_on(begin(server, shop, approval))

    unread = [download(large), download(large)]
    assert [each.status for each in unread] == [HTTPStatus.OK] * 2
    assert (download(large).status, download(small).status) == (status, HTTPStatus.OK)

    def admitted():
        answer = download(large)
        return None if answer.status == HTTPStatus.SERVICE_UNAVAILABLE else answer

    assert unread[0].read() == bytes(2 * MB)
    # The room is free only once the server has closed the file, just after its last byte.
    assert until(admitted).read() == bytes(2 * MB)


@pytest.mark.parametrize("page", ["", "/pages/1"])
def test_a_page_s_files_and_pictures_need_no_request_thread(server, page):
    server.hold_threads()

    answer = server.answer_on(server.begin("GET", f"/approvals/{'1' * 32}/files/{'2' * 32}{page}"))

    assert answer.status == HTTPStatus.FOUND
