"""What the page says of a vote before it is cast."""

import pytest

from approvals import clock
from tests.pages.reading import elements, part, path, signed_in, submit, words
from tests.support import cast

LARGE = {"path": "/data/amount", "above": 1000}
FIRST = cast.stage("group:reviewers")
POLICY = {"stages": [FIRST, cast.stage("group:finance", when=LARGE)]}
SCRIPTS = {"HX-Request": "true"}
WITH_AND_WITHOUT_SCRIPTS = pytest.mark.parametrize("headers", [None, SCRIPTS])


@pytest.fixture
def finance(db):
    return [cast.person(f"finance-{n}", "finance", password=None) for n in (1, 2)]


def refund(shop, amount, policy=POLICY):
    return shop.register(policy=policy, draft={"data": {"amount": amount}}, editable=True)


def typed(amount):
    return {"edit-0": str(amount)}


def carried(page, form):
    """What the page's "Who decides" adds to a vote or to a poll."""
    sent = {}
    for each in elements(page, "input"):
        if each.get("form") == form and each["name"] in ("stages", "voids"):
            sent.setdefault(each["name"], []).append(each.get("value", ""))
    return sent


@WITH_AND_WITHOUT_SCRIPTS
@pytest.mark.parametrize(
    ("amount", "edit", "stage", "note"),
    [
        (5000, 900, "Not needed", "no longer needed. Your approval is final."),
        (500, 5000, "0 of 1 approved", "needed too. Your approval sends it on to the finance"),
    ],
)
def test_who_decides_follows_an_edit_and_the_vote_then_does_what_it_said(
    shop, tab, finance, headers, amount, edit, stage, note
):
    approval = refund(shop, amount)

    page = submit(tab, approval, show="changes", headers=headers, **typed(edit))

    assert f"Stage 2 {stage}" in part(page, "reviewers")
    assert f"With your edit, stage 2 is {note}" in words(page)
    assert shop.read(approval) == approval
    submit(tab, approval, headers=headers, **typed(edit), **carried(page, "vote"))
    after = shop.read(approval)
    assert (len(after["votes"]), after["status"] == "approved") == (1, "final" in note)


@WITH_AND_WITHOUT_SCRIPTS
def test_a_vote_that_the_page_called_a_first_step_is_final_only_once_confirmed(
    shop, tab, finance, headers
):
    approval = refund(shop, 5000)

    held = submit(tab, approval, headers=headers, **typed(900))

    assert "Your approval is final. Press Approve again to confirm." in words(held)
    assert "Stage 2 Not needed" in part(held, "reviewers")
    assert shop.read(approval) == approval
    submit(tab, approval, headers=headers, **typed(900), **carried(held, "vote"))
    assert shop.read(approval)["decision"]["draft"]["data"] == {"amount": 900}


def test_an_edit_that_leaves_the_same_stages_needs_no_confirming(shop, tab, finance):
    approval = refund(shop, 5000)
    assert submit(tab, approval, **typed(4000)).status_code == 303


def test_typing_after_the_last_preview_is_confirmed_too(shop, tab, finance):
    approval = refund(shop, 5000)
    page = submit(tab, approval, show="changes", **typed(900))

    held = submit(tab, approval, **typed(9000), **carried(page, "vote"))

    assert "sends it on to the finance group. Press Approve again" in words(held)
    assert shop.read(approval) == approval


def test_a_poll_keeps_to_the_edit(shop, tab, finance):
    approval = refund(shop, 5000)
    page = submit(tab, approval, show="changes", headers=SCRIPTS, **typed(900))

    poll = tab.get(f"{path(approval)}/live", carried(page, "live"))

    assert part(poll, "reviewers") == part(page, "reviewers")
    assert carried(poll, "vote") == carried(page, "vote")


def test_an_edit_that_voids_an_approval_is_not_called_the_deciding_vote(shop, tab, finance):
    approval, editor = refund(shop, 5000), signed_in(finance[0])
    submit(tab, approval)
    assert "The next person to answer decides." in part(editor.get(path(approval)), "reviewers")

    said = part(submit(editor, approval, show="changes", **typed(4000)), "reviewers")

    assert "Stage 1 0 of 1 approved" in said
    assert "reviewer-1 Your edit would void this approval" in said
    assert "Your approval sends it back to the reviewers group." in said
    assert not shop.read(approval)["votes"][0]["voided"]


STRANDS = "If you approve, too few people are left to complete stage 2"
BOTH = {"stages": [FIRST, cast.stage("group:finance", quorum=2)], "bulk_approve": True}


def test_a_stand_in_whom_a_later_stage_needs_is_told_before_voting(shop, tab, reviewer_1, finance):
    cast.away(reviewer_1, finance[0])
    approval, stand_in = refund(shop, 5000, BOTH), signed_in(finance[0])

    assert STRANDS in part(stand_in.get(path(approval)), "standing")
    assert STRANDS not in part(tab.get(path(approval)), "standing")
    submit(stand_in, approval)
    assert "Too few people can vote" in part(tab.get(path(approval)), "reviewers")


@pytest.mark.parametrize(("after", "is_warned"), [("1h", False), ("2d", True)])
def test_only_an_escalation_before_the_deadline_makes_up_for_a_used_vote(
    shop, reviewer_1, finance, after, is_warned
):
    cast.person("lead-1", "leads", password=None)
    cast.away(reviewer_1, finance[0])
    second = BOTH["stages"][1] | {"escalation": [{"after": after, "to": ["group:leads"]}]}
    approval = refund(shop, 5000, {"stages": [FIRST, second]})

    assert (STRANDS in words(signed_in(finance[0]).get(path(approval)))) is is_warned


def test_an_edit_that_brings_in_a_stage_which_needs_its_editor_warns_of_that(shop, tab):
    policy = {"stages": [FIRST, cast.stage("user:reviewer-1", when=LARGE)]}
    cast.person("reviewer-2", "reviewers", password=None)
    approval = refund(shop, 500, policy)

    assert STRANDS in part(submit(tab, approval, **typed(5000)), "standing")
    assert shop.read(approval)["votes"] == []


def test_a_vote_from_the_list_never_makes_a_later_stage_impossible(shop, reviewer_1, finance):
    cast.away(reviewer_1, finance[0])
    approval = refund(shop, 5000, BOTH)
    ballot = {"verdict": "approve", "item": f"{approval['id']} {approval['draft_hash']}"}

    page = signed_in(finance[0]).post("/bulk", ballot, follow=True)

    assert "would leave too few people for stage 2. Open it to decide." in words(page)
    assert shop.read(approval)["votes"] == []


def test_a_later_stage_that_is_short_already_says_so_and_blames_no_voter(shop, tab, finance):
    approval = refund(shop, 5000, BOTH)
    finance[1].groups.clear()

    page = tab.get(path(approval))

    assert "An operator can add others once it opens." in part(page, "reviewers")
    assert STRANDS not in words(page)


def test_an_escalation_after_the_deadline_is_said_not_to_happen(shop, tab, finance, time_machine):
    time_machine.move_to(clock.now(), tick=False)
    levels = [{"after": after, "to": [to]} for after, to in [("6h", "user:a"), ("2d", "user:b")]]
    stages = [
        cast.stage(group, escalation=levels) for group in ("group:reviewers", "group:finance")
    ]
    approval = shop.register(policy={"stages": stages, "deadline": "24h"})

    said = part(tab.get(path(approval)), "reviewers")
    time_machine.shift(20 * 3600)
    late = part(tab.get(path(approval)), "reviewers")

    assert said.count("b Will not be added: 2 days into this stage is after the deadline") == 2
    assert "a Will be added 6 hours into this stage, unless the deadline comes first" in said
    assert "a Will not be added: 6 hours into this stage is after the deadline" in late


def test_the_page_says_why_decimal_text_below_the_limit_brings_in_a_stage(shop, tab, finance):
    why = "Stage 2 applies because amount is the text '100.00', not a number."
    assert why in words(tab.get(path(refund(shop, "100.00"))))
    assert "applies because" not in words(tab.get(path(refund(shop, 5000))))


@pytest.fixture
def edited_in_turn(shop, reviewer_1, finance):
    """Of 5000, by `reviewer-1`, `finance-1` and `finance-2`, who each void the one before."""

    def edit(*amounts):
        everyone = cast.stage("group:reviewers", "group:finance", quorum=3)
        approval = refund(shop, 5000, {"stages": [everyone]})
        for person, amount in zip([reviewer_1, *finance], amounts, strict=False):
            cast.api_of(person).vote(shop.read(approval), draft={"data": {"amount": amount}})
        return approval

    return edit


@pytest.mark.parametrize("second", [4500, 5000])
def test_a_first_editor_sees_what_the_second_changed_from_their_version(
    tab, edited_in_turn, second
):
    page = words(tab.get(path(edited_in_turn(900, second))))
    assert f"What finance-1 changed after you approved amount900 → {second}" in page


def test_each_reader_is_shown_the_edits_that_came_after_their_own_approval(
    tab, finance, edited_in_turn
):
    url = path(edited_in_turn(900, 800, 700))

    first, last = words(tab.get(url)), words(signed_in(finance[1]).get(url))

    assert "What finance-1 and finance-2 changed after you approved amount900 → 700" in first
    assert "What finance-2 changed after finance-1 approved amount800 → 700" in last
