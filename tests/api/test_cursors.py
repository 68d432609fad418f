from uuid import uuid4

import pytest

from approvals.access import grants
from tests.support import cast
from tests.support.api import refusal


@pytest.mark.parametrize("kind", ["person", "service"])
def test_a_cursor_at_a_hidden_approval_is_refused_like_an_unknown_one(shop, kind):
    caller = cast.person("stranger-1") if kind == "person" else grants.add_service("another", [])
    api, ids = cast.api_of(caller), (shop.register()["id"], uuid4().hex)

    hidden, unknown = (api.get(f"/approvals?cursor={id}") for id in ids)

    assert refusal(hidden) == (400, "invalid", "/cursor")
    assert hidden.json() == unknown.json()
