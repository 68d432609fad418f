"""Whatever URL is accepted, its request goes to the granted place. Nothing here opens a socket."""

import re
from contextlib import suppress
from http.client import parse_headers
from io import BytesIO
from types import SimpleNamespace
from unittest.mock import Mock
from urllib.parse import unquote

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from urllib3.connection import HTTPConnection, HTTPSConnection

from approvals.access import grants
from approvals.delivery import cloud_workflows
from approvals.delivery.attempts import Parcel
from approvals.delivery.cloud_workflows import CloudWorkflowsTarget
from approvals.delivery.targets import CannotTell
from approvals.delivery.webhook import WebhookTarget
from approvals.models import GrantKind
from approvals.problems import Invalid, NotGranted
from tests.support.samples import fewer
from tests.support.seeded import seeded

pytestmark = pytest.mark.sqlite

GOOGLE = "workflowexecutions.googleapis.com"
GOOGLE_HOSTS = {GOOGLE, f"eu-{GOOGLE}", "workflowexecutions.eu.rep.googleapis.com"}
CALLBACK = f"https://{GOOGLE}/v1/projects/123/locations/eu/workflows/w/executions/e/callbacks/c"
WEBHOOK = "https://shop.example/decisions?from=waypost"
ANSWER = b"HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 2\r\n\r\n{}"
PIECES = [
    *("", "..", ".", "%2e%2e", "%2E", "%252e", "/", "//", "%2f", "a%2Fb", "%5c", "\\", "?", "%3f"),
    *("#", "@", ":", ";", ":cancel", "%3Acancel", ":443", ":8443", "\t", "\r\n", "%0a", " ", "\0"),
    *("http", "HTTPS", "other.example", ".other.example", "@other.example", "other-", "456", "4"),
    *("\u3002", "\uff0f", "\u212a", "\u0661", "[::1]", "a.b_c", *sorted(GOOGLE_HOSTS)),
]


@st.composite
def altered(draw, url):
    """The URL, with a part or two replaced or added to."""
    parts = re.split("(://|/)", url)
    for _ in range(draw(st.integers(1, 2))):
        # Most places are refused whatever is put there, so the others get more of the draws.
        likely = [at for at, part in enumerate(parts) if at == 2 or part in ("123", "w", "e", "c")]
        at = draw(st.sampled_from(likely) | st.sampled_from(range(len(parts))))
        piece = draw(st.sampled_from(PIECES))
        parts[at] = draw(st.sampled_from([piece, parts[at] + piece, piece + parts[at]]))
    return "".join(parts)


@pytest.fixture
def requests_for(db, monkeypatch):
    """What would leave for a target, taken from the connection that would send it."""
    granted = [
        (GrantKind.WORKFLOWS_PROJECT, "123"),
        (GrantKind.WEBHOOK_ORIGIN, "https://shop.example"),
    ]
    service, sent = grants.add_service("shop", granted), []

    def connect(connection):
        scheme = "https" if isinstance(connection, HTTPSConnection) else "http"
        place = (scheme, connection.host, connection.port)

        def keep(data):
            request = BytesIO(data)
            method, path, _ = request.readline().decode().split(" ")
            headers = parse_headers(request)
            sent.append(SimpleNamespace(method=method, place=place, path=path, headers=headers))

        connection.sock = Mock(sendall=keep, recv=lambda _: ANSWER)

    for kind in (HTTPConnection, HTTPSConnection):
        monkeypatch.setattr(kind, "connect", connect)
    monkeypatch.setattr(cloud_workflows, "access_tokens", SimpleNamespace(get=lambda: "secret"))

    def send(kind, **fields):
        sent.clear()
        try:
            target = kind.parse(fields)
            target.authorize(service)
        except (Invalid, NotGranted):
            return []
        target.send(Parcel("decision", b"{}", service))
        with suppress(CannotTell):
            target.probe()
        return sent

    return send


@seeded(fewer(1000))
@given(url=altered(CALLBACK))
@example(url=CALLBACK)
def test_googles_token_goes_only_to_a_callback_of_the_granted_project(requests_for, url):
    sent = requests_for(CloudWorkflowsTarget, type="cloud_workflows", url=url)

    assert sent or url != CALLBACK
    for request in sent:
        scheme, host, port = request.place
        assert (scheme, port) == ("https", 443)
        assert host in GOOGLE_HOSTS
        assert request.headers["Host"] == host
        # As a server would read it that decodes once too often, and then resolves dots.
        path = unquote(unquote(request.path))
        name = r"(?!\.\.?(/|$))[^/\\:;?#\s]+"
        execution = f"/v1/projects/123/locations/{name}/workflows/{name}/executions/{name}"
        callback = f"/callbacks/{name}" if request.method == "POST" else ""
        assert re.fullmatch(execution + callback, path)


@seeded(fewer(500))
@given(url=altered(WEBHOOK) | altered(CALLBACK))
@example(url=WEBHOOK)
def test_a_webhook_goes_only_to_the_granted_origin_and_without_googles_token(requests_for, url):
    sent = requests_for(WebhookTarget, type="webhook", url=url)

    assert sent or url != WEBHOOK
    for request in sent:
        assert request.place == ("https", "shop.example", 443)
        assert "authorization" not in map(str.lower, request.headers)
