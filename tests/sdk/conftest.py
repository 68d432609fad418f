from uuid import uuid4

import httpx
import pytest
from django.test import Client as Browser
from waypost_client import Client
from waypost_client.testing import FakeWaypost

from tests.support.waiting import until


@pytest.fixture
def key():
    return uuid4().hex


@pytest.fixture
def waypost(site):
    with Client(site.url, site.shop.token) as client:
        yield client


@pytest.fixture
def asked(site):
    """The approval with a key, once it is there."""
    return lambda key: until(lambda: site.shop.get(f"/approvals?key={key}").json()["results"])[0]


@pytest.fixture
def fake():
    return FakeWaypost()


@pytest.fixture
def sent():
    return []


@pytest.fixture
def in_process(shop, sent):
    """A client of the API in this process, whose clock a test can move."""

    def answer(request):
        sent.append(request)
        path, headers = request.url.raw_path.decode(), {"Authorization": f"Bearer {shop.token}"}
        got = Browser().generic(request.method, path, request.content, headers=headers)
        return httpx.Response(got.status_code, headers=dict(got.headers), content=got.content)

    return Client("http://testserver", shop.token, transport=httpx.MockTransport(answer))
