"""Who gets which mail."""

from datetime import timedelta

import pytest

from approvals import clock
from approvals.access import delegating, people
from approvals.lifecycle.cancelling import cancel_as_operator
from approvals.models import Notice
from tests.support import cast
from tests.support.cast import policy
from tests.support.mail import subjects

HOUR = 3600
TITLE = "Refund order 1042"
ASKED = f"Approval needed: {TITLE}"


def member(name, *groups, **fields):
    return cast.api_of(cast.person(name, *groups, **fields))


def hand(api, approval, to, **more):
    response = api.post(f"/approvals/{approval['id']}/reassign", {"to": to, **more})
    assert response.status_code == 200, response.json()


def test_each_reviewer_is_asked_once_and_the_requester_never(shop, mail):
    member("reviewer-2", "reviewers", "leads")
    member("requester-1", "reviewers")
    member("outsider-1", "others")
    people.deactivate(cast.person("former-1", "reviewers"))

    both = policy("group:reviewers", "group:leads", "user:reviewer-2@example.com")
    shop.register(policy=both, requested_by="Requester-1")

    assert subjects(mail()) == [("reviewer-1", ASKED), ("reviewer-2", ASKED)]
    assert mail() == []


def test_an_escalation_tells_those_it_adds_and_a_reminder_tells_all(shop, mail, frozen):
    member("lead-1", "leads")
    shop.register(policy=policy(escalation=[("1h", "group:leads")], remind_every="2h"))
    assert subjects(mail()) == [("reviewer-1", ASKED)]

    frozen.shift(HOUR)
    assert subjects(mail()) == [("lead-1", f"Escalated: {TITLE}")]

    frozen.shift(HOUR)
    reminder = f"Reminder: {TITLE}"
    assert subjects(mail()) == [("lead-1", reminder), ("reviewer-1", reminder)]


@pytest.mark.parametrize(
    ("action", "label"),
    [("approve", "Approved"), ("reject", "Rejected"), ("request_changes", "Changes requested")],
)
def test_a_decision_is_told_to_those_who_had_no_part_in_it(shop, reviewer, mail, action, label):
    member("reviewer-2", "reviewers")
    approval = shop.register(revisable=True)
    mail()

    reviewer.vote(approval, action, comment="Checked the order.")

    [letter] = mail()
    assert subjects([letter]) == [("reviewer-2", f"{label}: {TITLE}")]
    for body in (letter.text, letter.html):
        assert "reviewer-1" in body
        assert "Checked the order." in body


@pytest.mark.parametrize(
    ("on_deadline", "label"),
    [("reject", "Expired"), ("cancel", "Cancelled"), ("approve", "Approved automatically")],
)
def test_a_deadline_is_foretold_and_then_told(
    shop, service, named_policy, mail, frozen, on_deadline, label
):
    service.grants.create(kind="policy", value="default")
    named_policy("default", policy(deadline="2m", on_deadline=on_deadline))
    shop.register()
    foretold = {"reject": "expires"}.get(on_deadline, f"is {label.lower()}")
    assert f"If nobody acts, it {foretold} on Mon 7 Jan 2030, 09:02 UTC." in mail()[0].text

    frozen.shift(120)
    assert subjects(mail()) == [("reviewer-1", f"{label}: {TITLE}")]


def test_a_withdrawal_is_told(shop, mail):
    approval = shop.register()
    mail()
    shop.cancel(approval)
    assert subjects(mail()) == [("reviewer-1", f"Cancelled: {TITLE}")]


def test_an_operators_cancellation_is_told_with_their_name(shop, mail):
    approval = shop.register()
    mail()
    cancel_as_operator(cast.person("operator-1", role="operator"), approval["id"], "Sent twice.")
    assert "operator-1 cancelled this." in mail()[0].text


def test_those_asked_are_told_why_a_service_cancelled(shop, mail):
    approval = shop.register()
    mail()
    shop.cancel(approval, comment="The customer withdrew the order.")
    assert "The customer withdrew the order." in mail()[0].text


def test_a_later_stage_is_asked_in_its_turn_and_a_voided_approver_again(shop, reviewer, mail):
    finance = member("finance-1", "finance")
    stages = [{"reviewers": ["group:reviewers"]}, {"reviewers": ["group:finance"]}]
    approval = shop.register(policy={"stages": stages}, draft="Ten", editable=True)
    assert subjects(mail()) == [("reviewer-1", ASKED)]

    reviewer.vote(approval)
    [letter] = mail()
    assert subjects([letter]) == [("finance-1", ASKED)]
    assert "Stage: 2 of 2" in letter.text

    finance.vote(approval, draft="Nine")
    assert subjects(mail()) == [("reviewer-1", f"Approval needed again: {TITLE}")]


def test_an_edit_within_a_stage_tells_only_those_whose_approval_it_voids(shop, reviewer, mail):
    editor, _ = member("reviewer-2", "reviewers"), member("reviewer-3", "reviewers")
    two = {"stages": [{"reviewers": ["group:reviewers"], "quorum": 2}]}
    approval = shop.register(policy=two, draft="Ten", editable=True)
    mail()

    reviewer.vote(approval)
    assert mail() == []
    editor.vote(approval, draft="Nine")
    assert subjects(mail()) == [("reviewer-1", f"Approval needed again: {TITLE}")]


def test_a_hand_over_or_an_addition_tells_only_the_newcomer(shop, reviewer, mail):
    member("reviewer-2", "reviewers"), member("lead-1", "leads"), member("legal-1")
    operator = member("operator-1", role="operator")
    approval = shop.register()
    mail()

    hand(reviewer, approval, "reviewer-2", comment="You know this customer.")
    [letter] = mail()
    assert subjects([letter]) == [("reviewer-2", f"Handed to you: {TITLE}")]
    assert "You know this customer." in letter.text

    hand(operator, approval, "legal-1")
    assert subjects(mail()) == [("legal-1", f"Handed to you: {TITLE}")]
    hand(operator, approval, "group:leads")
    assert subjects(mail()) == [("lead-1", ASKED)]


def test_a_claim_keeps_nobody_from_being_asked_because_it_may_lapse(shop, reviewer, mail):
    member("reviewer-2", "reviewers")

    assert reviewer.claim(shop.register(policy=policy(claim_for="10m"))).status_code == 200

    assert subjects(mail()) == [("reviewer-1", ASKED), ("reviewer-2", ASKED)]


def test_a_stand_in_is_told_and_for_whom_until_the_absence_ends(shop, reviewer_1, mail, frozen):
    now = clock.now()
    delegating.delegate(reviewer_1, cast.person("deputy-1"), now, now + timedelta(hours=1))
    mail()
    shop.register(policy=policy(remind_every="2h"))

    letters = mail()
    assert subjects(letters) == [("deputy-1", ASKED), ("reviewer-1", ASKED)]
    assert ["You stand in for: reviewer-1" in each.text for each in letters] == [True, False]

    frozen.shift(2 * HOUR)
    assert subjects(mail()) == [("reviewer-1", f"Reminder: {TITLE}")]


@pytest.mark.parametrize(
    ("off", "labels"),
    [
        ("mail_when_asked", ["Reminder", "Cancelled"]),
        ("mail_reminders", ["Approval needed", "Cancelled"]),
        ("mail_when_ended", ["Approval needed", "Reminder"]),
    ],
)
def test_the_settings_page_turns_each_kind_off(client, shop, reviewer_1, mail, frozen, off, labels):
    client.force_login(reviewer_1)
    on = dict.fromkeys({"mail_when_asked", "mail_reminders", "mail_when_ended"} - {off}, "on")
    client.post("/settings", {"do": "save_preferences", "time_zone": "Asia/Tokyo", **on})

    approval = shop.register(policy=policy(remind_every="1h"))
    letters = mail()
    frozen.shift(HOUR)
    letters += mail()
    shop.cancel(approval)
    letters += mail()

    assert [letter["Subject"] for letter in letters] == [f"{each}: {TITLE}" for each in labels]
    assert "Tue 8 Jan 2030, 18:00 JST" in letters[0].text


def test_a_refused_registration_tells_nobody(shop, mail):
    assert shop.try_register(policy=policy("group:nobody")).status_code == 400
    assert (mail(), Notice.objects.count()) == ([], 0)


def test_approval_by_silence_is_foretold_once_the_later_stages_have_agreed(
    shop, service, reviewer, named_policy, mail, frozen
):
    finance = member("finance-1", "finance")
    stages = [cast.stage("group:reviewers"), cast.stage("group:finance")]
    service.grants.create(kind="policy", value="default")
    named_policy("default", {"stages": stages, "deadline": "2m", "on_deadline": "approve"})
    approval = shop.register(draft="Ten", editable=True)
    assert "If nobody acts, it expires" in mail()[0].text

    reviewer.vote(approval)
    finance.vote(approval, draft="Twenty")

    assert "If nobody acts, it is approved automatically" in mail()[0].text
    frozen.shift(120)
    assert subjects(mail()) == [("reviewer-1", f"Approved automatically: {TITLE}")]
