"""The files in the stand-in's memory. The clients check their limits before they send them."""

import mimetypes
from hashlib import sha256
from uuid import uuid4

from waypost_client.errors import NotFound
from waypost_client.records import Json
from waypost_client.testing.approvals import StoredApproval, invalid


class Files:
    def __init__(self) -> None:
        self._ids: dict[tuple[str, str], str] = {}
        self._bodies: dict[str, Json] = {}
        self._contents: dict[str, bytes] = {}

    def upload(self, name: str, content: bytes) -> Json:
        """`type` is guessed from the name, where the server reads the bytes."""
        digest = sha256(content).hexdigest()
        id = self._ids.setdefault((name, digest), uuid4().hex)
        type = mimetypes.guess_type(name)[0] or "application/octet-stream"
        body = {"id": id, "name": name, "size": len(content), "sha256": digest, "type": type}
        self._bodies[id], self._contents[id] = body, content
        return body

    def describe(self, ids: list[str]) -> list[Json]:
        for index, id in enumerate(ids):
            if id not in self._bodies:
                raise invalid(f"/attachments/{index}", f"This service has no file {id}.")
        return [self._bodies[id] for id in ids]

    def download(self, approval: StoredApproval, id: str) -> bytes:
        if not any(each["id"] == id for each in approval.files):
            raise NotFound(f"This approval has no attachment {id}.", 404, "not_found")
        return self._contents[id]
