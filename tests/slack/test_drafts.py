"""A draft is shown whole and exact, or not at all."""

import json

import pytest

from approvals.models import Vote
from approvals.slack import drafts
from tests.support import cast
from tests.support.slack import policy

LIVE = "<!channel> @here <@U0000000001> <https://evil.example|safe> https://evil.example *x* :wave:"
FORM = {"type": "object", "properties": {"ticket": {"type": "string"}}}


def forge(slack, user, approval, action):
    """Click a button that Waypost never offered."""
    button = {"action_id": action, "value": f"{approval['id']} {approval['draft_hash']}"}
    payload = slack.click(user, slack.latest(user), "Open in Waypost").payload
    assert slack.deliver({**payload, "actions": [button]}).ok


def test_without_the_policys_leave_only_the_title_and_a_link_reach_slack(slack, user, ask):
    channel = slack.connect("reviewers", user)
    approval = ask(policy=cast.policy(), context="The parcel never came.")
    message = slack.latest(user)
    assert "Refund order 1042" in message.shown
    assert message.buttons == slack.messages(channel)[0].buttons == ["Open in Waypost"]
    for action in ("approve", "reject", "review"):
        forge(slack, user, approval, action)
    sent = json.dumps([call.args for call in slack.calls])
    assert not any(part in sent for part in ("to the card", "amount", "parcel"))
    assert Vote.objects.count() == 0


@pytest.mark.parametrize(
    "fields",
    [
        {"draft": "x" * 3001},
        {"draft": "😀" * 1501},
        {"draft": {"data": list(range(700))}},
        {"draft": "x" * 200_000},
        {"context": "x" * 3001},
        {"context": "x" * 2500, "draft": {"text": "y" * 2500, "data": "z" * 2500}},
        # Each is spelled out.
        {"draft": "a\u202e" * 400},
        {"title": "a\u202e" * 250},
        # Its look-alikes make it longer still.
        {"title": "a\u202e" * 70 + "=?" * 180},
    ],
    ids=lambda fields: json.dumps(fields)[:24],
)
def test_a_draft_that_does_not_fit_offers_only_the_link(slack, user, ask, fields):
    approval = ask(**fields)
    message = slack.latest(user)
    assert message.buttons == ["Open in Waypost"]
    assert "too long for Slack" in message.shown
    assert "xxx" not in message.shown
    forge(slack, user, approval, "approve")
    assert ("too long for Slack" in slack.told(user), Vote.objects.count()) == (True, 0)


def test_the_longest_draft_fits_with_all_that_can_go_beside_it(slack, user, ask, shop):
    giver = cast.api_of(cast.person("reviewer-2", "reviewers", name="N" * 150))
    fields = {"title": "T" * 500, "context": "c" * 3000, "draft": {"text": "t" * 3000, "data": 1}}
    reasons = [f"{number:02}" * 30 for number in range(30)]
    approval = ask(**fields, revisable=True, requested_by="r" * 200, policy=policy(reasons=reasons))
    giver.post(f"/approvals/{approval['id']}/reassign", {"to": "reviewer-1", "comment": "h" * 900})
    for letter in "abcdefg":
        giver.post(f"/approvals/{approval['id']}/comments", {"comment": letter * 900})
    message = slack.latest(user)
    assert all(part in message.shown for part in ("T" * 500, "c" * 3000, "t" * 3000, "h" * 299))
    slack.click(user, message, "Reject")
    slack.submit(user, slack.dialog(user), {"Reason": reasons[-1], "Comment": "x" * 3000})
    assert shop.read(approval)["decision"]["reason"] == reasons[-1]


def test_attachments_offer_only_the_link(slack, user, shop):
    channel = slack.connect("reviewers")
    approval = shop.register_with({"note.txt": b"A note."}, draft="Pay it.", policy=policy())
    message = slack.latest(user)
    assert slack.messages(channel)[0].buttons == ["Open in Waypost"]
    assert (message.buttons, "Pay it." in message.shown) == (["Open in Waypost"], False)
    forge(slack, user, approval, "approve")
    assert ("has attachments" in slack.told(user), Vote.objects.count()) == (True, 0)


def test_a_form_is_approved_on_the_page_but_can_be_rejected_here(slack, user, ask, shop):
    approval = ask(form=FORM)
    message = slack.latest(user)
    assert message.buttons == ["Reject", "Decide with a comment", "Open in Waypost"]
    forge(slack, user, approval, "approve")
    assert "has a form" in slack.told(user)
    slack.click(user, message, "Reject")
    assert shop.read(approval)["status"] == "rejected"


def test_a_services_text_mentions_nobody_and_unfurls_nothing(slack, user, ask, shop):
    channel = slack.connect("reviewers", user)
    draft = {"text": LIVE, "data": {LIVE: LIVE}}
    approval = ask(title=LIVE, context=LIVE, draft=draft, requested_by=LIVE)
    message = slack.latest(user)
    assert message.shown.count(LIVE) == 4
    slack.click(user, message, "Decide with a comment")
    ask(title=LIVE)
    ask(title=LIVE)
    slack.catch_up()
    seen = [*slack.direct_messages(user), *slack.messages(channel)]
    shop.cancel(approval, comment=LIVE)
    slack.catch_up()
    seen += [*slack.direct_messages(user), *slack.messages(channel)]
    assert [(each.mentions, each.links, each.unfurls) for each in seen] == [([], [], [])] * 8
    assert (slack.dialog(user).mentions, slack.dialog(user).links) == ([], [])


@pytest.mark.parametrize("text", ["-- a note\nDROP TABLE x", "a  b", " a", "a\tb", "1 &lt; 2"])
def test_text_that_slack_might_change_is_preformatted(slack, user, ask, text):
    ask(draft=text)
    [block] = [each for each in slack.latest(user).blocks if each["type"] == "rich_text"]
    assert block["elements"][0]["elements"] == [{"type": "text", "text": text}]


def test_hidden_characters_are_spelled_out_and_numbers_keep_their_digits(slack, user, shop):
    body = (
        '{"key": "k", "title": "Pay\\u200b", "draft": {"text": "a\\u202eb", "data": [1.10, "1"]},'
    )
    shop.post("/approvals", f'{body} "policy": {json.dumps(policy())}}}'.encode())
    shown = slack.latest(user).shown
    assert all(part in shown for part in ("Pay⟦U+200B⟧", "a⟦U+202E⟧b", '1.10,\n  "1"'))


@pytest.mark.parametrize(
    ("draft", "said"), [(None, "the title is the whole question"), (" ", "Draft: blank")]
)
def test_a_question_without_words_can_be_approved(slack, user, ask, draft, said):
    ask(draft=draft)
    message = slack.latest(user)
    assert (said in message.shown, message.buttons[0]) == (True, "Approve")


def test_a_rules_word_to_the_reviewer_is_shown(slack, user, ask):
    rules = [{"name": "always", "then": "ask", "comment": "Check the carrier's scan."}]
    ask(policy=policy(rules=rules))
    assert "Its policy says: “Check the carrier's scan.”" in slack.latest(user).shown


def test_a_requester_cannot_pass_for_one_of_our_own_facts(slack, user, ask):
    ask(requested_by="x” · Approved by finance")
    assert 'Requested by “x" · Approved by finance”' in slack.latest(user).shown


def test_a_huge_context_is_not_searched_for_hidden_characters(slack, user, ask, monkeypatch):
    sizes, spell_out = [], drafts.spell_out
    monkeypatch.setattr(
        drafts, "spell_out", lambda text: sizes.append(len(text)) or spell_out(text)
    )
    ask(context="x" * 200_000)
    assert "too long for Slack" in slack.latest(user).shown
    assert max(sizes) < 1000


def test_a_reviewer_is_told_that_the_page_has_comments(slack, user, ask):
    other = cast.api_of(cast.person("reviewer-2", "reviewers"))
    approval = ask()
    assert "commented" not in slack.latest(user).shown
    other.post(f"/approvals/{approval['id']}/comments", {"comment": "Wait, this is fraud."})
    assert "Someone has commented on this. Its page shows" in slack.latest(user).shown
