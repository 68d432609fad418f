from unittest.mock import Mock

from approvals import jsonvalues


def test_a_vote_counts_the_original_and_the_edit_once_each(shop, reviewer, monkeypatch):
    approval = shop.register(draft={"data": [1]}, editable=True)
    counter = Mock(wraps=jsonvalues.has_more_than)
    monkeypatch.setattr(jsonvalues, "has_more_than", counter)

    assert reviewer.vote(approval, draft={"data": [2]}).json()["status"] == "approved"

    assert [call.args[1]["data"] for call in counter.call_args_list] == [[1], [2]]
