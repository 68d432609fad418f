"""Calling the API with a token: through Django's test client, or over HTTP."""

import json
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlencode
from uuid import uuid4

import requests
from django.test import Client


class Api:
    def __init__(self, token, base_url=None):
        self.token, self.base_url = token, base_url

    def send(self, method, path, body=b"", **headers):
        headers = {"Authorization": f"Bearer {self.token}", **headers}
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        if self.base_url:
            url = f"{self.base_url}/api/v1{path}"
            return requests.request(method, url, data=data, headers=headers, timeout=90)
        return Client().generic(method, f"/api/v1{path}", data, "application/json", headers=headers)

    def get(self, path, **headers):
        return self.send("GET", path, **headers)

    def post(self, path, body=b"", **headers):
        return self.send("POST", path, body, **headers)

    def try_register(self, **fields):
        return self.post("/approvals", {"key": uuid4().hex, "title": "Refund order 1042", **fields})

    def register(self, **fields):
        response = self.try_register(**fields)
        assert response.status_code == 201, response.json()
        return response.json()

    def try_upload(self, name="note.txt", content=b"A note."):
        return self.post(f"/files?{urlencode({'name': name})}", content)

    def upload(self, name="note.txt", content=b"A note."):
        response = self.try_upload(name, content)
        assert response.status_code in (200, 201), response.json()
        return response.json()

    def register_with(self, files, **fields):
        """`files` has the bytes of each attachment, by its name."""
        ids = [self.upload(name, content)["id"] for name, content in files.items()]
        return self.register(attachments=ids, **fields)

    def download(self, attachment):
        return self.get(attachment["url"].partition("/api/v1")[2])

    def read(self, approval):
        return self.get(f"/approvals/{approval['id']}").json()

    def begin_long_poll(self, approval):
        """A connection on which the request has been sent, and its answer not yet read."""
        connection = HTTPConnection(self.base_url.removeprefix("http://"), timeout=30)
        headers = {"Authorization": f"Bearer {self.token}"}
        connection.request("GET", f"/api/v1/approvals/{approval['id']}?wait=60", headers=headers)
        return closing(connection)

    def events(self, approval):
        return self.get(f"/approvals/{approval['id']}/events?limit=200").json()["results"]

    def vote(self, approval, action="approve", **fields):
        ballot = {"action": action, "draft_hash": approval["draft_hash"], **fields}
        return self.post(f"/approvals/{approval['id']}/votes", ballot)

    def take(self, **fields):
        return self.post("/approvals/take", fields or b"")

    def claim(self, approval, **fields):
        return self.post(f"/approvals/{approval['id']}/claim", fields or b"")

    def release(self, approval):
        return self.send("DELETE", f"/approvals/{approval['id']}/claim")

    def check(self, approval, agree, **fields):
        return self.post(f"/approvals/{approval['id']}/checks", {"agree": agree, **fields})

    def cancel(self, approval, **fields):
        return self.post(f"/approvals/{approval['id']}/cancel", fields or b"")

    def redeem(self, approval, by=None, **fields):
        return self.post(f"/approvals/{approval['id']}/redeem", {"by": by or uuid4().hex, **fields})

    def ack(self, approval, **report):
        return self.post(f"/approvals/{approval['id']}/ack", report or b"")


def refusal(response):
    """A problem's status and code, and the first field at fault if there is one."""
    assert response.headers["Content-Type"] == "application/problem+json"
    problem = response.json()
    pointers = [fault["pointer"] for fault in problem.get("errors", [])]
    return (response.status_code, problem["code"], *pointers[:1])
