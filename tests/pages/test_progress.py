import pytest

from tests.pages.reading import can_vote, listed, part, path, signed_in, submit, words
from tests.support import cast

LARGE = {"path": "/data/amount", "above": 1000}
POLICY = {
    "stages": [cast.stage("group:reviewers"), cast.stage("group:finance", quorum=2, when=LARGE)]
}


@pytest.fixture
def finance(db):
    return [cast.person(f"finance-{n}", "finance", password=None) for n in (1, 2)]


def refund(shop, amount=2400, **fields):
    return shop.register(policy=POLICY, draft={"data": {"amount": amount}}, **fields)


def who_decides(client, approval):
    return part(client.get(path(approval)), "reviewers")


def test_each_stage_shows_who_has_agreed_and_who_is_still_needed(shop, tab, finance):
    first, second = map(signed_in, finance)
    approval = refund(shop)

    before = who_decides(tab, approval)
    confirmation = part(tab.get(submit(tab, approval).url), "confirmation")
    midway = who_decides(first, approval)
    submit(first, approval)
    nearly = who_decides(second, approval)

    assert "Stage 1 0 of 1 approved" in before
    assert "Applies if amount is above 1000 the finance group Will be asked when" in before
    assert "Your approval sends it on to the finance group." in before
    assert "Not decided yet It needs 2 more approvals from the finance group." in confirmation
    assert "Stage 1 1 of 1 approved" in midway
    assert "Can vote now: finance-1, finance-2. After your approval, this stage needs 1" in midway
    assert "Stage 2 1 of 2 approved" in nearly
    assert "finance-1 Approved" in nearly
    assert "Can vote now: finance-2. The next person to answer decides." in nearly


def test_a_person_who_has_voted_is_told_that_it_waits_for_others(shop, tab, finance):
    approval = refund(shop)
    submit(tab, approval)

    page = tab.get(path(approval))

    assert part(page, "actions").endswith("You have approved this, and it now waits for others.")
    assert listed(page) == []


@pytest.mark.parametrize(
    ("amount", "action", "state"), [(5, "approve", "Not needed"), (2400, "reject", "Not reached")]
)
def test_a_stage_that_never_opened_says_why(shop, tab, finance, amount, action, state):
    approval = refund(shop, amount)
    submit(tab, approval, action)

    said = who_decides(tab, approval)

    assert f"Stage 2 {state}" in said
    assert "Can vote" not in said


def test_a_voided_approval_is_marked_and_its_voter_asked_again(shop, tab, finance):
    approval = refund(shop, editable=True)
    confirmation_url = submit(tab, approval).url
    cast.api_of(finance[0]).vote(approval, draft={"data": {"amount": 2000}})

    page = tab.get(path(approval))

    assert "Stage 1 0 of 1 approved" in part(page, "reviewers")
    assert "reviewer-1 Approval voided by a change" in part(page, "reviewers")
    assert "which voided the approval of reviewer-1" in part(page, "trail")
    assert "You are asked again." in part(page, "standing")
    assert "No longer counts" in part(tab.get(confirmation_url), "confirmation")
    assert can_vote(page)


def test_an_old_tab_never_approves_an_edit_that_it_did_not_show(shop, tab, finance):
    approval = refund(shop, editable=True)
    submit(tab, approval)
    cast.api_of(finance[0]).vote(approval, draft={"data": {"amount": 9000}})

    refused = submit(tab, approval)

    assert (refused.status_code, "Read it again first" in words(refused)) == (409, True)
    assert "Stage 1 0 of 1 approved" in part(refused, "reviewers")


def test_a_stage_that_too_few_can_complete_says_so(shop, tab, finance):
    approval = refund(shop)
    submit(tab, approval)
    assert "Too few" not in who_decides(tab, approval)

    finance[1].groups.clear()
    cast.away(finance[0], cast.person("support-1", password=None))

    said = who_decides(tab, approval)
    assert "Can vote now: finance-1, support-1 (for finance-1). Too few people can vote" in said


def test_a_large_group_is_not_named_in_full(shop, tab):
    for n in range(2, 10):
        cast.person(f"reviewer-{n}", "reviewers", password=None)

    assert "reviewer-6 and 3 more." in who_decides(tab, shop.register())


def test_a_stand_in_is_told_whose_vote_they_cast_and_so_is_everyone_else(shop, tab, reviewer_1):
    stand_in = cast.person("support-1")
    cast.away(reviewer_1, stand_in)
    client, approval = signed_in(stand_in), shop.register()

    assert "You stand in for reviewer-1" in part(client.get(path(approval)), "standing")
    confirmation = part(client.get(submit(client, approval).url), "confirmation")

    assert "You approved Refund order 1042 on behalf of reviewer-1" in confirmation
    assert "support-1 on behalf of reviewer-1 Approved" in who_decides(tab, approval)
