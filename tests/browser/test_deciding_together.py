from dataclasses import replace

import pytest
from playwright.sync_api import expect

from tests.support.axe import violations_everywhere


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def test_two_stages_with_a_quorum_of_two(site, desk, open_page):
    approval = desk.register_in_stages(draft="Refund 2,400")
    site.lead.vote(approval)
    first, second = open_page(), open_page(java_script_enabled=False)
    desk.sign_in(first, approval["url"])
    stages = first.locator(".stage")
    expect(stages).to_contain_text(["1 of 1 approved", "0 of 2 approved"])

    press(first, "Approve")
    expect(first.locator("#confirmation")).to_contain_text("It needs 1 more approval")
    first.locator("#just-decided").click()
    expect(stages.last).to_contain_text("Can vote now: reviewer-1.")
    assert violations_everywhere(first) == {}
    replace(desk, username="reviewer-1").sign_in(second, approval["url"])
    press(second, "Approve")

    expect(stages.last).to_contain_text("2 of 2 approved")
    approvers = site.shop.read(approval)["decision"]["approvers"]
    assert [(each["id"], each["stage"]) for each in approvers] == [
        ("lead-1", 1),
        (desk.username, 2),
        ("reviewer-1", 2),
    ]


def test_an_edit_voids_an_earlier_approval_and_its_voter_is_asked_again(site, desk, open_page):
    approval = desk.register_in_stages(draft="Refund 2,400", editable=True)
    lead, editor = open_page(), open_page()
    replace(desk, username="lead-1").sign_in(lead, approval["url"])
    press(lead, "Approve")
    lead.locator("#just-decided").click()
    expect(lead.locator("#actions")).to_contain_text("it now waits for others")

    desk.sign_in(editor, approval["url"])
    press(editor, "Edit")
    editor.get_by_label("Text", exact=True).fill("Refund 2,000")
    press(editor, "Approve")

    expect(lead.locator("#reviewers")).to_contain_text("Approval voided")
    assert violations_everywhere(lead) == {}
    lead.get_by_role("link", name="It has changed: read it again").click()
    expect(lead.locator("#standing")).to_contain_text("You are asked again")
    press(lead, "Approve")
    expect(lead.locator("#confirmation")).to_contain_text("It needs 1 more approval")
    site.reviewer.vote(site.shop.read(approval))
    assert site.shop.read(approval)["decision"]["draft"]["text"] == "Refund 2,000"


def test_a_stand_in_decides_on_behalf_of_someone_who_is_away(site, desk, open_page):
    absent, stand_in = open_page(), open_page()
    desk.sign_in(absent, "/settings")
    absent.get_by_label("Stand-in").select_option("reviewer-1")
    absent.get_by_label("First day", exact=True).fill("today")
    absent.get_by_label("Last day", exact=True).fill("tomorrow")
    press(absent, "Add absence")
    expect(absent.locator("#absence")).to_contain_text("reviewer-1 stands in for you")
    approval = desk.register()

    replace(desk, username="reviewer-1").sign_in(stand_in, approval["url"])
    expect(stand_in.locator("#standing")).to_contain_text(f"You stand in for {desk.username}")
    assert violations_everywhere(stand_in) == {}
    press(stand_in, "Approve")

    expect(stand_in.locator("#confirmation")).to_contain_text(f"on behalf of {desk.username}")
    [approver] = site.shop.read(approval)["decision"]["approvers"]
    assert (approver["id"], approver["on_behalf_of"]["id"]) == ("reviewer-1", desk.username)


@pytest.mark.parametrize("scripts", [True, False])
def test_a_comment_and_a_hand_over_disturb_no_other_typing(site, desk, open_page, scripts):
    page, approval = open_page(java_script_enabled=scripts), desk.register("group:leads")
    desk.sign_in(page, approval["url"])
    page.get_by_label("Comment").fill("My reasons")
    page.get_by_label("Say something").fill("Is this the right order?")

    press(page, "Add comment")
    expect(page.locator("#trail")).to_contain_text("Is this the right order?")
    page.locator("#handing summary").click()
    page.get_by_label("Message for them").fill("You know them.")
    press(page, "Hand it over")
    expect(page.locator("#handing")).to_contain_text("Choose who should get it.")
    if scripts:
        assert violations_everywhere(page) == {}
    page.get_by_label("Who should get it").select_option("lead-1")
    press(page, "Hand it over")

    expect(page.locator("#reviewers")).to_contain_text("Handed to lead-1.")
    expect(page.locator("#trail")).to_contain_text("You know them.")
    expect(page.locator(".row")).to_have_count(0)
    # The poll can show the hand-over before its own answer has cleared the message.
    expect(page.locator("#hand-note")).to_have_value("")
    press(page, "Approve")
    expect(page.locator("#confirmation")).to_contain_text("You approved")
    assert site.shop.read(approval)["decision"]["comment"] == "My reasons"


def test_an_operator_adds_a_group(site, desk, page):
    promotion = f"Person.objects.filter(username={desk.username!r}).update(role='operator')"
    site.installation.run("shell", "--command", promotion)
    desk.sign_in(page, site.shop.register()["url"])

    page.keyboard.press("h")
    page.keyboard.type("group:leads")
    assert violations_everywhere(page) == {}
    press(page, "Hand it over")

    expect(page.locator("#reviewers")).to_contain_text("Can vote now: lead-1, reviewer-1.")


def test_an_open_page_learns_of_a_decision_without_waiting_for_its_next_poll(site, desk, page):
    approval = desk.register("group:leads")
    # With the page's timers stopped, no poll comes round.
    page.clock.install(time=0)
    page.clock.pause_at(3600)
    with page.expect_request("**/news?*"):
        desk.sign_in(page, approval["url"])

    site.lead.vote(approval, "reject")

    expect(page.locator("#actions")).to_have_text("Rejected by lead-1.")
