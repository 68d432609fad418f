"""A company's directory, which provisions over SCIM with the requests that Okta or Entra sends."""

from dataclasses import dataclass, field
from typing import Any, Literal
from uuid import uuid4

import urllib3

_CORE = "urn:ietf:params:scim:schemas:core:2.0"
_PATCH = "urn:ietf:params:scim:api:messages:2.0:PatchOp"


@dataclass
class FakeDirectory:
    """`url` is Waypost's own, and `token` that of a service with the grant --scim."""

    url: str
    token: str
    like: Literal["okta", "entra"] = "okta"
    _http: urllib3.PoolManager = field(default_factory=urllib3.PoolManager, repr=False)

    def provision(self, email: str, name: str = "") -> str:
        """Gives the user's id. One who is already there is made active."""
        if id := self._look_up("Users", "userName", email):
            self._set_active(id, True)
            return id
        emails = [{"primary": True, "type": "work", "value": email}]
        user = {"userName": email, "displayName": name, "emails": emails, "active": True}
        return self._create("User", {**user, "externalId": str(uuid4())})

    def deprovision(self, user: str) -> None:
        self._set_active(user, False)

    def push_group(self, name: str) -> str:
        """Gives the group's id."""
        found = self._look_up("Groups", "displayName", name)
        return found or self._create("Group", {"displayName": name, "members": []})

    def add_members(self, group: str, *users: str) -> None:
        self._patch(f"Groups/{group}", "add", path="members", value=[{"value": id} for id in users])

    def remove_member(self, group: str, user: str) -> None:
        if self.like == "okta":
            self._patch(f"Groups/{group}", "remove", path=f'members[value eq "{user}"]')
        else:
            self._patch(f"Groups/{group}", "remove", path="members", value=[{"value": user}])

    def close(self) -> None:
        self._http.clear()

    def _set_active(self, user: str, active: bool) -> None:
        if self.like == "okta":
            self._patch(f"Users/{user}", "replace", value={"active": active})
        else:
            self._patch(f"Users/{user}", "replace", path="active", value=str(active))

    def _look_up(self, endpoint: str, attribute: str, value: str) -> str | None:
        query = {"filter": f'{attribute} eq "{value}"', "excludedAttributes": "members"}
        found = self._send("GET", endpoint, fields=query).get("Resources")
        return found[0]["id"] if found else None

    def _create(self, type: str, attributes: dict[str, Any]) -> str:
        body = {"schemas": [f"{_CORE}:{type}"], **attributes}
        return str(self._send("POST", f"{type}s", json=body)["id"])

    def _patch(self, resource: str, op: str, **operation: Any) -> None:
        operation["op"] = op if self.like == "okta" else op.title()
        self._send("PATCH", resource, json={"schemas": [_PATCH], "Operations": [operation]})

    def _send(self, method: str, path: str, **content: Any) -> Any:
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/scim+json"}
        url = f"{self.url}/scim/v2/{path}"
        response = self._http.request(method, url, headers=headers, timeout=60, **content)
        if response.status >= 300:
            raise RuntimeError(f"Waypost answered {response.status}: {response.data.decode()}")
        return response.json() if response.data else None
