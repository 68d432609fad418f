import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from approvals.lifecycle import commenting
from tests.pages.reading import can_vote, listed, path, signed_in
from tests.support import cast


@pytest.mark.parametrize("size", [1, 8])
def test_pages_take_the_same_queries_whatever_the_rows_votes_groups_and_absences(shop, size):
    groups = [f"team-{n}" for n in range(size)]
    reader = cast.person("finance-0", *groups, password=None)
    voters = [cast.person(f"finance-{n + 1}", *groups, password=None) for n in range(size)]
    for n in range(size):
        cast.away(cast.person(f"absent-{n}", *groups, password=None), reader)
    stages = [
        cast.stage(*(f"group:{name}" for name in groups), quorum=size + 1),
        cast.stage("group:reviewers"),
    ]
    policy = {"stages": stages, "bulk_approve": True}
    approvals = [shop.register(draft="Dear customer", policy=policy) for _ in range(size)]
    opened = approvals[0]
    for voter in voters:
        assert cast.api_of(voter).vote(opened).status_code == 200
        commenting.comment(voter, opened["id"], {"comment": "Checked."})
    client, counts = signed_in(reader), {}
    urls = {
        "inbox": "/",
        "search": "/?q=refund&service=shop&due=week",
        "history": "/?tab=all",
        "poll": f"{path(opened)}/live",
        "approval": path(opened),
    }

    for name, url in urls.items():
        with CaptureQueriesContext(connection) as queries:
            page = client.get(url)
        counts[name] = len(queries)
        assert len(listed(page)) == size

    assert can_vote(page)
    assert counts == {"inbox": 9, "search": 9, "history": 10, "poll": 19, "approval": 20}
