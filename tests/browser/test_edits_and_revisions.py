import re

import pytest
from playwright.sync_api import expect

from tests.support.axe import violations_everywhere

DRAFT = {"text": "Dear customer, we are sorry.", "data": {"amount": 120, "payee": "ACME"}}
EDITABLE = {"/text": {}, "/data/amount": {"minimum": 0, "maximum": 120}}
FORM = {
    "type": "object",
    "required": ["team"],
    "properties": {
        "team": {"title": "Cost centre", "enum": ["sales", "support"]},
        "pay_on": {"title": "Pay on", "type": "string", "format": "date"},
        "tell": {"type": "array", "items": {"enum": ["customer", "warehouse"]}},
        "urgent": {"type": "boolean"},
        "seats": {"type": "integer"},
        "note": {"type": "string"},
    },
}
AWKWARD = {
    "text": "\n\nmixed\r\nline\nends\r \0\u202e\x85 &amp; </textarea> ⟦U+200B⟧ \n",
    "data": {
        "strings": ["", " padded ", "two\nlines", "tab\t", "cr\r", "\ufeff", "007", "\U0001f600"],
        "numbers": [1e22, 1.25, -0.0, 10**30],
        "others": [True, None, {}, []],
        "day": "2026-02-30",
        "size": "unlisted",
        "tags": ["b", "a", "a"],
    },
}
AWKWARD_SCHEMAS = {
    "/text": {},
    "/data": {},
    "/data/day": {"format": "date"},
    "/data/size": {"enum": ["s", "m"]},
    "/data/tags": {"items": {"enum": ["a", "b"]}},
    "/data/others/1": {"type": ["string", "null"]},
}
WITH_AND_WITHOUT_SCRIPTS = pytest.mark.parametrize("scripts", [True, False])


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def preview(page, scripts):
    if not scripts:
        press(page, "Preview changes")
    return page.locator("#changes")


@WITH_AND_WITHOUT_SCRIPTS
def test_an_edit_is_corrected_previewed_and_then_approved(site, desk, open_page, scripts):
    page = open_page(java_script_enabled=scripts)
    approval = desk.register(draft=DRAFT, editable=EDITABLE)
    desk.sign_in(page, approval["url"])
    amount = page.get_by_label("amount")
    expect(amount).to_be_hidden()
    press(page, "Edit")
    expect(page.get_by_label("Text", exact=True)).to_be_focused()
    page.get_by_label("Text", exact=True).fill("Dear customer,\nwe are **very** sorry.")
    amount.fill("1,200")
    amount.press("Enter")
    press(page, "Approve")

    expect(amount).to_have_attribute("aria-invalid", "true")
    expect(amount).to_be_focused()
    expect(amount).to_have_value("1,200")
    expect(amount).to_have_accessible_description(re.compile(r"Write 1200 or 1\.2"))
    assert not scripts or violations_everywhere(page) == {}
    amount.fill("99.5")
    expect(preview(page, scripts)).to_contain_text("120 → 99.5")
    expect(page.locator("#draft strong")).to_have_text("very")
    expect(amount).not_to_have_attribute("aria-invalid", "true")
    expect(page.locator("#refusal")).to_be_empty()
    assert site.shop.read(approval)["status"] == "pending"
    press(page, "Approve")
    page.wait_for_url("**/?decided=*")

    decision = site.shop.read(approval)["decision"]
    assert decision["draft"]["text"] == "Dear customer,\nwe are **very** sorry."
    assert decision["draft"]["data"] == {"amount": 99.5, "payee": "ACME"}


@WITH_AND_WITHOUT_SCRIPTS
def test_discarded_edits_are_not_sent(site, desk, open_page, scripts):
    page = open_page(java_script_enabled=scripts)
    approval = desk.register(draft=DRAFT, editable=EDITABLE, form=FORM)
    desk.sign_in(page, approval["url"])
    page.get_by_label("Cost centre").select_option("support")
    press(page, "Edit")
    page.get_by_label("amount").fill("1")
    with page.expect_event("load"):
        press(page, "Discard edits")
    expect(page.get_by_label("amount")).to_be_hidden()
    press(page, "Approve")
    page.wait_for_url("**/?decided=*")

    decision = site.shop.read(approval)["decision"]
    assert (decision["edited"], decision["answers"]["team"]) == (False, "support")


@WITH_AND_WITHOUT_SCRIPTS
def test_a_form_marks_what_is_missing_and_keeps_the_rest(site, desk, open_page, scripts):
    page = open_page(java_script_enabled=scripts)
    approval = desk.register(form=FORM)
    desk.sign_in(page, approval["url"])
    page.get_by_label("Pay on", exact=True).press_sequentially("31/01/2030")
    page.get_by_label("warehouse").check()
    page.get_by_label("Yes", exact=True).check()
    page.get_by_label("Seats").fill(" 1 200")
    page.get_by_label("Note", exact=True).fill("By Friday")
    press(page, "Approve")

    expect(page.get_by_label("Cost centre")).to_be_focused()
    expect(page.get_by_label("Cost centre")).to_have_attribute("aria-invalid", "true")
    assert not scripts or violations_everywhere(page) == {}
    page.get_by_label("Cost centre").select_option("support")
    press(page, "Approve")
    page.wait_for_url("**/?decided=*")

    assert site.shop.read(approval)["decision"]["answers"] == {
        "team": "support",
        "pay_on": "2030-01-31",
        "tell": ["warehouse"],
        "urgent": True,
        "seats": 1200,
        "note": "By Friday",
    }


def test_on_a_phone_the_buttons_do_not_cover_a_field_at_fault(desk, open_page):
    page = open_page(viewport={"width": 390, "height": 844})
    approval = desk.register(draft="A paragraph.\n\n" * 30, form=FORM, revisable=True)
    desk.sign_in(page, approval["url"])

    press(page, "Approve")

    expect(page.get_by_label("Cost centre")).to_be_focused()
    fault = page.locator(".field .fault").bounding_box()
    assert 0 < fault["y"] + fault["height"] <= page.locator("#vote").bounding_box()["y"]


def test_a_date_from_the_calendar_is_previewed_and_kept_like_a_typed_one(desk, page):
    draft, editable = {"data": {"due": "2030-01-05"}}, {"/data/due": {"format": "date"}}
    desk.sign_in(page, desk.register(draft=draft, editable=editable)["url"])
    press(page, "Edit")

    expect(page.get_by_role("button", name="Pick due from a calendar")).to_be_visible()
    page.locator("[type=date]").fill("2030-02-01")

    expect(page.locator("#changes")).to_contain_text("2030-01-05 → 2030-02-01")
    page.reload()
    expect(page.get_by_label("due", exact=True)).to_have_value("2030-02-01")


def test_typing_survives_a_reload_but_is_only_kept_to_copy_after_anothers_edit(site, desk, page):
    stage = {"reviewers": [f"user:{desk.username}", "user:lead-1"], "quorum": 2}
    approval = site.shop.register(draft=DRAFT, editable=EDITABLE, policy={"stages": [stage]})
    desk.sign_in(page, approval["url"])
    press(page, "Edit")
    page.get_by_label("amount").fill("77")
    page.route("**/live*", lambda poll: poll.fulfill(status=204))
    page.reload()
    expect(page.locator("#changes")).to_contain_text("120 → 77")

    site.lead.vote(approval, draft={**DRAFT, "data": {"amount": 100, "payee": "ACME"}})
    press(page, "Approve")
    page.get_by_role("alert").get_by_role("link", name="Show the current draft").click()
    expect(page.locator("#kept")).to_contain_text("amount: 77")
    expect(page.get_by_role("heading", name="What lead-1 changed")).to_be_visible()
    press(page, "Edit")
    expect(page.get_by_label("amount")).to_have_value("100")
    page.get_by_label("amount").fill("77")
    expect(page.locator("#changes")).to_contain_text("voids the earlier approval by lead-1")
    assert violations_everywhere(page) == {}
    press(page, "Approve")
    page.wait_for_url("**/?decided=*")

    after = site.shop.read(approval)
    assert (after["status"], after["current_draft"]["data"]["amount"]) == ("pending", 77)


@WITH_AND_WITHOUT_SCRIPTS
def test_merely_approving_is_never_an_edit(site, desk, open_page, scripts):
    page = open_page(java_script_enabled=scripts)
    approval = desk.register(draft=AWKWARD, editable=AWKWARD_SCHEMAS)
    desk.sign_in(page, approval["url"])
    expect(page.get_by_label("strings / 2", exact=True)).to_have_value(" padded ")
    press(page, "Approve")
    page.wait_for_url("**/?decided=*")

    decision = site.shop.read(approval)["decision"]
    assert (decision["approved"], decision["edited"]) == (True, False)


@WITH_AND_WITHOUT_SCRIPTS
def test_a_draft_is_sent_back_and_its_revision_approved(site, desk, open_page, scripts):
    page = open_page(java_script_enabled=scripts)
    first = desk.register(draft="Here is a very long reply.", revisable=True)
    desk.sign_in(page, first["url"])
    press(page, "Request changes")
    expect(page.get_by_role("alert")).to_contain_text("what should change")
    page.locator("#comment").fill("Shorter, please.")
    press(page, "Request changes")
    page.wait_for_url("**/?decided=*")
    assert site.shop.read(first)["decision"]["comment"] == "Shorter, please."

    second = desk.register(draft="Here is a reply.", revises=first["id"])
    page.goto(first["url"])
    page.get_by_role("link", name="Open the next round").click()
    expect(page.locator(".rounds blockquote")).to_have_text("Shorter, please.")
    expect(page.locator(".rounds del")).to_have_text("very long")
    assert not scripts or violations_everywhere(page) == {}
    press(page, "Approve")
    page.wait_for_url(f"**/?decided={second['id']}")
    assert site.shop.read(second)["status"] == "approved"
