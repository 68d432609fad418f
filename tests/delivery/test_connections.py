"""What Waypost makes of the bytes that a target answers with."""

import socket
import ssl
import threading
from contextlib import contextmanager, suppress

import pytest

from approvals.delivery import posting
from approvals.delivery.attempts import Result
from approvals.delivery.connections import Connections
from tests.support.certificates import self_signed

OK = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"


class Target:
    """Gives its answers in turn. It hangs up after the last, and at each that is None."""

    def __init__(self, listener, answers, tls):
        self.port = listener.getsockname()[1]
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"
        self.requests, self.connections = [], 0
        self.hung_up = threading.Event()
        self._listener, self._answers, self._tls = listener, list(answers), tls

    def serve(self):
        with suppress(OSError):
            while self._answers:
                connection = self._listener.accept()[0]
                self.connections += 1
                if self._tls:
                    connection = self._tls.wrap_socket(connection, server_side=True)
                with connection:
                    self._answer(connection)
                self.hung_up.set()

    def _answer(self, connection):
        while self._answers and (answer := self._answers.pop(0)) is not None:
            if not (request := connection.recv(65536)):
                self._answers.insert(0, answer)
                return
            self.requests.append(request)
            connection.sendall(answer)


@contextmanager
def answering(*answers, tls=None):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        target = Target(listener, answers, tls)
        threading.Thread(target=target.serve, daemon=True).start()
        yield target


def post(url):
    return posting.post(url, b"{}", {}).status


def test_a_request_names_its_host_and_length_and_spells_out_its_path():
    with answering(OK) as target:
        post(f"{target.url}/grüße?to=a|b")

    head, body = target.requests[0].split(b"\r\n\r\n")
    first, *headers = head.decode().split("\r\n")
    assert first == "POST /gr%C3%BC%C3%9Fe?to=a%7Cb HTTP/1.1"
    assert {f"Host: 127.0.0.1:{target.port}", "Content-Length: 2"} <= set(headers)
    assert body == b"{}"


@pytest.mark.parametrize(
    ("origin", "looked_up", "named"),
    [
        ("http://shop.example.", "shop.example.", "shop.example"),
        ("http://shop.example.:81", "shop.example.", "shop.example:81"),
        ("http://Bücher.example:80", "xn--bcher-kva.example", "xn--bcher-kva.example"),
        ("http://[::1]:81", "::1", "[::1]:81"),
    ],
)
def test_a_host_is_named_as_a_proxy_expects_it(origin, looked_up, named, monkeypatch):
    hosts = []

    def look_up(host, *_):
        hosts.append(host)
        return [(socket.AF_INET, socket.SOCK_STREAM, 0, "", ("127.0.0.1", target.port))]

    with answering(b"HTTP/1.0 204 Done\r\n\r\n") as target:
        monkeypatch.setattr(socket, "getaddrinfo", look_up)
        post(origin)

    assert hosts == [looked_up]
    assert f"\r\nHost: {named}\r\n".encode() in target.requests[0]


def test_a_header_cannot_begin_another():
    with answering(OK) as target, pytest.raises(ValueError, match="control character"):
        posting.post(target.url, b"{}", {"Authorization": "a\r\nHost: b"})
    assert target.connections == 0


@pytest.mark.parametrize(
    "answer",
    [
        b"HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\nHTTP/1.1 202 Accepted\r\n\r\n",
        b"HTTP/1.0 202 Accepted\r\n\r\nuntil it hangs up",
        b"HTTP/1.1 202\nContent-Length: 0\n\n",
        b"HTTP/1.1 202 Accepted\r\nNo name: and a space\r\n\r\n",
        b"HTTP/1.1 202 Accepted\r\nContent-Length: 9\r\n\r\n",
        b"HTTP/1.1 202 Accepted\r\nTransfer-Encoding: chunked\r\n\r\nno chunk",
    ],
)
def test_the_final_status_stands_whatever_surrounds_it(answer):
    with answering(answer) as target:
        assert post(target.url) == 202


@pytest.mark.parametrize(
    "answer",
    [
        b"",
        b"220 A mail server\r\n",
        b"HTTP/1.1 200",
        b"HTTP/1.1 2000 OK\r\n\r\n",
        b"HTTP/1.1 204-not\r\n\r\n",
        b"HTTP/1.1 100 Continue\r\n\r\n",
        b"HTTP/1.1 101 Switching\r\nConnection: upgrade\r\nUpgrade: other\r\n\r\n",
        pytest.param(b"HTTP/1.1 200 OK\r\nEndless: " + b"x" * 2_000_000, id="endless"),
    ],
)
def test_without_a_status_nobody_knows_whether_it_arrived(answer):
    with answering(answer) as target, pytest.raises(posting.NoAnswer) as failure:
        post(target.url)
    assert failure.value.attempt.result is Result.UNKNOWN


def test_only_so_many_headers_are_kept():
    headers = b"".join(b"%d:\r\n" % number for number in range(100_000))
    with answering(b"HTTP/1.1 202 Accepted\r\n%s\r\n" % headers) as target:
        response = Connections(1).exchange("GET", target.url, {}, b"", seconds=30, wanted=1)

    assert (response.status, len(response.headers)) == (202, 100)


def test_a_connection_is_used_again_until_the_target_ends_it():
    with answering(OK, OK, None, OK) as target:
        assert (post(target.url), post(target.url), target.connections) == (200, 200, 1)
        assert target.hung_up.wait(30)
        assert (post(target.url), target.connections) == (200, 2)


@pytest.mark.parametrize("surplus", [OK, b"HTTP/1.1 2", b"more"])
def test_what_follows_an_answer_is_never_taken_for_the_next(surplus):
    refusal = b"HTTP/1.1 503 Busy\r\nContent-Length: 0\r\n\r\n"
    with answering(refusal + surplus, refusal) as target:
        assert (post(target.url), post(target.url), target.connections) == (503, 503, 2)


@pytest.mark.parametrize(
    "answer",
    [
        OK,
        b"HTTP/1.1 200 OK\r\n\r\nok",
        b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\r\no\r\n1\r\nk\r\n0\r\n\r\n",
    ],
)
def test_a_document_is_read_to_its_end(answer):
    with answering(answer) as target:
        assert posting.get(target.url, {}) == (200, b"ok")


def test_a_document_that_breaks_off_is_not_used():
    with answering(OK[:-1]) as target, pytest.raises(posting.NoAnswer, match="broke off"):
        posting.get(target.url, {})


@pytest.fixture
def tls(tmp_path, monkeypatch):
    """For a target whose certificate is trusted, and names 127.0.0.1."""
    certificate = self_signed(tmp_path)
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate.file))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate.file, certificate.key)
    return context


def test_a_connection_with_tls_is_used_again(tls):
    with answering(OK, OK, tls=tls) as target:
        assert (post(target.url), post(target.url), target.connections) == (200, 200, 1)


def test_nothing_is_sent_to_a_target_whose_certificate_is_not_trusted(tls, monkeypatch):
    monkeypatch.delenv("SSL_CERT_FILE")
    with answering(OK, tls=tls) as target, pytest.raises(posting.NoAnswer, match="CERTIFICATE"):
        post(target.url)
    assert target.requests == []


def test_nothing_is_sent_to_a_target_whose_certificate_names_another(tls):
    with answering(OK, tls=tls) as target, pytest.raises(posting.NoAnswer, match="mismatch"):
        post(f"https://localhost:{target.port}")
    assert target.requests == []
