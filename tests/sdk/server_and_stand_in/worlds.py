"""A real server with the stand-in's methods, and what the tests ask of either."""

from datetime import UTC, datetime

import requests
from waypost_client import AsyncClient, Client
from waypost_client.errors import refusal

from tests.support.waiting import until

DRAFT = {"text": "Sorry.", "data": {"z": 10**30, "amount": 120, "payee": "Müller"}}
AMOUNT = {"/data/amount": {}}


class RealWaypost:
    """A running site, with the stand-in's methods."""

    def __init__(self, site):
        self.site = site

    def client(self):
        return Client(self.site.url, self.site.shop.token)

    def async_client(self):
        return AsyncClient(self.site.url, self.site.shop.token)

    @property
    def keys(self):
        return requests.get(f"{self.site.url}/.well-known/jwks.json", timeout=30).json()

    def approve(self, approval, comment="", **fields):
        self._vote(approval, "approve", comment=comment, **fields)

    def reject(self, approval, comment="", **fields):
        self._vote(approval, "reject", comment=comment, **fields)

    def request_changes(self, approval, comment=""):
        self._vote(approval, "request_changes", comment=comment)

    def expire(self, approval):
        assert approval.raw["deadline"] < 1

    def outdate(self, approval):
        decided_at = self.client().wait(approval).decided_at
        until(lambda: (datetime.now(UTC) - decided_at).total_seconds() > approval.raw["valid_for"])

    def erase(self, approval):
        self.site.installation.run("erase", "--approval", approval.id, "--reason", "Request 77")

    def _vote(self, approval, action, **fields):
        answer = self.site.reviewer.vote(approval.raw, action, **fields)
        if not answer.ok:
            raise refusal(answer.status_code, answer.json())


class Blocking:
    """An async client, called as the other is."""

    def __init__(self, client, runner):
        self._client, self._runner = client, runner

    def __getattr__(self, name):
        method = getattr(self._client, name)
        return lambda *args, **kwargs: self._runner.run(self._call(method, args, kwargs))

    async def _call(self, method, args, kwargs):
        return await method(*args, **kwargs)


def pending(world, key):
    with world.client() as client:
        return until(lambda: client.approvals(key=key))[0]
