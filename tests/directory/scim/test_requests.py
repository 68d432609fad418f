"""Paging, filters, and bodies that cannot be used."""

import json

import pytest

from approvals.directory.scim import storage
from tests.support.scim import USER, op, refusal


def test_pages_give_each_resource_once(scim):
    ids = [scim.user(f"finance-{n}@example.com")["id"] for n in range(3)] + [scim.group()["id"]]

    pages = [scim.get("", startIndex=start, count=2).json() for start in (0, 3, 10**30)]

    assert [each["id"] for page in pages for each in page["Resources"]] == ids
    assert [page["totalResults"] for page in pages] == [4, 4, 4]
    assert scim.get("Users", count=0).json()["Resources"] == []
    assert scim.find("", 'displayName eq "finance"') == ids[3:]


def test_a_page_of_groups_ends_early_when_it_has_many_members(scim, monkeypatch):
    monkeypatch.setattr(storage, "MOST_MEMBERS_ON_A_PAGE", 1)
    user = scim.user()
    for name in "abc":
        scim.group(name, user)

    assert scim.get("Groups").json()["itemsPerPage"] == 2
    assert scim.get("Groups", excludedAttributes="members").json()["itemsPerPage"] == 3


@pytest.mark.parametrize(
    "filter",
    [
        *('userName co "f"', 'title eq "x"', "userName eq", "(" * 1001),
        *('userName eq "\\u0000"', 'emails eq "\\ud83d"'),
    ],
    ids=lambda filter: filter[:20],
)
def test_a_filter_that_cannot_be_answered_is_refused(scim, filter):
    assert refusal(scim.get("Users", filter=filter), 400)


@pytest.mark.parametrize("body", [b"", b"[]", b"\xff", b"[" * 100_000, b"{}"], ids=len)
def test_a_body_that_cannot_be_read_is_refused(scim, body):
    user, group = f"Users/{scim.user()['id']}", f"Groups/{scim.group()['id']}"

    for request in ("POST Users", f"PUT {user}", f"PATCH {user}", f"PUT {group}", f"PATCH {group}"):
        assert refusal(scim.send(*request.split(), body), 400)


def test_a_byte_order_mark_and_a_trailing_slash_do_no_harm(scim):
    body = json.dumps({"schemas": [USER], "userName": "a@example.com"}).encode("utf-8-sig")

    assert scim.send("POST", "Users/", body).status_code == 201


def test_what_is_past_a_limit_or_not_supported_is_refused_in_scims_form(scim):
    many = [op("replace", "displayName", "a")] * 101

    assert "100 operations" in refusal(scim.try_patch(scim.user(), *many), 400)
    assert "2 MB" in refusal(scim.send("POST", "Users", b" " * 2_100_000), 413)
    assert "not supported" in refusal(scim.send("POST", "Bulk", {}), 501)
    assert "no-id" in refusal(scim.get("Users/no-id"), 404)
