"""Mail about hand-overs, comments and absences."""

from datetime import timedelta

import pytest

from approvals import clock
from approvals.access import delegating, people
from approvals.models import Delegation
from tests.support import cast
from tests.support.mail import subjects

TITLE = "Refund order 1042"


def hand(api, approval, to, message=""):
    response = api.post(f"/approvals/{approval['id']}/reassign", {"to": to, "comment": message})
    assert response.status_code == 200, response.json()


def comment(api, approval, text):
    assert api.post(f"/approvals/{approval['id']}/comments", {"comment": text}).status_code == 200


def to(username, letters):
    [letter] = [each for each in letters if each.recipients == [f"{username}@example.com"]]
    return letter


def test_a_hand_over_leads_a_long_mail_with_its_message(shop, reviewer, mail):
    cast.person("reviewer-2", "reviewers")
    for _ in range(21):
        shop.register(deadline="1h")
    hand(reviewer, shop.register(title="Due last", deadline="9h"), "reviewer-2", "Call <them>.")

    letter = to("reviewer-2", mail())

    assert letter.text.index("Handed to you: Due last") < letter.text.index(TITLE)
    assert "reviewer-1 handed this to you." in letter.text
    assert "“Call <them>.”" in letter.text
    assert letter.html.index("Call &lt;them&gt;.") < letter.html.index(TITLE)


def test_a_comment_is_told_only_to_the_person_who_holds_the_approval(shop, reviewer, mail):
    holder = cast.person("reviewer-2", "reviewers")
    cast.person("reviewer-3", "reviewers")
    approval = shop.register()
    mail()
    comment(reviewer, approval, "Nobody holds it yet.")
    assert mail() == []
    hand(reviewer, approval, "reviewer-2")
    mail()

    comment(reviewer, approval, "The customer rang again.")
    comment(cast.api_of(holder), approval, "My own words.")

    [letter] = mail()
    assert subjects([letter]) == [("reviewer-2", f"New comment: {TITLE}")]
    assert "reviewer-1 commented on this." in letter.text
    assert "“The customer rang again.”" in letter.text
    assert "My own words." not in letter.text


def test_a_hand_over_and_the_comments_after_it_share_a_mail_in_order(shop, reviewer, mail):
    cast.person("reviewer-2", "reviewers")
    hand(reviewer, approval := shop.register(), "reviewer-2", "Yours.")
    for number in range(7):
        comment(reviewer, approval, f"Aside {number}.")

    letter = to("reviewer-2", mail())

    said = ["Yours.", *(f"Aside {number}." for number in range(5)), "And 2 more on its page."]
    for body in (letter.text, letter.html):
        assert sorted(said, key=body.index) == said


def test_a_comment_is_not_mailed_once_the_approval_has_been_handed_on(shop, reviewer, mail):
    cast.person("reviewer-2", "reviewers"), cast.person("reviewer-3", "reviewers")
    hand(reviewer, approval := shop.register(), "reviewer-2")
    mail()

    comment(reviewer, approval, "Any news?")
    hand(reviewer, approval, "reviewer-3")

    assert subjects(mail()) == [("reviewer-3", f"Handed to you: {TITLE}")]


@pytest.mark.parametrize("groups", [["reviewers"], []])
@pytest.mark.parametrize("recipient", ["reviewer-2", "deputy-1"])
def test_the_mail_to_a_stand_in_agrees_with_their_vote(shop, reviewer, mail, groups, recipient):
    deputy = cast.person("deputy-1", *groups)
    cast.away(cast.person("reviewer-2", "reviewers"), deputy)
    approval = shop.register()
    mail()

    hand(reviewer, approval, recipient)

    text = to("deputy-1", mail()).text
    [vote] = cast.api_of(deputy).vote(approval).json()["votes"]
    assert ("You stand in for: reviewer-2" in text) == bool(vote["on_behalf_of"]) == (not groups)
    whom = "you" if recipient == "deputy-1" else "reviewer-2, who is away"
    assert f"reviewer-1 handed this to {whom}." in text


def test_a_stand_in_is_told_of_the_absence_in_their_own_time(reviewer_1, mail):
    deputy, start = cast.person("deputy-1"), clock.now() + timedelta(days=1)
    deputy.time_zone = "Asia/Tokyo"
    deputy.save()

    delegating.delegate(reviewer_1, deputy, start, start + timedelta(days=2))

    [letter] = mail()
    assert subjects([letter]) == [("deputy-1", "You are the stand-in for reviewer-1")]
    for body in (letter.text, letter.html):
        assert "from Tue 8 Jan 2030, 18:00 JST until Thu 10 Jan 2030, 18:00 JST." in body


@pytest.mark.parametrize("days", [0, 1])
def test_an_absence_that_was_called_off_before_the_mail_went_is_not_told(reviewer_1, mail, days):
    start = clock.now() + timedelta(days=days)
    delegating.delegate(reviewer_1, cast.person("deputy-1"), start, start + timedelta(days=2))

    delegating.end(Delegation.objects.all())

    assert mail() == []


def test_no_message_promises_an_approval_that_the_deadline_will_not_give(
    shop, service, reviewer_1, named_policy, mail, room
):
    service.grants.create(kind="policy", value="default")
    named_policy("default", cast.policy(on_deadline="approve"))
    cast.person("lead-1", "leads")
    room.connect("leads")
    approval = shop.register()
    people.deactivate(reviewer_1)

    hand(cast.api_of(cast.person("operator-1", role="operator")), approval, "group:leads")

    [letter], [post] = mail(), room.take()
    assert "If nobody acts, it expires" in letter.text
    assert "If nobody acts, it expires" in post
