import pytest

from tests.support.api import refusal

DATA = {
    "amount": 120,
    "payee": "ACME",
    "urgent": False,
    "note": None,
    "lines": [{"n": 1}, {"n": 2}],
}
DRAFT = {"text": "Dear customer", "format": "plain", "data": DATA}
LOWER_ONLY = {"/data/amount": {"minimum": 0, "maximum": 120}}


def draft_with(**data):
    return {**DRAFT, "data": {**DATA, **data}}


def vote_with_raw_draft(reviewer, approval, draft):
    ballot = f'{{"action": "approve", "draft_hash": "{approval["draft_hash"]}", "draft": {draft}}}'
    return reviewer.post(f"/approvals/{approval['id']}/votes", ballot.encode())


def test_a_lowered_amount_is_delivered_and_the_original_is_kept(shop, reviewer, receiver, drain):
    approval = shop.register(draft=DRAFT, editable=LOWER_ONLY, target=receiver.target)
    assert approval["editable"] == LOWER_ONLY
    ended = reviewer.vote(approval, draft=draft_with(amount=100)).json()

    assert ended == shop.read(approval) | {"check": None}
    assert (ended["draft"], ended["current_draft"]) == (DRAFT, draft_with(amount=100))
    decision = ended["decision"]
    assert (decision["draft"], decision["edited"]) == (draft_with(amount=100), True)
    assert decision["draft_hash"] == ended["draft_hash"] != approval["draft_hash"]
    assert ended["votes"][0]["draft_hash"] == approval["draft_hash"]
    _, edited, voted, _ = shop.events(approval)
    assert (edited["type"], voted["type"]) == ("approval.edited", "approval.voted")
    assert (edited["actor"]["id"], edited["data"]["changed"]) == ("reviewer-1", ["/data/amount"])
    drain()
    assert shop.read(approval)["delivery"]["status"] == "delivered"


@pytest.mark.parametrize(
    ("editable", "draft", "pointer"),
    [
        (LOWER_ONLY, draft_with(amount=121), "/data/amount"),
        (LOWER_ONLY, draft_with(amount=100, payee="Other"), "/data/payee"),
        (LOWER_ONLY, draft_with(amount="100"), "/data/amount"),
        (LOWER_ONLY, draft_with(amount=True), "/data/amount"),
        (LOWER_ONLY, draft_with(urgent=0), "/data/urgent"),
        (LOWER_ONLY, draft_with(extra=None), "/data/extra"),
        (LOWER_ONLY, {**DRAFT, "text": "Other"}, "/text"),
        ({"/text": {}}, "Only text", "/data"),
        ({"/text": {"type": "null"}}, {**DRAFT, "text": None}, "/text"),
        ({"/data/lines/1": {}}, draft_with(lines=[{"n": 1}]), "/data/lines"),
        ({"/data/lines/1/n": {}}, draft_with(lines=[{"n": 1}, {}]), "/data/lines/1/n"),
        ({"/data/lines": {}}, draft_with(lines=[{"n": 1}, {"n": "2"}]), "/data/lines/1/n"),
        ({"/data/lines": {}}, draft_with(lines=[*DATA["lines"], {"n": "3"}]), "/data/lines/2/n"),
        ({"/data": {}, **LOWER_ONLY}, draft_with(amount=121), "/data/amount"),
        (True, {**DRAFT, "format": "markdown"}, "/format"),
        (True, draft_with(urgent=1), "/data/urgent"),
        (True, draft_with(note="Hello"), "/data/note"),
        (True, {"text": "Dear customer"}, "/data"),
        (False, draft_with(amount=100), ""),
    ],
)
def test_an_edit_beyond_what_was_unlocked_is_refused(shop, reviewer, editable, draft, pointer):
    approval = shop.register(draft=DRAFT, editable=editable)
    refused = reviewer.vote(approval, draft=draft)
    assert refusal(refused) == (400, "edit_not_allowed", f"/draft{pointer}")
    assert shop.read(approval) == approval


@pytest.mark.parametrize(
    ("editable", "change"),
    [
        (True, {"amount": 99.5, "lines": [{"n": 2}], "added": "x"}),
        ({"/data/note": {"type": ["string", "null"]}}, {"note": "Hello"}),
        ({"/data/amount": {"enum": [120, "all"]}}, {"amount": "all"}),
        ({"/data": {"properties": {"note": {"anyOf": [{"type": "integer"}]}}}}, {"note": 3}),
        ({"/data": {}, "/data/note": {"type": "string"}}, {"note": "Hello"}),
    ],
)
def test_an_edit_may_do_what_its_schema_names(shop, reviewer, editable, change):
    approval = shop.register(draft=DRAFT, editable=editable)
    decision = reviewer.vote(approval, draft=draft_with(**change)).json()["decision"]
    assert decision["draft"] == draft_with(**change)


@pytest.mark.parametrize("action", ["approve", "reject"])
def test_the_same_draft_in_another_spelling_is_no_edit(shop, reviewer, action):
    approval = shop.register(draft={"data": {"a": 1, "b": 2}})
    ended = reviewer.vote(approval, action, draft={"data": {"b": 2.0, "a": 1}}).json()
    assert (ended["decision"]["edited"], ended["draft_hash"]) == (False, approval["draft_hash"])
    assert "approval.edited" not in [event["type"] for event in shop.events(approval)]


def test_unchanged_values_keep_their_order_and_digits(shop, reviewer):
    body = b'{"key": "k", "title": "t", "editable": true, "draft": {"data": {"z": 1.50, "a": 2}}}'
    approval = shop.post("/approvals", body).json()
    ended = vote_with_raw_draft(reviewer, approval, '{"data": {"a": 3.10, "z": 1.5}}')
    assert ended.content.count(b'{"z":1.50,"a":3.10}') == 2


@pytest.mark.parametrize(
    ("schema", "number", "status"),
    [
        ({"multipleOf": 0.01}, "19.99", 200),
        ({"multipleOf": 0.01}, "19.999", 400),
        ({"multipleOf": 0.01}, "1e999999999", 200),
        ({"multipleOf": 3}, "1e999999999", 400),
        ({"multipleOf": 3}, "1e-999999999", 400),
        ({"maximum": 120}, "120.00000000000000000000000000000001", 400),
        ({"maximum": 120}, "9" * 5000, 400),
        ({"type": "integer"}, "5.0", 200),
        ({"type": "integer"}, "1e-999999999", 400),
        ({"enum": [1, 0.1]}, "0.10", 200),
    ],
    ids=lambda value: str(value)[:20],
)
def test_numbers_are_checked_exactly_at_any_size(shop, reviewer, schema, number, status):
    approval = shop.register(draft={"data": 120}, editable={"/data": schema})
    assert vote_with_raw_draft(reviewer, approval, f'{{"data": {number}}}').status_code == status


@pytest.mark.parametrize("action", ["reject", "request_changes"])
def test_an_edit_only_goes_with_an_approval(shop, reviewer, action):
    approval = shop.register(draft="One", editable=True, revisable=True)
    refused = reviewer.vote(approval, action, draft="Two")
    assert refusal(refused) == (400, "edit_not_allowed", "/draft")


def test_only_the_same_edit_and_answers_are_a_repeat(shop, reviewer):
    approval = shop.register(draft="One", editable=True, form={"properties": {"n": {}}})
    vote = {"draft": "Two", "answers": {"n": 1}}
    first = reviewer.vote(approval, **vote).json()
    assert reviewer.vote(approval, **vote).json() == first
    for other in ({"draft": "Three"}, {"draft": None}, {"answers": {}}, {"answers": {"n": True}}):
        assert refusal(reviewer.vote(approval, **vote | other)) == (409, "already_ended")


def test_an_edit_too_large_for_cloud_workflows_is_refused_when_made(shop, reviewer, google):
    target = {"type": "cloud_workflows", "url": google.create_callback().url}
    approval = shop.register(draft="x" * 70_000, editable=True, target=target)
    refused = reviewer.vote(approval, draft="y" * 70_000)
    assert refusal(refused) == (400, "edit_not_allowed", "/draft")
    decision = reviewer.vote(approval, draft="Short").json()["decision"]
    assert (decision["draft"]["text"], decision["draft_omitted"]) == ("Short", False)


@pytest.mark.parametrize("pointer", ["text", "/format", "/data/sum", "/data/lines/2", "/text/0"])
def test_a_pointer_to_nothing_editable_is_refused_at_registration(shop, pointer):
    refused = shop.try_register(draft=DRAFT, editable={pointer: {}})
    assert refusal(refused) == (400, "invalid", "/editable/" + pointer.replace("/", "~1"))
