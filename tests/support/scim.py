"""Calling /scim/v2 through Django's test client."""

import json
from urllib.parse import urlencode

from django.test import Client

from approvals.models import DirectoryGroup, DirectoryUser

USER = "urn:ietf:params:scim:schemas:core:2.0:User"
GROUP = "urn:ietf:params:scim:schemas:core:2.0:Group"
PATCH = "urn:ietf:params:scim:api:messages:2.0:PatchOp"
ERROR = "urn:ietf:params:scim:api:messages:2.0:Error"


def op(verb, path=None, value=None):
    parts = {"op": verb, "path": path, "value": value}
    return {name: part for name, part in parts.items() if part is not None}


def emails(address):
    return [{"value": address, "type": "work", "primary": True}]


def entries(*users):
    return [{"value": user["id"]} for user in users]


def person_of(user):
    return DirectoryUser.objects.get(pk=user["id"]).person


def group_of(group):
    return DirectoryGroup.objects.get(pk=group["id"]).group


def members_of(group):
    return sorted(group_of(group).members.values_list("username", flat=True))


def refusal(response, status):
    """The detail of a SCIM error that has this status."""
    assert response.status_code == status, response.content
    assert response["Content-Type"] == "application/scim+json"
    assert (response.json()["schemas"], response.json()["status"]) == ([ERROR], str(status))
    return response.json()["detail"]


class Scim:
    def __init__(self, token):
        self.token = token

    def send(self, method, path, body=b""):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        headers = {"Authorization": f"Bearer {self.token}"}
        url = f"/scim/v2/{path}"
        return Client().generic(method, url, data, "application/scim+json", headers=headers)

    def get(self, path, **query):
        return self.send("GET", f"{path}?{urlencode(query)}")

    def find(self, path, filter, **query):
        response = self.get(path, filter=filter, **query)
        assert response.status_code == 200, response.content
        return [each["id"] for each in response.json()["Resources"]]

    def try_user(self, name="finance-1@example.com", /, **more):
        return self.send("POST", "Users", {"schemas": [USER], "userName": name, **more})

    def user(self, *name, **more):
        return _created(self.try_user(*name, **more))

    def try_group(self, name="Finance", *members, **more):
        body = {"schemas": [GROUP], "displayName": name, "members": entries(*members), **more}
        return self.send("POST", "Groups", body)

    def group(self, *name_and_members, **more):
        return _created(self.try_group(*name_and_members, **more))

    def read(self, resource, **query):
        return self.get(_path(resource), **query)

    def try_patch(self, resource, *operations):
        return self.send("PATCH", _path(resource), {"schemas": [PATCH], "Operations": operations})

    def patch(self, resource, *operations):
        response = self.try_patch(resource, *operations)
        assert (response.status_code, response.content) == (204, b"")

    def put(self, resource, **changes):
        return self.send("PUT", _path(resource), {**resource, **changes})

    def delete(self, resource):
        return self.send("DELETE", _path(resource))


def _path(resource):
    return f"{resource['meta']['resourceType']}s/{resource['id']}"


def _created(response):
    assert response.status_code == 201, response.content
    return response.json()
