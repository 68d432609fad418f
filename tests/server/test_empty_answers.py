"""Django's test client drops the body of a 204, so only a real server shows whether one is sent."""

import socket
from urllib.parse import urlsplit

import pytest


@pytest.mark.sqlite
def test_nothing_follows_the_headers_of_a_204(site):
    """A client would take it for the start of the next answer on that connection."""
    address, body = urlsplit(site.url), '{"policy": "default"}'
    request = (
        f"POST /api/v1/approvals/take HTTP/1.1\r\nHost: {address.netloc}\r\nConnection: close\r\n"
        f"Authorization: Bearer {site.reviewer.token}\r\nContent-Length: {len(body)}\r\n\r\n{body}"
    )

    with socket.create_connection((address.hostname, address.port), timeout=60) as connection:
        connection.sendall(request.encode())
        head, rest = connection.makefile("rb").read().split(b"\r\n\r\n", 1)

    assert (head.split()[1], rest) == (b"204", b"")
