"""Whose vote a click is, and who is written to."""

import pytest

from approvals.access import people, slack_links
from approvals.models import Event, Notice, Person, SlackAccount, Vote
from approvals.models.events import SYSTEM
from tests.support import cast
from tests.support.mail import subjects
from waypost.demo.fake_slack import Down


@pytest.fixture
def post(slack, reviewer_1, ask):
    """A channel's post, and a way for anyone to press its button."""
    channel = slack.connect("reviewers")
    ask()
    slack.catch_up()

    def press(user):
        channel.members.add(user.id)
        assert slack.click(user, slack.messages(channel)[0], "Review").ok

    return press


@pytest.mark.parametrize(
    ("fields", "why"),
    [
        ({"is_restricted": True}, "is a guest"),
        ({"is_ultra_restricted": True}, "is a guest"),
        ({"team_id": "T0OTHER"}, "another workspace"),
        ({"team_id": "T0OTHER", "other_teams": ("T0THIRD",)}, "another workspace"),
        ({"is_bot": True}, "is a bot"),
        ({"is_email_confirmed": False}, "no confirmed email address"),
    ],
)
def test_a_reviewers_address_opens_nothing_to_an_account_that_is_no_member(
    slack, post, reviewer_1, fields, why
):
    impostor = slack.account_of(reviewer_1, **fields)
    post(impostor)
    assert why in slack.told(impostor)
    assert slack.dialog(impostor) is None
    assert not SlackAccount.objects.exclude(user_id=None)


def test_on_enterprise_grid_a_member_may_have_another_home_workspace(slack, post, reviewer_1):
    member = slack.account_of(reviewer_1, team_id="T0OTHER", other_teams=(slack.team_id,))
    post(member)
    assert slack.dialog(member) is not None


def test_a_guest_with_a_reviewers_address_is_sent_nothing(slack, reviewer_1, ask):
    slack.account_of(reviewer_1, is_restricted=True)
    ask()
    slack.catch_up()
    assert slack.called("chat.postMessage") == []
    assert "is a guest" in SlackAccount.objects.get().obstacle


def test_an_unknown_person_and_one_who_was_not_asked_are_told_so(slack, post):
    unknown, unasked = slack.add_user("it-1", "it-1@example.com"), slack.colleague("lead-1")
    post(unknown)
    post(unasked)
    assert "Nobody in Waypost has the email address" in slack.told(unknown)
    assert slack.told(unasked) == "You have not been asked to review this."
    assert slack.called("views.open") == []


def test_the_requester_is_not_shown_the_dialog(slack, user, ask):
    slack.colleague("reviewer-2", "reviewers")
    channel = slack.connect("reviewers", user)
    ask(requested_by="reviewer-1")
    slack.catch_up()
    slack.click(user, slack.messages(channel)[0], "Review")
    assert (slack.told(user), slack.direct_messages(user)) == (
        "You requested this, so someone else must decide it.",
        [],
    )


def test_a_first_click_links_an_address_in_any_case(slack, post):
    user = slack.add_user("reviewer-1", "Reviewer-1@Example.COM")
    post(user)
    assert "Refund 120 EUR" in slack.dialog(user).shown
    linked = Event.objects.get(type="person.slack_linked")
    assert linked.data == {"person": "reviewer-1", "slack_user": user.id}


def test_an_account_that_takes_a_colleagues_address_still_votes_as_itself(slack, user, ask, shop):
    approval = ask()
    message = slack.latest(user)
    user.email = cast.person("reviewer-2", "reviewers").email
    slack.click(user, message, "Approve")
    assert shop.read(approval)["decision"]["decided_by"]["id"] == "reviewer-1"
    ask()
    slack.catch_up()
    assert "linked to reviewer-1" in SlackAccount.objects.get(person__email=user.email).obstacle
    assert len(slack.direct_messages(user)) == 2


def test_a_second_account_with_the_address_waits_for_an_admin(slack, user, post, reviewer_1):
    user.email = "former@example.com"
    second = slack.account_of(reviewer_1)
    post(second)
    assert "Another Slack account is linked to reviewer-1" in slack.told(second)
    slack_links.unlink(reviewer_1, by=SYSTEM)
    post(second)
    assert "Refund 120 EUR" in slack.dialog(second).shown


def test_a_linked_member_who_becomes_a_guest_can_no_longer_vote(slack, user, ask):
    ask()
    message = slack.latest(user)
    user.is_restricted = True
    slack.click(user, message, "Approve")
    assert ("is a guest" in slack.told(user), Vote.objects.count()) == (True, 0)


def test_a_link_counts_while_slack_does_not_answer_but_an_address_does_not(slack, user, post):
    newcomer = slack.colleague("reviewer-2", "reviewers")
    slack.faults["users.info"] = Down()
    post(newcomer)
    assert "Slack did not say whose account this is." in slack.told(newcomer)
    slack.click(user, slack.direct_messages(user)[0], "Approve")
    assert Vote.objects.get().person.username == "reviewer-1"


def test_deactivating_ends_the_link_and_a_rehire_is_linked_again(slack, user, ask, reviewer_1):
    ask()
    message = slack.latest(user)
    people.deactivate(reviewer_1)
    assert Event.objects.filter(type="person.slack_unlinked").count() == 1
    slack.click(user, message, "Approve")
    assert ("is deactivated" in slack.told(user), Vote.objects.count()) == (True, 0)
    people.reactivate(reviewer_1)
    slack.click(user, message, "Approve")
    assert Vote.objects.get().person == reviewer_1
    assert "reviewer-1 approved this." in slack.latest(user).shown


def test_correcting_an_address_takes_the_vote_from_whoever_had_it(slack, user, ask, reviewer_1):
    other = cast.api_of(cast.person("reviewer-2", "reviewers"))
    approval = ask()
    message = slack.latest(user)
    reviewer_1.email = "the-right-one@example.com"
    people.save_details(reviewer_1, ["email"], by=SYSTEM)
    slack.click(user, message, "Approve")
    assert Vote.objects.count() == 0
    other.vote(approval)
    assert slack.latest(user).shown == "This is no longer yours to read."


@pytest.mark.parametrize(
    ("choice", "told"), [("both", (1, 1)), ("mail", (1, 0)), ("slack", (0, 1))]
)
def test_a_person_is_told_where_they_chose(slack, smtp, user, ask, choice, told):
    Person.objects.update(notices_by=choice)
    ask()
    slack.catch_up()
    assert (len(smtp.take()), len(slack.direct_messages(user))) == told


@pytest.mark.parametrize("choice", ["both", "slack"])
def test_someone_without_a_slack_account_gets_one_mail_and_is_not_stuck(slack, smtp, ask, choice):
    Person.objects.update(notices_by=choice)
    for _ in range(2):
        ask()
        slack.catch_up()
        assert subjects(smtp.take()) == [("reviewer-1", "Approval needed: Refund order 1042")]
    assert len(slack.called("users.lookupByEmail")) == 1
    assert SlackAccount.objects.get().failing_since is None
    assert not Notice.objects.filter(status__in=["waiting", "failed"])


def test_someone_who_joins_slack_later_is_found(slack, reviewer_1, ask, frozen):
    ask()
    slack.catch_up()
    user = slack.account_of(reviewer_1)
    frozen.shift(601)
    ask(title="The second")
    assert "The second" in slack.latest(user).shown
    assert SlackAccount.objects.get().obstacle is None


def test_slacks_last_word_on_an_account_stands_while_it_does_not_answer(slack, user, ask):
    """Or a guest could click until Slack limits the lookups, and then vote."""
    ask()
    message = slack.latest(user)

    def press_twice(label):
        slack.faults.clear()
        slack.click(user, message, label)
        slack.faults["users.info"] = Down()
        slack.click(user, message, "Approve")

    user.is_restricted = True
    press_twice("Approve")
    assert ("is a guest" in slack.told(user), Vote.objects.count()) == (True, 0)
    user.is_restricted = False
    press_twice("Decide with a comment")
    assert Vote.objects.count() == 1


def test_a_known_guest_is_sent_nothing_while_slack_does_not_answer(slack, user, ask, frozen):
    ask()
    slack.catch_up()
    user.is_restricted = True
    for _ in range(2):
        frozen.shift(601)
        ask()
        slack.catch_up()
        slack.faults["users.info"] = Down()
    assert len(slack.direct_messages(user)) == 1
